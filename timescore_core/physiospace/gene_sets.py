"""The most raised and the most lowered genes of a contrast."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from timescore_core.arrays import Floats

Sets: TypeAlias = NDArray[np.int8]  # contrasts x genes: UP, DOWN or 0
UP, DOWN = 1, -1


def extreme_genes(changes: Floats, fraction: float) -> Sets:
    """The round(fraction x genes) highest and lowest of each row, none of which may be missing.

    Genes tied across a set's edge all stay out, so that the order of the genes never decides.
    """
    genes = changes.shape[1]
    size = min(round(fraction * genes), (genes - 1) // 2)
    ordered = np.partition(changes, size, axis=1)
    low = ordered[:, size, None].copy()
    ordered[:, size:].partition(genes - 1 - 2 * size, axis=1)
    high = ordered[:, genes - 1 - size, None]
    return np.asarray((changes > high).view(np.int8) - (changes < low).view(np.int8))


def extreme_present_genes(changes: Floats, fraction: float) -> Sets:
    """The same, where each row's missing genes count for nothing."""
    sets = np.zeros(changes.shape, dtype=np.int8)
    for row, change in zip(sets, changes, strict=True):
        present = ~np.isnan(change)
        if present.any():
            row[present] = extreme_genes(change[None, present], fraction)[0]
    return sets
