"""The fingerprint store. A step is done when its folder has a record, and every file listed there."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
import polars as pl

from timescore_assets.project.checksums import identity, is_settled
from timescore_assets.project.datasets import Dataset
from timescore_assets.project.names import FOLDERS, Model, slug
from timescore_assets.project.state_files import read_json, write_json
from timescore_assets.store.declarations import Output
from timescore_assets.store.steps import Failure, Step
from timescore_core.errors import naming
from timescore_core.files.stamps import all_intact, stamps

RECORD = "record.json"
ORIGIN = ("cohort", "reference", "compendium", "model_version", "model_fingerprint", "fingerprint")


class Store(dg.ConfigurableResource["Store"]):
    """Each result, kept under the fingerprint of its inputs, settings, models and code version."""

    state: str  # the project's .timescore

    def folder(self, dataset: Model, step: str, fingerprint: str) -> Path:
        return self.home(dataset) / f"{step}-{fingerprint}"

    def home(self, dataset: Model) -> Path:
        return _home(self.state, dataset)

    def records(self, known: Mapping[str, dict[str, Any]] = {}) -> dict[str, dict[str, Any]]:
        """Of every step's folder, current or not. A damaged one's is empty."""
        homes = sorted(Path(self.state).glob("store/*/*/"))
        found = (entry for home in homes for entry in sorted(os.scandir(home), key=lambda one: one.name))
        folders = (entry.path for entry in found if entry.is_dir() and not entry.name.startswith("."))
        return {folder: known.get(folder) or read_record(Path(folder)) for folder in folders}

    def compute(self, step: Step, make: Callable[[Path], Output]) -> Output:
        with whole_folder(step.folder) as (draft, record):
            record |= _described(step, output := make(draft))
            for name, table in output.tables.items():
                origin = {key: value for key, value in _origin(step).items() if key not in table}
                table.with_columns(**origin).write_parquet(draft / f"{name}.parquet")
        failure_file(step.folder).unlink(missing_ok=True)
        return output

    def record_failure(self, step: Step, failure: Failure) -> None:
        write_json(failure_file(step.folder), vars(failure))
        self.mark_shown(step.node.key, step.dataset.name, step.outcome)

    def shown(self, dataset: Dataset) -> Mapping[str, str | None]:
        """What Dagster was last told of each asset. It is kept with Dagster's history, and lost with it."""
        folder = f"{self.state}/dagster/shown/{FOLDERS[dataset.kind]}/{slug(dataset.name)}"
        try:
            stat = os.stat(folder)  # noqa: PTH116
        except FileNotFoundError:
            return {}
        return (_outcomes if is_settled(stat) else _outcomes.__wrapped__)(folder, identity(stat))

    def mark_shown(self, key: tuple[str, ...], name: str, outcome: str | None) -> None:
        if outcome:
            write_json(self._shown(key, name), {"outcome": outcome})
        else:
            self._shown(key, name).unlink(missing_ok=True)

    def forget_shown(self, key: tuple[str, ...]) -> None:
        """Of that asset's whole group, since the assets after it must be reported after it."""
        owner = key[1] if key[2:] else "*"
        for path in Path(self.state, "dagster", "shown", key[0]).glob(f"{owner}/*.json"):
            path.unlink(missing_ok=True)

    def _shown(self, key: tuple[str, ...], name: str) -> Path:
        return Path(self.state, "dagster", "shown", key[0], slug(name), f"{key[-1]}.json")


@lru_cache(maxsize=16)
def _home(state: str, dataset: Model) -> Path:
    return Path(state, "store", FOLDERS[dataset[0]], slug(dataset[1]))


@lru_cache(maxsize=10_000)
def _outcomes(folder: str, version: object) -> dict[str, str | None]:
    """Its files are replaced and never edited, so the folder's own time follows them."""
    return {
        entry.name.removesuffix(".json"): read_json(entry).get("outcome")
        for entry in os.scandir(folder)
        if entry.is_file()
    }


@contextmanager
def whole_folder(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A folder to fill and a record to complete. They replace any damaged ones, with the record last."""
    prefix = f".staging-{folder.name.partition('-')[0]}-"
    for leftover in folder.parent.glob(f"{prefix}*"):  # of a process that was killed
        shutil.rmtree(leftover)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with naming(folder), TemporaryDirectory(prefix=prefix, dir=folder.parent) as scratch:
        draft, record = Path(scratch, folder.name), dict[str, Any]()
        draft.mkdir()
        yield draft, record
        write_json(draft / RECORD, record | {"files": (files := stamps(draft))})
        if not folder.exists():
            draft.rename(folder)
            return
        for name in (*files, RECORD):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(folder / name)


def read_record(folder: Path) -> dict[str, Any]:
    record = read_json(f"{folder}/{RECORD}", "files")
    return record if record and all_intact(folder, record["files"]) else {}


def remove_folder(folder: Path) -> None:
    """Only what its record lists, and the record first, so that no part of a step passes for the whole."""
    for name in (RECORD, *read_json(folder / RECORD).get("files", ())):
        (folder / name).unlink(missing_ok=True)
    for path in sorted((folder, *folder.rglob("*/")), reverse=True):
        with suppress(OSError):  # it holds something else
            path.rmdir()


def failure_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.failed.json")


def read_failure(folder: Path) -> Failure | None:
    found = read_json(failure_file(folder), "reason", "lasting")
    return Failure(**found) if found else None


def _described(step: Step, output: Output) -> dict[str, Any]:
    downloads = step.source.record.get("downloads", dict(output.downloads))
    return {name: getattr(output, name) for name in ("headline", "facts", "plots", "declined")} | {
        "kind": step.dataset.kind,
        "name": step.dataset.name,
        "step": step.asset.name,
        "against": step.node.against,
        "fingerprint": step.fingerprint,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "inputs": step.dataset.inputs(*step.declared) | downloads,
        "downloads": downloads,
        "settings": step.dataset.chosen(*step.asset.settings),
        "rows": {name: table.height for name, table in output.tables.items()},
        "notes": list(dict.fromkeys(output.notes)),
        "checks": [vars(check) for check in output.checks],
    }


def _origin(step: Step) -> dict[str, pl.Expr]:
    """Each table's rows say where they came from."""
    origin: dict[str, pl.Expr] = {step.dataset.kind: pl.lit(step.dataset.name)}
    if step.asset.for_each:
        origin[step.asset.for_each] = pl.lit(step.node.against)
        origin["model_version"] = pl.lit(step.champion.number, pl.Int64)
        origin["model_fingerprint"] = pl.lit(step.champion.fingerprint)
    return origin | {"fingerprint": pl.lit(step.fingerprint)}
