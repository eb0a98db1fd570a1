"""Quantiles without sorting: count into bins, then sort only the bin that holds the answer."""

import numpy as np

from timescore_core.arrays import Floats
from timescore_core.compiled import kernel

_BINS = 2048


def order_statistics(values: Floats, ranks: tuple[int, int]) -> tuple[float, float]:
    """`np.sort(values)` at two ranks."""
    low, high = values.min(), values.max()
    if not np.isfinite(high - low):
        raise ValueError("Only finite values can be ranked.")
    found = np.empty((2, len(values)))
    (first, size), (second, other) = _gather_bins(
        values, ranks, low, (_BINS - 1) / max(high - low, 1e-100), found
    )
    return float(np.sort(found[0, :size])[first]), float(np.sort(found[1, :other])[second])


def quantile(values: Floats, share: float) -> float:
    position = share * (len(values) - 1)
    below, above = order_statistics(values, (int(position), int(np.ceil(position))))
    return below + (above - below) * (position % 1)


@kernel
def _gather_bins(
    values: Floats, ranks: tuple[int, int], low: float, scale: float, found: Floats
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Copy each rank's bin to a row of `found`. Gives the rank within that bin, and the bin's size."""
    sizes = np.zeros(_BINS, dtype=np.int64)
    for value in values:
        sizes[np.uint32((value - low) * scale)] += 1
    ends = np.cumsum(sizes)
    first, second = np.count_nonzero(ends <= ranks[0]), np.count_nonzero(ends <= ranks[1])
    size = other = 0
    for value in values:
        place = np.uint32((value - low) * scale)
        if place == first:
            found[0, size] = value
            size += 1
        if place == second:
            found[1, other] = value
            other += 1
    return (ranks[0] - ends[first] + size, size), (ranks[1] - ends[second] + other, other)
