"""What units and libraries do to a sample's values: the base of its logs, its depth and its length bias."""

from collections.abc import Sequence

import numpy as np

from timescore_core.numerics.arrays import Floats, medians

LOG2_OF_BASES = np.log2([2, np.e, 10])
UPPER_HALF = (0.5, 0.98)  # quantiles, which pseudo-counts and background spare
USUAL_SPREAD = 4.5  # log2 units between them


def log_spread(logs: Floats, between: Sequence[float] = UPPER_HALF) -> float:
    return max(float(np.ptp(np.quantile(logs[~np.isnan(logs)], between))), 1e-9)


def change_of_base(spread: float, wanted: float = USUAL_SPREAD, factors: Floats = LOG2_OF_BASES) -> float:
    """The factor that comes nearest to giving logs of that spread the wanted one."""
    return float(factors[np.abs(np.log(factors * spread / wanted)).argmin()])


def unlogged(logs: Floats, to_log2: float) -> Floats:
    """Of one sample, or of genes x samples. The lowest value is a pseudo-count, or an array's background."""
    amounts = np.exp2(logs * to_log2)
    return np.asarray(amounts - np.fmin.reduce(amounts, axis=0))


def depth_and_length_bias(lengths: Floats, ratios: Floats, reweighings: int) -> tuple[float, float]:
    """Intercept and slope of a sample's log ratios to a model's levels, on log length.

    Each reweighing gives the genes Cauchy weights; with none, it is least squares.
    """
    shift, slope = medians(ratios).item() if reweighings else 0.0, 0.0
    terms = np.array([np.ones(len(ratios)), lengths, ratios])
    for _ in range(reweighings or 1):
        weights = 0.25 / (0.25 + (np.array([shift, slope, -1]) @ terms) ** 2) if reweighings else terms[0]
        (total, length, ratio), (_, square, product) = (
            (terms @ weights).tolist(),
            (terms @ (weights * lengths)).tolist(),
        )
        slope = (product - length * ratio / total) / (square - length**2 / total + 1)
        shift = (ratio - slope * length) / total
    return shift, slope
