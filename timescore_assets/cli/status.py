"""`timescore status`."""

import json as json_format
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from timescore_assets.cli.options import Project, show_notes
from timescore_assets.project import layout
from timescore_assets.project.names import one_line

if TYPE_CHECKING:
    from timescore_assets.freshness.states import Standing

EMPTY = "The project has no data sets. Put some in data/, or use 'timescore add'."


def status(
    project: Project = Path(), json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False
) -> None:
    """Show what is fresh, stale, waiting or failed, and why."""
    from timescore_assets.defs.groups import plan_of
    from timescore_assets.publishing.results import publish

    published = publish(plan_of(layout.Project.open(project)))
    standings = published.standings
    show_notes(f"Warning: {one_line(warning)}" for warning in published.warnings)
    if json:
        print(json_format.dumps([_described(standing) for standing in standings], indent=1))
    elif standings:
        show_standings(standings, warnings=True)
    else:
        print(EMPTY)


def show_standings(standings: list["Standing"], warnings: bool = False) -> None:
    width = max((len(standing.recipe.dataset.name) for standing in standings), default=0)
    for standing in standings:
        dataset, detail = standing.recipe.dataset, one_line(standing.detail)
        print(f"{dataset.kind:<10}  {dataset.name:<{width}}  {standing.state:<7}  {detail}")
        for warning in standing.warnings() if warnings else ():
            print(f"{'':<{width + 21}}  Warning: {one_line(warning)}")
    sys.stdout.flush()


def _described(standing: "Standing") -> dict[str, object]:
    dataset = standing.recipe.dataset
    about = {"kind": dataset.kind, "name": dataset.name, "state": standing.state, "detail": standing.detail}
    return {**about, "warnings": standing.warnings()}
