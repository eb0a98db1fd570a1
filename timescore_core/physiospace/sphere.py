"""The spherical transformation (Lenz et al. 2013, "Spherical transformation")."""

import numpy as np

from timescore_core.arrays import Floats
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.options import Transform
from timescore_core.physiospace.scale import ROUNDING_ERROR


def transformed(values: Floats, transform: Transform, threshold: float) -> Floats:
    """The centred genes x samples of one contrast, with no direction of variation left to dominate.

    With D = U S V' the gene-wise standardised values, `standardized` is the paper's U min(S, t) V', here
    computed as D V min(1, t / S) V'. `spherical` multiplies each gene back by its SD, so that tiny but
    steady changes do not outrank large ones. No label takes part, so labels can be permuted afterwards.
    """
    samples = values.shape[1]
    centred: Floats = values - values.mean(axis=1, keepdims=True)
    centred[np.abs(centred).max(axis=1) < ROUNDING_ERROR] = 0
    if transform == "none":
        return centred
    if transform == "standardized" and samples < 3:
        raise TimescoreError(
            "With one sample on each side, standardising makes every gene's change the same size. "
            "Use --transform spherical."
        )
    sd = np.sqrt((centred**2).sum(axis=1, keepdims=True) / (samples - 1))
    standard = centred / np.where(sd > 0, sd, 1)
    squares, directions = np.linalg.eigh(standard.T @ standard)
    shrink = threshold / np.sqrt(np.maximum(squares, threshold**2))
    shrink[squares < 1e-12 * squares[-1]] = 0  # these directions hold only rounding error
    sphering = (directions * shrink) @ directions.T
    return np.asarray((standard if transform == "standardized" else centred) @ sphering)
