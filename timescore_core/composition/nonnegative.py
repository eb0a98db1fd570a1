"""Non-negative least squares by block pivoting (Kim and Park 2011, SIAM J. Sci. Comput. 33: 3261).

SciPy's takes longer to import than a batch takes to fit, and cannot start from the last step's answer.
"""

import numpy as np

from timescore_core.numerics.arrays import Floats, Mask, Singles

_RIDGE = 1e-4  # of each row's own curvature, since two may be all but the same
_AT_ONCE = 30


def nonnegative_fit(rows: Singles, precision: Singles, pull: Floats, start: Mask) -> Floats:
    """`nonnegative_minimum` of the rows' weighted products. Most stay at 0, so they join a few at a time."""
    roots = np.sqrt(precision)
    if len(rows) <= _AT_ONCE:
        part = rows * roots
        return nonnegative_minimum(_ridged(part @ part.T), pull, start)
    lengths, gains = rows @ roots + 1e-9, np.where(start, np.inf, pull)
    x, joined = np.zeros(len(rows)), np.empty(0, np.intp)
    part, products = np.empty_like(rows), np.empty((len(rows), len(rows)), np.float32)  # in order of joining
    while (gains > 0).any():
        best = (-gains / lengths).argsort()[: _AT_ONCE + np.count_nonzero(gains == np.inf)]
        new, old = best[gains[best] > 0], len(joined)
        joined, end = np.append(joined, new), old + len(new)
        np.multiply(rows[new], roots, out=part[old:end])
        products[:end, old:end] = part[:end] @ part[old:end].T
        products[old:end, :old] = products[:old, old:end].T
        guess = (x > 0 if x.any() else start)[joined]
        x[joined] = nonnegative_minimum(_ridged(products[:end, :end]), pull[joined], guess)
        gains = pull - rows @ (x[joined].astype(np.float32) @ part[:end] * roots)
        gains[joined] = 0
    return x


def _ridged(products: Singles) -> Floats:
    curvature = products.astype(np.float64)
    curvature.flat[:: len(curvature) + 1] = curvature.diagonal() * (1 + _RIDGE) + 1e-9
    return curvature


def nonnegative_minimum(curvature: Floats, pull: Floats, start: Mask) -> Floats:
    """The x >= 0 that minimises x'Cx / 2 - p'x, for positive definite C. `start` guesses where x > 0."""
    free, fewest, tries = start.copy(), len(pull) + 1, 3
    tolerance = 1e-9 * np.abs(pull).max(initial=0)
    for _ in range(20 * len(pull) + 1):
        x, (at,) = np.zeros(len(pull)), free.nonzero()
        x[at] = np.linalg.solve(curvature.take(at, 0).take(at, 1), pull[at])
        (wrong,) = np.where(free, x < 0, pull - curvature @ x > tolerance).nonzero()
        if not len(wrong):
            break
        fewest, tries = (len(wrong), 3) if len(wrong) < fewest else (fewest, tries - 1)
        free[wrong if tries >= 0 else wrong[-1]] ^= True  # one at a time cannot cycle
    return np.maximum(x, 0)
