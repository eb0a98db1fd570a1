"""`timescore status`."""

import json as json_format
import sys
from pathlib import Path
from typing import Annotated

import typer

from timescore_assets import project as projects
from timescore_assets.cli.options import Project
from timescore_assets.freshness import Standing
from timescore_assets.names import one_line
from timescore_assets.publishing import publish

EMPTY = "The project has no data sets. Put some in data/, or use 'timescore add'."


def status(
    project: Project = Path(), json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False
) -> None:
    """Show what is fresh, stale, waiting or failed, and why."""
    standings = publish(projects.Project.open(project))
    if json:
        print(json_format.dumps([_described(standing) for standing in standings], indent=1))
    elif standings:
        show_standings(standings, warnings=True)
    else:
        print(EMPTY)


def show_standings(standings: list[Standing], warnings: bool = False) -> None:
    width = max((len(standing.recipe.dataset.name) for standing in standings), default=0)
    for standing in standings:
        dataset = standing.recipe.dataset
        print(
            f"{dataset.kind:<10}  {dataset.name:<{width}}  {standing.state:<7}  {one_line(standing.detail)}"
        )
        for warning in standing.warnings() if warnings else ():
            print(f"{'':<{width + 21}}  Warning: {one_line(warning)}")
    sys.stdout.flush()


def _described(standing: Standing) -> dict[str, object]:
    dataset = standing.recipe.dataset
    about = {"kind": dataset.kind, "name": dataset.name, "state": standing.state, "detail": standing.detail}
    return {**about, "warnings": standing.warnings()}
