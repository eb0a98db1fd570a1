"""`publish`: each data set's folder, the database and the index, written again where they no longer agree."""

import os
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

from timescore_assets.freshness.plan import Plan
from timescore_assets.freshness.states import Standing, standings
from timescore_assets.project.addresses import Addresses
from timescore_assets.project.datasets import explain
from timescore_assets.project.names import fingerprint
from timescore_assets.project.state_files import locked, read_json, write_json
from timescore_assets.publishing.folders import Files, dataset_files, own_files, place
from timescore_core.errors import TimescoreError
from timescore_core.files.own_files import LISTS
from timescore_core.files.stamps import is_intact

MEMORY = "published.json"


@dataclass(frozen=True, eq=False)
class Publication:
    plan: Plan
    standings: list[Standing]
    warnings: list[str]  # of the project as a whole


def publish(earlier: Plan, force: bool = False) -> Publication:
    """If `results/` already agrees, nothing is written and little is imported."""
    project = earlier.project
    with locked(project.state, "publish"):
        plan, addresses, memory = earlier.anew(), Addresses.of(project), project.state / MEMORY
        found, before = standings(plan), read_json(memory, "folders").get("folders", {})
        common = [version("timescore"), vars(addresses)]
        after, unwritten = {}, {}

        def update(name: str, about: object, make: Callable[[], Files], again: bool = False) -> None:
            digest = fingerprint(common, about)
            if _agrees(plan, name, before.get(name, {}), digest) and not again:
                after[name] = before[name]
            else:
                memory.unlink(missing_ok=True)  # or an interruption would leave it wrong
                after[name] = place(project, name, *make()) | {"digest": digest}

        for one in found:
            name = one.recipe.dataset.results_folder
            try:
                update(name, _summary(one), partial(dataset_files, plan, one))
            except (TimescoreError, PermissionError, NotADirectoryError, FileExistsError) as error:
                unwritten[name] = f"results/{name} is not kept up to date. {explain(project, error)}"
                after[name] = {"warnings": [unwritten[name]]}  # it holds up no other, and is tried again
        # Views hold the project's path.
        whole = [str(project.root), [repr(plan.history(m)) for m in plan.models], list(map(_summary, found))]
        pages = [project.page(one.recipe.dataset.report) for one in found]
        sheets = [one.recipe.dataset.checksums for one in found]  # they date even a cohort that fails
        about = [whole, pages, sheets, unwritten]
        update(".", about, partial(_project_files, plan, found, unwritten), again=force)
        if after != before or not memory.exists():
            listed = ("/".join(path.parts[-3:-1]) for path in project.results.glob(f"*/*/{LISTS}"))
            for name in {*before, *listed} - after.keys():
                own_files(project, name).remove()
            states = [f"{s.recipe.dataset.results_folder} is {s.state}. {s.detail}" for s in found]
            write_json(memory, {"folders": after, "states": states})
    return Publication(plan, found, [warning for entry in after.values() for warning in entry["warnings"]])


def _summary(standing: Standing) -> list[object]:
    steps = [step.outcome for step in standing.recipe.steps if step.done]
    return [standing.recipe.dataset.label, standing.state, standing.detail, steps]


def _agrees(plan: Plan, name: str, entry: dict[str, Any], digest: str) -> bool:
    folder = f"{plan.project.results}/{name}"  # a Path costs more than its stat
    return (
        entry.get("digest") == digest
        and all(is_intact(f"{folder}/{file}", stamp) for file, stamp in entry["files"].items())
        and all(os.path.lexists(f"{folder}/{file}") for file in entry["taken"])
    )


def _project_files(plan: Plan, found: list[Standing], unwritten: Container[str]) -> Files:
    from timescore_assets.publishing.index import project_index
    from timescore_assets.publishing.tables import project_database

    database, warnings = project_database(plan, found)
    index = project_index(plan, found, unwritten, database)
    return {database.name: database.read_bytes(), "index.html": index}, warnings
