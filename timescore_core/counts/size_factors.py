"""Median-of-ratios size factors (Anders and Huber 2010, Genome Biology 11: R106)."""

from dataclasses import dataclass

import numpy as np

from timescore_core.arrays import Floats
from timescore_core.threads import blocks

MIN_COMPLETE_GENES = 20  # a median over fewer is too unsteady


@dataclass(frozen=True, eq=False)
class SizeFactors:
    factors: Floats  # one a sample
    gene_means: Floats  # geometric; 0 for genes that take no part
    from_positive_counts: bool


def size_factors(counts: Floats) -> SizeFactors:
    """Each sample's median ratio to the geometric means of the genes that have no zero.

    Where too few such genes exist, zeros count as 1 in the means and are left out of the medians.
    """
    lowest = counts.min(axis=1)
    from_positive = np.count_nonzero(lowest) < min(MIN_COMPLETE_GENES, len(counts))
    used = np.flatnonzero(counts.any(axis=1) if from_positive else lowest)
    means = np.zeros(len(counts))
    for part in blocks(len(used), 1024):
        block = counts[used[part]]
        means[used[part]] = np.exp(np.log(np.where(block > 0, block, 1.0)).mean(axis=1))
    factors = np.array([_median_ratio(sample[used] / means[used]) for sample in counts.T])
    if from_positive:
        centre = np.exp(np.log(factors).mean())
        factors, means = factors / centre, means * centre
    return SizeFactors(factors, means, bool(from_positive))


def _median_ratio(ratios: Floats) -> float:
    ordered = np.sort(ratios[ratios > 0])
    return (
        float(np.sqrt(ordered[len(ordered) // 2] * ordered[(len(ordered) - 1) // 2])) if len(ordered) else 1.0
    )
