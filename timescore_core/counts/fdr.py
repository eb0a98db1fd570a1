"""False discovery rates."""

import numpy as np

from timescore_core.arrays import Floats


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """Adjusted p-values (Benjamini and Hochberg 1995). A NaN stays NaN and does not count as a test."""
    from scipy.stats import false_discovery_control  # a third of a second, spent only where needed

    tested = ~np.isnan(pvalues)
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[tested] = false_discovery_control(pvalues[tested])
    return adjusted
