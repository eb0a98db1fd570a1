"""Makes `results/` say what the store holds for the present inputs."""

import json
import shutil
from pathlib import Path
from typing import Any

from timescore_assets.freshness import Standing, standings
from timescore_assets.names import fingerprint
from timescore_assets.plan import Plan, method_version
from timescore_assets.project import Project, write_json

_ALWAYS = ("timescore.duckdb", "index.html")
_MEMORY = ".published.json"  # kept in results/, so that no loss of .timescore/ leaves old files unmarked


def publish(project: Project, force: bool = False) -> list[Standing]:
    """Each data set's standing. If `results/` already agrees, nothing is written and little is imported."""
    with project.locked("publish"):
        plan = Plan(project)
        found = standings(plan)
        memory, before = project.results / _MEMORY, _remembered(project)
        digest = _digest(plan, found)
        if force or digest != before["digest"] or not _is_complete(project.results, before["folders"]):
            from timescore_assets.publishing.folders import write_folders
            from timescore_assets.publishing.index import write_project_index
            from timescore_assets.publishing.tables import write_tables

            write_json(memory, before | {"digest": None})
            for leftover in (*project.results.glob(".staging-*"), *project.results.glob("*/*/.staging-*")):
                shutil.rmtree(leftover)
            write_tables(plan, found)
            folders = write_folders(project, found, before["folders"], memory)
            write_project_index(project, found)
            write_json(memory, {"digest": digest, "folders": folders})
        return found


def published_states(project: Project) -> list[str]:
    """A line for each data set, as last published; none while that is under way. It takes no plan."""
    published = _remembered(project)
    folders = published["folders"] if published["digest"] else {}
    return [f"{name} is {entry['state'][0]}. {entry['state'][1]}" for name, entry in folders.items()]


def _remembered(project: Project) -> dict[str, Any]:
    memory = project.results / _MEMORY
    return json.loads(memory.read_bytes()) if memory.exists() else {"digest": None, "folders": {}}


def _digest(plan: Plan, found: list[Standing]) -> str:
    return fingerprint(
        method_version(),
        str(plan.project.root),  # views hold absolute paths
        [repr(plan.history(model)) for model in plan.models],
        [(s.recipe.dataset.label, s.state, s.detail, _done_steps(s)) for s in found],
    )


def _done_steps(standing: Standing) -> list[str]:
    return [step.fingerprint for step in standing.recipe.steps if step.done]


def _is_complete(results: Path, folders: dict[str, dict[str, list[str]]]) -> bool:
    written = [f"{folder}/{name}" for folder, entry in folders.items() for name in entry["files"]]
    return all((results / name).exists() for name in (*_ALWAYS, *written))
