"""Non-negative least squares by block pivoting (Kim and Park 2011, SIAM J. Sci. Comput. 33: 3261).

SciPy's takes longer to import than a batch takes to fit, and cannot start from the last step's answer.
"""

import numpy as np

from timescore_core.numerics.arrays import Floats, Mask, Singles

_RIDGE = 1e-4  # of each row's own curvature, since two may be all but the same
_AT_ONCE = 20


def nonnegative_fit(rows: Singles, pull: Floats, start: Mask) -> Floats:
    """`nonnegative_minimum` of the rows' products. Most stay at 0, so they join a few at a time."""
    if len(rows) <= _AT_ONCE:
        return nonnegative_minimum(_curvature(rows), pull, start)
    x, sizes = np.zeros(len(rows)), np.vecdot(rows, rows).astype(np.float64)
    joined, gains = start.copy(), np.where(start, np.inf, pull)
    while (gains > 0).any():
        best = np.argsort(-gains / np.sqrt(sizes + 1e-9))[:_AT_ONCE]
        joined[best[gains[best] > 0]] = True
        part = rows[joined]
        x[joined] = nonnegative_minimum(
            _curvature(part), pull[joined], ((x > 0) if x.any() else start)[joined]
        )
        gains = np.where(joined, 0, pull - rows @ (x[joined].astype(np.float32) @ part))
    return x


def _curvature(rows: Singles) -> Floats:
    products = (rows @ rows.T).astype(np.float64)
    products.flat[:: len(rows) + 1] = products.diagonal() * (1 + _RIDGE) + 1e-9
    return products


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
