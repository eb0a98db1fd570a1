"""`timescore init`."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.project import TEMPLATE, Project
from timescore_core.storage import staged


def init(
    folder: Annotated[Path, typer.Argument(help="Where to make it.", metavar="DIR")] = Path(),
    public: Annotated[bool, typer.Option("--public", help="Add the three public data sets.")] = False,
) -> None:
    """Make a project. Whatever the folder already holds is kept."""
    project = Project.create(folder)
    for dataset in sorted(TEMPLATE.glob("data/*/*")) if public else ():
        target = project.root / dataset.relative_to(TEMPLATE)
        if not target.exists():
            with staged(target) as draft:
                shutil.copytree(dataset, draft, copy_function=shutil.copyfile)
    advice = "Do 'timescore run' there." if public else "Put data sets in data/, or use 'timescore add'."
    print(f"{project.root} is a project. {advice}", file=sys.stderr)
