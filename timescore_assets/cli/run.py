"""`timescore run`."""

import sys
from pathlib import Path

import typer

from timescore_assets import project as projects
from timescore_assets.cli.options import Project
from timescore_assets.cli.status import show_standings
from timescore_assets.running import run_project


def run(project: Project = Path()) -> None:
    """Materialise what is out of date. Exits with 1 if any data set is not up to date afterwards."""
    opened = projects.Project.open(project)
    standings, runs = run_project(opened)
    show_standings(standings)
    print(f"Results are in {opened.results}." if runs else "Nothing to do.", file=sys.stderr)
    unfinished = [standing for standing in standings if standing.state in ("failed", "stale")]
    for standing in unfinished:
        print(f"Error: {standing.recipe.dataset.label}: {standing.detail}", file=sys.stderr)
    if unfinished:
        raise typer.Exit(1)
