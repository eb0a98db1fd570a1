"""The `timescore` command. Only the module of the subcommand that is asked for is imported."""

import atexit
import errno
import gc
import io
import os
import sys
from importlib import import_module

import click

from timescore_assets.library import FUNCTIONS, MODULES
from timescore_core.errors import TimescoreError, described

_ABOUT = "What is in the dish, how far along is it, and can you use it? Start with 'timescore check FILE'."
# The function of `screen` that shows a command's result, where it has not the command's own name.
_SCREENS = dict.fromkeys(("score", "delay", "map", "compare"), "table") | {
    "fit": "model",
    "signatures": "model",
    "standard": "model",
    "demo": "run",
}
# How Python, Polars and the system's loader say that a limit on memory is reached.
_NO_MEMORY = ("can't start new thread", "can't spawn worker thread", "failed to map segment")


class _Grouped(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in FUNCTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].help or "") for name in names])


def main() -> None:
    # Timescore has threads of its own. BLAS's would compete with them, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What is imported lives to the end, and searching it for cycles would take a seventh of a `score`.
    gc.disable()
    atexit.register(gc.freeze)
    from timescore_assets.cli import flags, screen
    from timescore_assets.library.notes import printing

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
    app = _Grouped(help=_ABOUT)
    click.version_option(package_name="timescore", message="%(version)s", help="Show the version.")(app)
    for name in [name for name in sys.argv[1:2] if name in MODULES] or MODULES:
        function, show = (
            getattr(import_module(MODULES[name]), name),
            getattr(screen, _SCREENS.get(name, name), None),
        )
        app.add_command(flags.command_of(name, function, show))
    gc.freeze()
    gc.set_threshold(50_000)  # the libraries that a command imports later live as long
    gc.enable()
    try:
        with printing():
            app(prog_name="timescore")
    except BaseException as error:  # which is all that a panic of Polars is
        if cause := _users_cause(error):
            sys.exit(f"Error: {described(cause)}")
        raise


def _users_cause(error: BaseException) -> BaseException | None:
    """What the user can mend. Anything else is a fault, and keeps its traceback."""
    if isinstance(error, TimescoreError | OSError | MemoryError):
        return error
    if isinstance(error, RuntimeError) and getattr(error.__context__, "errno", None) == errno.ELOOP:
        return error.__context__  # Path.resolve's, before Python 3.13
    return MemoryError(error) if any(words in str(error) for words in _NO_MEMORY) else None
