"""Trimmed mean of M-values (Robinson and Oshlack 2010, Genome Biology 11: R25)."""

import numpy as np

from timescore_core.arrays import Floats, Mask
from timescore_core.threads import in_threads

RATIO_TRIM = 0.3
ABUNDANCE_TRIM = 0.05


def tmm_factors(counts: Floats) -> Floats:
    """One factor a sample, with geometric mean 1. `counts` is genes x samples; every sample needs reads.

    The factor is 2 to the precision-weighted mean log ratio against a typical sample, over the genes left
    after trimming the extreme ratios and abundances.
    """
    counts = np.ascontiguousarray(counts[counts.any(axis=1)].T)  # samples x genes
    totals = counts.sum(axis=1)
    upper_quartiles = np.array([np.quantile(sample, 0.75) for sample in counts]) / totals
    if np.median(upper_quartiles) > 0:
        typical = np.argmin(np.abs(upper_quartiles - upper_quartiles.mean()))
    else:
        typical = np.argmax([np.sqrt(sample).sum() for sample in counts])
    log_factors = np.array(in_threads(lambda sample: _log_factor(sample, counts[typical]), counts))
    return np.exp2(log_factors - log_factors.mean())


def tmm_cpm(counts: Floats) -> Floats:
    """Counts per million of each sample's TMM-scaled library size."""
    cpm: Floats = counts / (counts.sum(axis=0) * tmm_factors(counts) / 1e6)
    return cpm


def _log_factor(sample: Floats, typical: Floats) -> float:
    total, typical_total = sample.sum(), typical.sum()
    both = (sample > 0) & (typical > 0)
    sample, typical = sample[both], typical[both]
    share, typical_share = sample / total, typical / typical_total
    ratio = np.log2(share / typical_share)
    if not np.any(np.abs(ratio) >= 1e-6):
        return 0.0
    keep = _middle(ratio, RATIO_TRIM) & _middle(np.log2(share) + np.log2(typical_share), ABUNDANCE_TRIM)
    variance = (1 - share[keep]) / sample[keep] + (1 - typical_share[keep]) / typical[keep]
    return float(np.average(ratio[keep], weights=1 / variance)) if keep.any() else 0.0


def _middle(values: Floats, trim: float) -> Mask:
    """The values whose rank, averaged over ties, lies outside the lowest and highest `trim` of them."""
    cut = int(len(values) * trim)
    ordered = np.sort(values)
    low, high = ordered[cut], ordered[-1 - cut]

    def survives(edge: float) -> bool:
        rank = (np.searchsorted(ordered, edge, "left") + np.searchsorted(ordered, edge, "right") + 1) / 2
        return bool(cut + 1 <= rank <= len(values) - cut)

    above = values >= low if survives(low) else values > low
    below = values <= high if survives(high) else values < high
    return np.asarray(above & below)
