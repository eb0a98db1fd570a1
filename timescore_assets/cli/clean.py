"""`timescore clean`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets import project as projects
from timescore_assets.cli.options import Project
from timescore_assets.operations.clean import clean_project


def clean(
    project: Project = Path(),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List it, and remove nothing.")] = False,
) -> None:
    """Remove the stored steps that nothing refers to. Model versions and their scores stay."""
    opened = projects.Project.open(project)
    sizes = clean_project(opened, dry_run)
    for path in sizes if dry_run else ():
        print(path.relative_to(opened.root))
    verb = "Would remove" if dry_run else "Removed"
    print(f"{verb} {len(sizes):,} stored items, {sum(sizes.values()) / 1e6:,.1f} MB.")
