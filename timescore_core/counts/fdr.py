"""False discovery rates."""

import numpy as np

from timescore_core.arrays import Floats


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """Adjusted p-values (Benjamini and Hochberg 1995). A NaN stays NaN and does not count as a test."""
    tested = np.count_nonzero(~np.isnan(pvalues))
    order = np.argsort(pvalues)[:tested]
    scaled = pvalues[order] * tested / np.arange(1, tested + 1)
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1.0)
    return adjusted
