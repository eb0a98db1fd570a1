"""Finds and removes what neither the present inputs nor the score history refer to."""

from pathlib import Path

from timescore_assets.defs.groups import plan_of
from timescore_assets.project.layout import Project
from timescore_assets.project.state_files import locked, read_json
from timescore_assets.publishing.results import publish
from timescore_assets.publishing.tables import is_history
from timescore_assets.store.cache import RECORD, failure_file, remove_folder


def clean_project(project: Project, dry_run: bool) -> dict[Path, int]:
    """The size in bytes of each file or folder that goes."""
    waiting = "Waiting for the step that is running."
    with locked(project.state, "slow", waiting), locked(project.state, "step", waiting):
        plan = publish(plan_of(project)).plan  # so that no view still reads what is about to go
        used = {step.folder for recipe in plan.recipes for step in recipe.steps}
        sizes = {
            folder: sum(stamp[0] for stamp in record["files"].values())
            for folder in map(Path, plan.store.records())
            if folder not in used
            and not is_history(folder)
            and (record := read_json(folder / RECORD, "files"))
        }
        failures = set(project.state.glob("store/*/*/*.failed.json")) - set(map(failure_file, used))
        sizes |= {path: path.stat().st_size for path in sorted(failures)}
        if sizes and not dry_run:
            with locked(project.state, "publish"):
                for path in sizes:
                    path.unlink() if path in failures else remove_folder(path)
            publish(plan_of(project), force=True)
    return sizes
