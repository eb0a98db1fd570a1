"""Array types, and what NumPy lacks."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]


def row_medians(rows: Floats) -> Floats:
    """As `np.nanmedian`, which is slow on many short rows and warns of empty ones."""
    ordered, count = np.sort(rows, axis=1), np.isfinite(rows).sum(axis=1, keepdims=True)
    middle = np.hstack([(count - 1) // 2, count // 2])
    return np.asarray(np.take_along_axis(ordered, middle, axis=1).mean(axis=1))


def medians(values: NDArray[Any]) -> NDArray[Any]:
    """Along the last axis, which is kept, of values without NaN. Sorting is faster than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    lower, upper = (ordered[..., place, None] for place in ((count - 1) // 2, count // 2))
    return np.asarray((lower + upper) / 2)


def take_rows(values: Floats, rows: Indices) -> Floats:
    """In the same layout. `values[rows]` is several times slower where each column is stored whole."""
    return values.T.take(rows, axis=1).T if values.flags.f_contiguous else values.take(rows, axis=0)


def placed_rows(values: Floats, places: Indices, height: int) -> Floats:
    """Each row at its place, among rows of NaN. Each column is stored whole."""
    if not len(places):
        return np.full((height, values.shape[1]), np.nan, order="F")
    rows, gaps = np.zeros(height, np.intp), np.full(height, np.nan)
    rows[places], gaps[places] = np.arange(len(places)), 0
    columns = np.asarray(values.T, np.float64, order="C").take(rows, axis=1)
    columns += gaps
    return columns.T
