"""The `timescore` command. Only the module of the subcommand that is asked for is imported."""

import atexit
import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from timescore_core.errors import TimescoreError

PROJECT_COMMANDS = ("demo", "init", "add", "run", "status", "serve", "compare", "promote", "clean")
ONE_OFF_COMMANDS = ("catalogue", "inspect", "fit", "score", "delay", "signatures", "map")


def main() -> None:
    # Timescore has threads of its own. BLAS's would compete with them, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What is imported lives to the end, and searching it for cycles would take a seventh of a `score`.
    gc.disable()
    atexit.register(gc.freeze)
    commands = ("check", *ONE_OFF_COMMANDS, *PROJECT_COMMANDS)
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_timescore)
    for name in [name for name in sys.argv[1:2] if name in commands] or commands:
        module = name if find_spec(f"{__name__}.{name}") else "projects"
        app.command(name)(getattr(import_module(f"{__name__}.{module}"), name))
    gc.freeze()
    gc.set_threshold(50_000)  # the libraries that a command imports later live as long
    gc.enable()
    try:
        app(prog_name="timescore")
    except (TimescoreError, OSError) as error:
        sys.exit(f"Error: {error}")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("timescore"))
        raise typer.Exit


def _timescore(
    version: bool = typer.Option(False, "--version", help="Show the version.", callback=_show_version),
) -> None:
    """What is in the dish, how far along is it, and can you use it? Start with 'timescore check FILE'."""
