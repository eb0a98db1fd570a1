"""Gathers what the warehouse is built from."""

import json
from collections import defaultdict
from collections.abc import Container
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from timescore_assets.freshness.plan import Plan
from timescore_assets.freshness.states import Standing
from timescore_assets.project.names import FOLDERS, slug
from timescore_assets.publishing.database import Rows, update_database
from timescore_assets.store.steps import MODEL

HISTORY = {"scores": "score_history", "physioscores": "physioscore_history"}


def is_history(folder: Path) -> bool:
    """Small, and not to be had again once their inputs are gone: each model, and the scores that it gave."""
    return folder.name.startswith((f"{MODEL}-", "timing_scores-", "physioscores-"))


def project_database(plan: Plan, standings: list[Standing]) -> tuple[Path, list[str]]:
    """The file, and a warning for each earlier result that it lacks."""
    planned = [step for standing in standings for step in standing.recipe.steps]
    current = {str(step.folder): step.record for step in planned if step.done}
    records = plan.store.records(current)
    stored = {folder: record for folder, record in records.items() if "step" in record}
    rows, raw = defaultdict(list), dict[str, Rows]()
    for folder, record in current.items():
        for name in record["rows"]:
            rows[name].append(_rows(folder, record, f"{name}.parquet"))
        for file in sorted(name for name in record["files"] if name.startswith(("chunks/", "raw/"))):
            part, name = _rows(folder, record, file), file.rpartition("/")[2].removesuffix(".parquet")
            if file.startswith("chunks/"):
                rows[f"chunk_{name}"].append(part)
            else:  # DuckDB ignores case in names, so the second of two that differ only by it gets a suffix
                name = f"{FOLDERS[record['kind']]}/{slug(record['name'])}/{name}".lower()
                raw[f"{name}_{part.fingerprint}" if name in raw else name] = part
    for folder, record in stored.items():
        for name in HISTORY.keys() & record["rows"]:
            rows[HISTORY[name]].append(_rows(folder, record, f"{name}.parquet"))
    lost = {folder for folder in records if not records[folder]} - {str(step.folder) for step in planned}
    warnings = [
        f"{folder} is damaged. It is from earlier inputs, so it cannot be made again, and the database's "
        "history lacks it. Restore it from a backup, or delete it."
        for folder in sorted(lost)
        if is_history(Path(folder))
    ]
    catalogue = _catalogue(plan, standings, stored, current)
    return update_database(plan.project.state / "database", rows, raw, catalogue), warnings


def _rows(folder: str, record: dict[str, Any], file: str) -> Rows:
    return Rows(record["fingerprint"], f"{folder}/{file}", record["files"][file][-1])


def _catalogue(
    plan: Plan, standings: list[Standing], stored: dict[str, dict[str, Any]], current: Container[str]
) -> dict[str, pl.DataFrame]:
    present = [record for folder, record in stored.items() if folder in current]
    fitted = {(record["kind"], record["name"]) for record in stored.values() if record["step"] == MODEL}
    return {
        "datasets": _table(
            "kind name state detail",
            [(s.recipe.dataset.kind, s.recipe.dataset.name, s.state, s.detail) for s in standings],
        ),
        "models": _table(
            "kind name version alias run_id fingerprint",
            [
                (*model, v.number, ", ".join(v.aliases[::-1]) or None, v.run_id, v.fingerprint)
                for model in sorted({*plan.models, *fitted})
                for v in plan.history(model).versions
            ],
            version=pl.Int64,
        ),
        "steps": _table(
            "kind name step against fingerprint is_current created settings result",
            [
                (*_source(r), r["fingerprint"], folder in current, _created(r), _settings(r), r["headline"])
                for folder, r in stored.items()
            ],
            is_current=pl.Boolean,
            created=pl.Datetime,
        ),
        "inputs": _table(
            "fingerprint file sha256",
            [(r["fingerprint"], *entry) for r in stored.values() for entry in r["inputs"].items()],
        ),
        "notes": _table(
            "kind name step against note", [(*_source(r), note) for r in present for note in r["notes"]]
        ),
        "checks": _table(
            "kind name step against check_name passed finding",
            [(*_source(r), c["name"], c["passed"], c["message"]) for r in present for c in r["checks"]],
            passed=pl.Boolean,
        ),
    }


def _source(record: dict[str, Any]) -> tuple[str, ...]:
    return record["kind"], record["name"], record["step"], record["against"]


def _created(record: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(record["created"]).replace(tzinfo=None)


def _settings(record: dict[str, Any]) -> str:
    return json.dumps(record["settings"], ensure_ascii=False)


def _table(columns: str, rows: list[tuple[Any, ...]], **types: type[pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame(rows, {name: types.get(name, pl.String) for name in columns.split()}, orient="row")
