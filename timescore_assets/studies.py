"""A study in a step's folder. A sample is a row of Parquet, so that many can be read a few at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from timescore_assets.datasets import Dataset
from timescore_assets.steps import Step
from timescore_core.arrays import Floats
from timescore_core.study import Study, Units
from timescore_core.threads import blocks

_VALUES_A_GROUP = 2_000_000


def save_chunk(dataset: Dataset, chunk: Study, folder: Path, number: int) -> None:
    part = folder / "chunks" / f"{number:05}"
    part.mkdir(parents=True)
    chunk.samples.write_parquet(part / "samples.parquet")
    origin = {"kind": dataset.kind, "name": dataset.name, "chunk": number}
    pq.write_table(pa.Table.from_pylist([origin | {"genes": chunk.genes}]), part / "genes.parquet")
    schema = pa.schema(
        {"kind": pa.string(), "name": pa.string(), "chunk": pa.int64(), "sample_id": pa.string()}
    ).append(pa.field("values", pa.list_(pa.float64())))
    genes, ids = len(chunk.genes), chunk.sample_ids
    with pq.ParquetWriter(part / "values.parquet", schema) as writer:
        for block in blocks(len(ids), max(1, _VALUES_A_GROUP // genes)):
            flat = chunk.values[:, block].T.ravel()
            values = pa.ListArray.from_arrays(np.arange(0, flat.size + 1, genes, dtype=np.int32), flat)
            constants = {key: [value] * len(values) for key, value in origin.items()}
            writer.write_table(pa.table(constants | {"sample_id": ids[block], "values": values}, schema))


def stored_chunks(tables: Step) -> Iterator[Study]:
    for part in _parts(tables):
        yield Study(_genes(part), _values(part), _samples(part), tables.record["facts"]["units"])


def stored_study(tables: Step, wanted: pl.Series | None = None) -> Study:
    """All samples at once, or those whose ids are wanted, with the notes of the reading."""
    parts = []
    for chunk in stored_chunks(tables):
        if wanted is not None:
            chunk = chunk.take_samples(chunk.samples["sample_id"].is_in(wanted.implode()).to_numpy())
        parts.append(chunk)
    values = np.hstack([part.values for part in parts]) if parts[1:] else parts[0].values
    samples = pl.concat([part.samples for part in parts], how="diagonal")
    return Study(parts[0].genes, values, samples, parts[0].units, tuple(tables.record["notes"]))


def stored_sheet(tables: Step) -> Study:
    return sheet_study([_samples(part) for part in _parts(tables)], tables.record["facts"]["units"])


def sheet_study(sheets: list[pl.DataFrame], units: Units) -> Study:
    """The chunks' samples without their genes, for questions that the sample sheet answers."""
    samples = pl.concat(sheets, how="diagonal")
    return Study((), np.empty((0, samples.height)), samples, units)


def _parts(tables: Step) -> list[Path]:
    return sorted((tables.folder / "chunks").iterdir())


def _genes(part: Path) -> tuple[str, ...]:
    return tuple(pq.ParquetFile(part / "genes.parquet").read()["genes"][0].as_py())


def _samples(part: Path) -> pl.DataFrame:
    return pl.read_parquet(part / "samples.parquet", glob=False)


def _values(part: Path) -> Floats:
    file = pq.ParquetFile(part / "values.parquet")
    values, start = np.empty((len(_genes(part)), file.metadata.num_rows)), 0
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group, ["values"])["values"].combine_chunks()
        values[:, start : start + len(rows)] = rows.flatten().to_numpy().reshape(len(rows), -1).T
        start += len(rows)
    return values
