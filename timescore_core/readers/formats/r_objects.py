"""Matrices and data frames in RDS and RData files."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.readers.formats.frames import as_polars, matrix_from_frame
from timescore_core.readers.formats.text import first_bytes, open_bytes, read_to_end
from timescore_core.readers.limits import require_shape
from timescore_core.readers.tables.matrix import Matrix
from timescore_core.readers.tables.orientation import has_samples_in_rows

_EXPORT = (
    "Save a matrix or data frame with genes as row names, as in saveRDS(as.matrix(counts), 'counts.rds')."
)
# The parts of edgeR's DGEList, and of what tximport and Rsubread's featureCounts return.
_COUNT_LISTS = {"counts", "samples", "genes", "abundance", "length", "annotation", "stat"}


def read_r_matrix(path: Path, wanted: str | None, signed: bool) -> Matrix:
    found, notes = _choose(path, wanted), []
    if not hasattr(found, "iloc"):  # a matrix, whose genes may repeat in columns as a table's cannot
        rows, columns = ([str(name) for name in found[axis].values] for axis in found.dims)
        if has_samples_in_rows(rows, columns, ""):
            found, notes = found.T, ["The samples are in rows."]
    return matrix_from_frame(_as_table(found, path), path.name, signed).noting(*notes)


def read_r_table(path: Path) -> pl.DataFrame:
    return _as_table(_choose(path, None), path)


def _as_table(found: Any, path: Path) -> pl.DataFrame:
    require_shape(path.name, *found.shape)
    return as_polars(found if hasattr(found, "iloc") else found.to_pandas().rename_axis(index=None))


def _choose(path: Path, wanted: str | None) -> Any:
    tables = dict(_tables(_parse(path), path.stem))
    if wanted is not None and len(tables) > 0:
        if wanted not in tables:
            raise TimescoreError(f"{path.name} has no table '{wanted}'. {suggestion(wanted, tables)}")
        return tables[wanted]
    if not tables:
        raise TimescoreError(
            f"{path.name} holds no data frame, and no matrix with row and column names. {_EXPORT}"
        )
    if "counts" in tables and set(tables) <= _COUNT_LISTS:
        return tables["counts"]
    if len(tables) > 1:
        tallest = max(table.shape[0] for table in tables.values())
        tables = {name: table for name, table in tables.items() if table.shape[0] > tallest / 20}
    if len(tables) > 1:
        shapes = [f"{name} ({table.shape[0]:,} x {table.shape[1]:,})" for name, table in tables.items()]
        raise TimescoreError(f"{path.name} holds several tables: {listing(shapes)}. Name one with --table.")
    return next(iter(tables.values()))


def _tables(found: Any, name: str) -> list[tuple[str, Any]]:
    """The data frames and named matrices, also within lists such as edgeR's DGEList."""
    if isinstance(found, dict):
        return [table for key, part in found.items() for table in _tables(part, str(key))]
    if getattr(found, "ndim", 0) == 2 and (hasattr(found, "iloc") or len(getattr(found, "coords", ())) == 2):
        return [(name, found)]
    return []


def _parse(path: Path) -> Any:
    import bz2
    import lzma

    import rdata

    openers: dict[bytes, Callable[[Path], Any]] = {b"BZh": bz2.open, b"\xfd7z": lzma.open}
    try:
        with openers.get(first_bytes(path)[:3], open_bytes)(path) as file:
            if not file.read(2).startswith((b"RD", b"X\n", b"A\n")):  # the parser would unpack it again
                raise ValueError("it is not R's format")
            read_to_end(file, path, "bytes of R objects")
        with warnings.catch_warnings(action="ignore"):
            return rdata.read_rds(path, default_encoding="utf-8")
    except TimescoreError:
        raise
    except Exception as error:  # the parser has no error type of its own
        raise TimescoreError(
            f"{path.name} is damaged, or holds an R object that cannot be read ({error!r:.100}). {_EXPORT}"
        ) from error
