"""`timescore run`."""

import sys
from pathlib import Path

import typer

from timescore_assets.cli.options import Project, show_notes
from timescore_assets.cli.status import EMPTY, show_standings
from timescore_assets.project import layout
from timescore_assets.project.names import one_line

_VERBS = {"failed": "failed", "stale": "is not up to date"}


def run(project: Project = Path()) -> None:
    """Materialise what is out of date. Exits with 1 if any data set failed."""
    from timescore_assets.operations.run import run_project

    opened = layout.Project.open(project)
    published, runs = run_project(opened)
    standings = published.standings
    show_notes(f"Warning: {one_line(warning)}" for warning in published.warnings)
    unfinished = [standing for standing in standings if standing.state in ("failed", "stale")]
    show_standings([standing for standing in standings if standing not in unfinished], warnings=runs > 0)
    for standing in unfinished:
        error = f"Error: {standing.recipe.dataset.label} {_VERBS[standing.state]}: {standing.detail}"
        print(one_line(error), file=sys.stderr)
    if unfinished:
        raise typer.Exit(1)
    idle = "Nothing to do." if standings else EMPTY
    print(f"Results are in {opened.results}." if runs else idle, file=sys.stderr)
