"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(first: str, counted: str) -> Iterator[Callable[[int, int], None]]:
    """Shows `first` until the callback reports how many of the `counted` are done."""
    if not sys.stderr.isatty():
        print(first, file=sys.stderr)
        yield lambda done, total: print(f"{counted}: {done} of {total}", file=sys.stderr)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(first, total=None)
        yield lambda done, total: bar.update(task, description=counted, completed=done, total=total)
