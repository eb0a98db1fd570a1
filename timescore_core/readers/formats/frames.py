"""Tables whose columns have types: polars and pandas tables, R data frames and Parquet files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.numerics.arrays import Floats, Indices
from timescore_core.readers.formats.text import damaged_if, join_cells
from timescore_core.readers.limits import require_shape
from timescore_core.readers.tables.columns import choose_columns
from timescore_core.readers.tables.grid import matrix_from_rows
from timescore_core.readers.tables.matrix import Matrix, Reading, sample_table
from timescore_core.readers.tables.orientation import dropped_columns, has_samples_in_rows, oriented
from timescore_core.studies.usual_names import distinct, id_rank

_HEAD = 150
PARQUET_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def as_polars(table: Any) -> pl.DataFrame:
    """A polars or pandas table. A pandas index that says anything becomes the first column."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table if isinstance(table, pl.DataFrame) else table.collect()
    if not hasattr(table, "iloc") or table.ndim != 2:
        raise TimescoreError(f"Give a path, a polars or pandas table or AnnData, not {type(table).__name__}.")
    names = [str(name) for name in table.columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise TimescoreError(f"Each column name may occur once, but '{repeated}' repeats.")
    columns = [_series(name, column) for name, (_, column) in zip(names, table.items(), strict=True)]
    if type(table.index).__name__ != "RangeIndex" or table.index.name:
        for level in reversed(range(table.index.nlevels)):
            index = table.index.get_level_values(level)
            label = str(index.name or "")
            label = f"level_{level}" if level and label in ("", *names) else "" if label in names else label
            columns.insert(0, _series(label, index.to_series()))
    return pl.DataFrame({column.name: column for column in columns})


def _series(name: str, column: Any) -> pl.Series:
    if column.dtype.kind in "iuf":
        whole = column.dtype.kind != "f" and not column.hasnans
        values = column.to_numpy(np.int64) if whole else column.to_numpy(float, na_value=np.nan)
        return pl.Series(name, values)
    cells = [None if missing else str(cell) for cell, missing in zip(column, column.isna(), strict=True)]
    return pl.Series(name, cells, dtype=pl.String)


def as_text(column: pl.Series) -> pl.Series:
    column = column.alias(*distinct([column.name]))
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.replace(r"\.0$", "")
    if column.dtype == pl.Duration:
        return (column.dt.total_seconds() / 86_400).cast(pl.String) + " days"
    return pl.Series(column.name, [""] * len(column)) if column.dtype.is_nested() else column.cast(pl.String)


def gene_names(index: list[str], about: pl.DataFrame) -> list[str]:
    """Rows that are only numbered, even with gaps, take the best column of ids: words before numbers."""
    named = [column for column in about if id_rank(column.name) is not None and column.count()]
    if not named or not pl.Series(index).str.contains(r"(?i)^(gene|feature)?[_-]?\d*$").all():
        return index
    return as_text(min(named, key=lambda c: (c.dtype.is_numeric(), id_rank(c.name)))).fill_null("").to_list()


def matrix_from_frame(table: pl.DataFrame, reading: Reading) -> Matrix:
    def read(names: list[str]) -> pl.DataFrame:  # `select` would take a name such as ^a.*$ for a pattern
        return pl.DataFrame({name: table.get_column(name) for name in names})

    return _typed_matrix(table.schema, table.height, read, reading)


def read_parquet(path: Path, reading: Reading) -> Matrix:
    def read(names: list[str]) -> pl.DataFrame:
        with damaged_if(path, *PARQUET_FAULTS):
            return pl.read_parquet(path, columns=[positions[name] for name in names], glob=False)

    with damaged_if(path, *PARQUET_FAULTS):
        scan = pl.scan_parquet(path, glob=False)
        schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
    positions = {name: i for i, name in enumerate(schema)}
    return _typed_matrix(schema, height, read, reading)


def _typed_matrix(
    schema: pl.Schema, height: int, read: Callable[[list[str]], pl.DataFrame], reading: Reading
) -> Matrix:
    name, names, types = reading.name, schema.names(), schema.dtypes()
    require_shape(name, height, len(names))
    if not height or len(names) < 2:
        raise TimescoreError(f"{name} has no rows, or no column of values beside a gene_id.")
    worded = [i for i, t in enumerate(types) if not i or not t.is_numeric() or id_rank(names[i]) is not None]
    text = dict(zip(worded, map(as_text, read([names[i] for i in worded])), strict=True))
    heads = {i: column.head(_HEAD).fill_null("").to_list() for i, column in text.items()}
    columns = choose_columns([label.strip() for label in names], heads, reading)
    if not all(types[i].is_numeric() or types[i] == pl.Null for i in columns.values):
        cells = pl.DataFrame([as_text(column) for column in read(names)]).iter_rows()
        return matrix_from_rows(map(join_cells, [names, *cells]), reading)
    value_names = np.array(names, dtype=object)[list(columns.values)]

    def load(which: slice | Indices) -> Floats:
        table = read(list(value_names[which]))
        values = np.empty(table.shape, order="F")
        for place, column in enumerate(table):  # a whole table would be copied twice
            values[:, place] = column.cast(pl.Float64).to_numpy()
        return values

    ids, headings = text[columns.ids].fill_null("").to_list(), list(columns.values.values())
    matrix = Matrix(name, ids, sample_table(headings), load, notes=tuple(dropped_columns(names, columns)))
    if len(headings) > matrix.chunk_width and not has_samples_in_rows(ids, headings, names[columns.ids]):
        return replace(matrix, left_out=columns.left_out)
    text = {i: text[i] for i in (columns.ids, *columns.text)}
    return oriented(reading, names, columns, text, matrix.values)
