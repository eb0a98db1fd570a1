"""Locally weighted polynomial regression (Cleveland 1979)."""

import numpy as np

from timescore_core.arrays import Floats


def local_regression(x: Floats, y: Floats, weights: Floats, at: Floats, span: float, degree: int) -> Floats:
    """The fit at each of `at`, from the nearest `span` of the points under tricube weights."""
    neighbours = min(max(int(span * len(x) + 1e-7), degree + 2), len(x))
    fitted = np.empty(len(at))
    for i, centre in enumerate(at):
        distance = np.abs(x - centre)
        reach = max(np.partition(distance, neighbours - 1)[neighbours - 1], 1e-12)
        roots = np.sqrt(weights * np.clip(1 - (distance / reach) ** 3, 0, None) ** 3)
        powers = np.vander((x - centre) / reach, degree + 1, increasing=True)
        fitted[i] = (
            np.linalg.lstsq(powers * roots[:, None], y * roots)[0][0] if roots.any() else y[distance.argmin()]
        )
    return fitted


def lowess(x: Floats, y: Floats, span: float) -> Floats:
    """Local lines, refitted three times with large residuals weighted down."""
    fitted = local_regression(x, y, np.ones(len(x)), x, span, 1)
    for _ in range(3):
        residuals = np.abs(y - fitted)
        scale = 6 * np.median(residuals)
        if scale <= 1e-7 * max(residuals.mean(), 1.0):
            break
        fitted = local_regression(x, y, np.clip(1 - (residuals / scale) ** 2, 0, None) ** 2, x, span, 1)
    return fitted
