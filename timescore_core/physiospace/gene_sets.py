"""The most raised and the most lowered genes of a contrast."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from timescore_core.arrays import Floats
from timescore_core.compiled import inlined, kernel

Sets: TypeAlias = NDArray[np.int8]  # contrasts x genes: UP, DOWN or 0
UP, DOWN = 1, -1

_STRIDE = 32


def extreme_genes(changes: Floats, fraction: float) -> Sets:
    """The round(fraction x genes) highest and lowest of each row, none of which may be missing.

    Genes tied across a set's edge all stay out, so that the order of the genes never decides.
    """
    genes = changes.shape[1]
    return _mark(np.ascontiguousarray(changes), min(round(fraction * genes), genes // 2))


def extreme_present_genes(changes: Floats, fraction: float) -> Sets:
    """The same, where each row's missing genes count for nothing."""
    sets = np.zeros(changes.shape, dtype=np.int8)
    for row, change in zip(sets, changes, strict=True):
        present = ~np.isnan(change)
        if present.any():
            row[present] = extreme_genes(change[None, present], fraction)[0]
    return sets


@kernel
def _mark(changes: Floats, size: int) -> Sets:
    sets = np.empty(changes.shape, dtype=np.int8)
    scratch = np.empty(changes.shape[1])
    for row in range(len(changes)):
        change = changes[row]
        high, low = _edge(change, 1.0, size, scratch), -_edge(change, -1.0, size, scratch)
        for gene in range(len(change)):
            sets[row, gene] = (change[gene] > high) - (change[gene] < low)
    return sets


@inlined
def _edge(change: Floats, sign: float, size: int, scratch: Floats) -> float:
    """The highest of sign x change outside its top `size`.

    A sample of the genes gives a floor, which spares most of them the search (Floyd and Rivest 1975).
    """
    sampled, expected = (len(change) - 1) // _STRIDE + 1, size / _STRIDE
    for i in range(sampled):
        scratch[i] = sign * change[i * _STRIDE]
    floor = _select(scratch, sampled, min(int(expected + 2.5 * np.sqrt(expected)), sampled - 1))
    kept = _keep(change, sign, floor, scratch)
    if kept <= size:
        kept = _keep(change, sign, -np.inf, scratch)
    return _select(scratch, kept, size)


@inlined
def _keep(change: Floats, sign: float, floor: float, scratch: Floats) -> int:
    kept = np.uint64(0)
    for value in change:  # without a branch, which would be mispredicted
        scratch[kept] = sign * value
        kept += np.uint64(sign * value >= floor)
    return int(np.int64(kept))


@inlined
def _select(values: Floats, length: int, rank: int) -> float:
    """Quickselect: of the first `length` values, the one with `rank` before it in falling order."""
    while True:
        pivot: float = values[length // 2]
        above = not_below = 0
        for i in range(length):
            above += values[i] > pivot
            not_below += not values[i] < pivot
        if above <= rank < not_below:
            return pivot
        sign, rank = (1.0, rank) if rank < above else (-1.0, rank - not_below)
        kept = np.uint64(0)
        for i in range(length):
            value = values[kept] = values[i]
            kept += np.uint64(sign * value > sign * pivot)
        length = int(np.int64(kept))
