"""Commands in processes of their own, forked from one that has done the imports."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

TIMESCORE = Path(sys.executable).with_name("timescore")
PATIENCE = 300  # seconds
FORKS = multiprocessing.get_context("forkserver")
_READ_AT_START = ("PYTHON", "TIMESCORE_THREADS", "POLARS", "NUMBA", "OPENBLAS", "LC_", "LANG", "TZ")


def forked(target, *arguments, **keywords):
    """A process that has been started."""
    FORKS.set_forkserver_preload(["tests.preloaded"])
    process = FORKS.Process(target=target, args=arguments, kwargs=keywords)
    process.start()
    return process


def started(*arguments):
    """The command, under way."""
    return forked(_main, [str(TIMESCORE), *map(str, arguments)], dict(os.environ), outputs=[])


def finished(*arguments, env=None):
    """As `subprocess.run` gives it. An environment that a fork would not heed gets a new interpreter."""
    typed, env = [str(TIMESCORE), *map(str, arguments)], dict(env or os.environ)
    if any(name.startswith(_READ_AT_START) for name, _ in env.items() ^ _FIRST.items()):
        return subprocess.run(typed, capture_output=True, text=True, timeout=PATIENCE, env=env)
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = forked(_main, typed, env, outputs)
        process.join(PATIENCE)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(typed, PATIENCE)
        return subprocess.CompletedProcess(typed, process.exitcode, *(path.read_text() for path in outputs))


def _main(typed, env, outputs):
    from timescore_assets.cli import main

    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = typed
    main()


_FIRST = dict(os.environ)
