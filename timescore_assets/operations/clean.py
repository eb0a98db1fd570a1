"""Finds and removes what neither the present inputs nor the score history refer to."""

import shutil
from pathlib import Path

from timescore_assets.plan import Plan
from timescore_assets.project import Project
from timescore_assets.publishing import publish
from timescore_assets.steps import failure_file

# Small, and not to be had again once their inputs are gone: every model version, and the scores that it gave.
_HISTORY = ("model-", "timing_scores-", "physioscores-")


def clean_project(project: Project, dry_run: bool) -> dict[Path, int]:
    """The size in bytes of each file or folder that goes."""
    with project.locked("step", "Waiting for the step that is running."):
        publish(project)  # so that no view still reads what is about to go
        sizes = {path: _size(path) for path in _unreferenced(project)}
        if sizes and not dry_run:
            with project.locked("publish"):
                for path in sizes:
                    _remove(path)
            publish(project, force=True)
    return sizes


def _unreferenced(project: Project) -> list[Path]:
    recipes = Plan(project).recipes
    steps = [step.folder for recipe in recipes for step in recipe.steps]
    used = {*steps, *map(failure_file, steps)}
    return [
        path
        for path in sorted(project.store.glob("*/*/*"))
        if path not in used and not (path.is_dir() and path.name.startswith(_HISTORY))
    ]


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _remove(path: Path) -> None:
    """Renamed first, because a folder under a step's name counts as that step's whole output."""
    if path.is_dir():
        shutil.rmtree(path.rename(path.with_name(f".removed-{path.name}")))
    else:
        path.unlink()
