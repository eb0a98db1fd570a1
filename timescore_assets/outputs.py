"""What a step gives, and how that is laid out in its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from timescore_assets.project import write_json
from timescore_assets.steps import RECORD, Step

FILES = "files"  # the subfolder that is copied to results/
_ORIGIN = ("cohort", "reference", "compendium", "model_version", "model_fingerprint", "fingerprint")


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Output:
    headline: str
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # by their names in the warehouse
    facts: Mapping[str, float | int | str | None] = field(default_factory=dict)
    notes: Sequence[str] = ()
    checks: Sequence[Check] = ()
    plots: Sequence[str] = ()  # the names of the PNG files in FILES/figures
    downloads: Mapping[str, str] = field(default_factory=dict)  # checksums that only reading could give
    declined: str | None = None  # why this cohort and this model do not go together


def save_output(step: Step, output: Output, folder: Path) -> None:
    """Each table's rows also say where they came from."""
    origin = _origin(step)
    for name, table in output.tables.items():
        constants = {key: pl.lit(value, _dtype(value)) for key, value in origin.items() if key not in table}
        table.with_columns(**constants).write_parquet(folder / f"{name}.parquet")
    downloads = step.need("raw_tables").record["downloads"] if step.needs else dict(output.downloads)
    record = {
        "kind": step.dataset.kind,
        "name": step.dataset.name,
        "step": step.name,
        "against": step.node.against,
        "fingerprint": step.fingerprint,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "inputs": step.dataset.inputs(*step.options) | downloads,
        "downloads": downloads,
        "settings": step.dataset.chosen(*step.node.options),
        "headline": output.headline,
        "rows": {name: table.height for name, table in output.tables.items()},
        "facts": dict(output.facts),
        "notes": list(dict.fromkeys(output.notes)),
        "checks": [vars(check) for check in output.checks],
        "plots": list(output.plots),
        "declined": output.declined,
    }
    write_json(folder / RECORD, record)


def has_table(step: Step, name: str) -> bool:
    return name in step.record["rows"]


def read_table(step: Step, name: str, origin: bool = False) -> pl.DataFrame:
    """A table as the step gave it, or with the columns that say where it came from."""
    table = read_parquet(step.folder / f"{name}.parquet")
    return table if origin else table.drop(_ORIGIN, strict=False)


def read_parquet(path: Path, rows: int | None = None) -> pl.DataFrame:
    return pl.read_parquet(path, n_rows=rows, glob=False)


def _origin(step: Step) -> dict[str, str | int]:
    origin: dict[str, str | int] = {step.dataset.kind: step.dataset.name}
    if step.node.against:
        origin |= {
            step.node.models[0][0]: step.node.against,
            "model_version": step.champion.number,
            "model_fingerprint": step.champion.fingerprint,
        }
    return origin | {"fingerprint": step.fingerprint}


def _dtype(value: str | int) -> type[pl.DataType]:
    return pl.String if isinstance(value, str) else pl.Int64
