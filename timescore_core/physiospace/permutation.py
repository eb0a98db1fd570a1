"""Permutation of sample labels (Lenz et al. 2013, "Statistical validation")."""

from collections.abc import Callable

import numpy as np

from timescore_core.arrays import Floats, Mask
from timescore_core.physiospace.gene_sets import Sets, extreme_genes
from timescore_core.physiospace.tally import LANES
from timescore_core.threads import blocks, in_threads


def mean_difference(in_group: Mask) -> Floats:
    """Weights on the samples (the last axis) that give the group's mean minus the mean of the rest."""
    inside = in_group.sum(axis=-1, keepdims=True)
    weights: Floats = np.where(in_group, 1 / inside, -1 / (in_group.shape[-1] - inside))
    return weights


def permutation_pvalues(
    values: Floats, labellings: Mask, fraction: float, statistic: Callable[[Sets], Floats]
) -> Floats:
    """(1 + the other labellings whose statistic is as far from 0 as the first's) / (1 + their number).

    `values` is the transformed genes x samples, and `statistic` takes gene sets to one value a signature.
    """
    # Single precision is twice as fast, and only has to put the genes in order.
    weights = mean_difference(labellings).astype(np.float32)
    samples = np.ascontiguousarray(values.T, dtype=np.float32)

    def strengths(block: slice) -> Floats:
        return np.abs(statistic(extreme_genes(weights[block] @ samples, fraction)))

    strength = np.vstack(in_threads(strengths, blocks(len(weights), LANES)))
    return np.asarray((strength >= strength[0] * (1 - 1e-9)).mean(axis=0))
