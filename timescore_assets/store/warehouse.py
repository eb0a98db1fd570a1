"""The stored tables, read through DuckDB. A sample is a row, so that many can be read a few at a time."""

import glob
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import cycle
from pathlib import Path
from typing import Any

import dagster as dg
import numpy as np
import polars as pl

from timescore_assets.project.datasets import Dataset
from timescore_assets.project.settings import Settings
from timescore_assets.store.cache import ORIGIN
from timescore_assets.store.steps import Step
from timescore_core.numerics.arrays import Floats
from timescore_core.numerics.threads import thread_count
from timescore_core.studies.study import Study

_VALUES_A_GROUP = 2_000_000
_KEPT_BYTES = 10_000_000
_LEFT_OUT = "left_out.parquet"


class Warehouse(dg.ConfigurableResource["Warehouse"]):
    """DuckDB, over the Parquet files of the store."""

    def table(self, step: Step, name: str, origin: bool = False) -> pl.DataFrame:
        """A table as the step gave it, or with the columns that say where it came from."""
        table = pl.concat(_batches(step.folder / f"{name}.parquet"))
        return table if origin or name not in step.record["rows"] else table.drop(ORIGIN, strict=False)

    def chunks(self, tables: Step) -> Iterator[Study]:
        units = cycle(tables.record["facts"]["units"].split(", "))  # several data sets have one each
        left_out = tuple(self.table(tables, "left_out").rows()) if _LEFT_OUT in tables.record["files"] else ()
        sheets = list(_sheets(tables))
        cohort = pl.concat(sheets, how="diagonal") if len(sheets) > 1 and not tables.dataset.parts else None
        for part, sheet in zip(_parts(tables), sheets, strict=True):
            size, _, sha256 = tables.record["files"][f"chunks/{part.name}/values.parquet"]
            if size < _KEPT_BYTES:
                genes, values = _kept_values(part, sheet.height, sha256)
                values = values.copy()
            else:
                genes, values = _values(part, sheet.height)
            yield Study(genes, values, sheet, next(units), left_out=left_out, cohort=cohort)

    def parts(self, tables: Step) -> dict[str, tuple[Study, Settings]]:
        """Each of a model's several data sets, with its own settings."""
        parts = zip(tables.dataset.parts.items(), self.chunks(tables), strict=True)
        return {name: (study, part.settings) for (name, part), study in parts}

    def study(self, tables: Step, wanted: pl.Series | None = None) -> Study:
        """All samples at once, or those whose ids are wanted, with the notes of the reading."""
        parts = []
        for chunk in self.chunks(tables):
            if wanted is not None:
                chunk = chunk.take_samples(chunk.samples["sample_id"].is_in(wanted.implode()).to_numpy())
            parts.append(chunk)
        values = np.hstack([part.values for part in parts]) if parts[1:] else parts[0].values
        samples = pl.concat([part.samples for part in parts], how="diagonal")
        return replace(parts[0], values=values, samples=samples, notes=tuple(tables.record["notes"]))

    def sheet(self, tables: Step) -> Study:
        return Study.of_sheet(pl.concat(_sheets(tables), how="diagonal"), tables.record["facts"]["units"])

    def save_chunk(self, dataset: Dataset, chunk: Study, folder: Path, number: int) -> None:
        part = folder / "chunks" / f"{number:05}"
        origin = pl.DataFrame({"kind": dataset.kind, "name": dataset.name, "chunk": number})
        chunk.samples.write_parquet(part / "samples.parquet", mkdir=True)
        if chunk.left_out:
            pl.DataFrame(chunk.left_out, ["column", "reason"], orient="row").write_parquet(folder / _LEFT_OUT)
        origin.with_columns(pl.Series("genes", [list(chunk.genes)])).write_parquet(part / "genes.parquet")
        values = pl.Series("values", np.ascontiguousarray(chunk.values.T)).arr.to_list()
        rows = origin.join(
            pl.DataFrame([chunk.samples["sample_id"], values]), how="cross", maintain_order="right"
        )
        rows.write_parquet(part / "values.parquet", row_group_size=_VALUES_A_GROUP // len(chunk.genes) + 1)


def duckdb_settings() -> dict[str, str | bool | int | float | list[str]]:
    return {"autoinstall_known_extensions": "false", "threads": str(thread_count())}


@cache
def _connection() -> Any:
    """One for the process, since opening it takes longer than most reads. It keeps nothing of the files."""
    import duckdb

    return duckdb.connect(config=duckdb_settings() | {"enable_external_file_cache": "false"})


def _batches(file: Path, columns: str = "*", rows: int = 1_000_000) -> Iterator[pl.DataFrame]:
    import pyarrow as pa

    with _connection().cursor() as database:
        table = database.read_parquet(glob.escape(str(file)), hive_partitioning=False).select(columns)
        reader: Any = table.to_arrow_reader(rows)
        yield pl.DataFrame(pa.Table.from_batches([], reader.schema))  # `empty_table` would load pandas
        yield from map(pl.DataFrame, reader)


def _values(part: Path, samples: int) -> tuple[tuple[str, ...], Floats]:
    genes = pl.concat(_batches(part / "genes.parquet", "unnest(genes)")).to_series()
    values, start = np.empty((len(genes), samples)), 0
    for rows in _batches(part / "values.parquet", '"values"', _VALUES_A_GROUP // len(genes) + 1):
        values[:, start : start + len(rows)] = rows["values"].list.to_array(len(genes)).to_numpy().T
        start += len(rows)
    return tuple(genes), values


@lru_cache(maxsize=1)
def _kept_values(part: Path, samples: int, sha256: str) -> tuple[tuple[str, ...], Floats]:
    """A dozen of a cohort's steps read the same ones."""
    return _values(part, samples)


def _parts(tables: Step) -> list[Path]:
    return list(dict.fromkeys(file.parent for file in tables.files("chunks")))


def _sheets(tables: Step) -> list[pl.DataFrame]:
    """Read directly, since DuckDB would rename a user's columns that differ only in case."""
    return [pl.read_parquet(part / "samples.parquet", glob=False) for part in _parts(tables)]
