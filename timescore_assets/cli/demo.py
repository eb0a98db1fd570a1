"""`timescore demo`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.run import run


def demo(
    folder: Annotated[Path, typer.Argument(help="Where to make it.", metavar="DIR")] = Path("demo"),
) -> None:
    """Make a project from a simulated study, and run it. Needs no network."""
    from timescore_assets.operations.demo import make_demo

    make_demo(folder)
    run(folder)
