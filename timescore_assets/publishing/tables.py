"""Gathers what the warehouse is built from."""

import json
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from timescore_assets.freshness import Standing
from timescore_assets.names import FOLDERS, slug
from timescore_assets.plan import Plan
from timescore_assets.resources.warehouse import WAREHOUSE, build_warehouse
from timescore_assets.steps import Step, stored_records

HISTORY = {"scores": "score_history", "physioscores": "physioscore_history"}


def write_tables(plan: Plan, standings: list[Standing]) -> None:
    current = [step for standing in standings for step in standing.recipe.steps if step.done]
    stored = stored_records(plan.project.store)
    files = defaultdict(list)
    for step in current:
        for name in stored[step.folder]["rows"]:
            files[name].append(step.folder / f"{name}.parquet")
        if step.name == "raw_tables":
            for part in sorted((step.folder / "chunks").iterdir()):
                files["chunk_values"].append(part / "values.parquet")
                files["chunk_genes"].append(part / "genes.parquet")
    for folder, record in stored.items():
        for name in HISTORY.keys() & record["rows"]:
            files[HISTORY[name]].append(folder / f"{name}.parquet")
    catalogue = _catalogue(plan, standings, stored, {step.folder for step in current})
    raw = _raw([step for step in current if step.name == "raw_tables"])
    build_warehouse(plan.project.results / WAREHOUSE, files, catalogue, raw)


def _raw(steps: list[Step]) -> dict[str, Path]:
    """DuckDB ignores case in names, so the second of two that differ only by it gets a suffix."""
    views: dict[str, Path] = {}
    for step in steps:
        for number, table in enumerate(json.loads((step.folder / "raw" / "names.json").read_bytes())):
            name = f"{FOLDERS[step.dataset.kind]}/{slug(step.dataset.name)}/{table}".lower()
            views[f"{name}_{step.fingerprint}" if name in views else name] = (
                step.folder / "raw" / f"{number}.parquet"
            )
    return views


def _catalogue(
    plan: Plan, standings: list[Standing], stored: dict[Path, dict[str, Any]], current: set[Path]
) -> dict[str, pl.DataFrame]:
    present = [record for folder, record in stored.items() if folder in current]
    fitted = {(record["kind"], record["name"]) for record in stored.values() if record["step"] == "model"}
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
