"""`timescore add`."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import Project, show_notes, takes
from timescore_assets.project import layout
from timescore_assets.project.settings import OPTIONS, Kind, Settings
from timescore_core.errors import TimescoreError


@takes(*dict.fromkeys(cls for classes in OPTIONS.values() for cls in classes))
def add(
    kind: Annotated[Kind, typer.Argument(help="What the data set is for.")],
    source: Annotated[
        str,
        typer.Argument(help="A file, folder, address or GEO accession; or a ready model's folder or name."),
    ],
    given: Settings,
    name: Annotated[str | None, typer.Option(help="Its name in the project.", metavar="N")] = None,
    to: Annotated[
        str | None,
        typer.Option(help="Add it to this reference or compendium, as another lab.", metavar="NAME"),
    ] = None,
    project: Project = Path(),
) -> None:
    """Check a data set or a ready model, and copy it into the project."""
    from timescore_assets.operations.add import add_dataset

    allowed = {option.name for cls in OPTIONS[kind] for option in fields(cls)}
    if foreign := sorted(given.keys() - allowed):
        raise TimescoreError(f"--{foreign[0].replace('_', '-')} is not an option of a {kind}.")
    folder, notes = add_dataset(layout.Project.open(project), kind, source, name, given, to)
    show_notes(notes)
    added = f"{folder.name} to {kind} {to}" if to else f"{kind} {folder.name}"
    print(f"Added {added}. 'timescore run' will take it from {folder}.", file=sys.stderr)
