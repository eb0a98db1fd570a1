"""The space in which each method measures distance.

Both are linear maps from genes to the few directions in which the timepoint means differ. The polyline keeps
the leading principal components. Whitening first divides each gene by its SD between replicates, and then
shrinks the directions in which replicates differ together, which are mostly cell line and batch.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from timescore_core.arrays import Floats
from timescore_core.timing.reference.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class GeneScaling:
    centre: Floats
    weights: Floats
    nuisance: Floats  # genes x directions, orthonormal: what errors of normalisation look like

    def __call__(self, values: Floats) -> Floats:
        return self.differences(values - self.centre[:, None])

    def differences(self, differences: Floats | NDArray[np.float32]) -> Floats:
        scaled = differences * self.weights[:, None]
        scaled -= self.nuisance @ (self.nuisance.T @ scaled)
        return scaled


def plain_scaling(trajectory: Trajectory) -> GeneScaling:
    genes = len(trajectory.means)
    return GeneScaling(trajectory.means.mean(axis=1), np.ones(genes), np.empty((genes, 0)))


def noise_scaling(trajectory: Trajectory, floor_df: float) -> GeneScaling:
    """Weights of 1 / SD. The floor grows as replicates get few, until all genes weigh the same."""
    centre = trajectory.means.mean(axis=1)
    floor = max(float(np.median(trajectory.variances)), 1e-12) * (1 + floor_df / trajectory.residual_df)
    weights = np.sqrt(floor / (trajectory.variances + floor))
    # A wrong size factor shifts all genes alike; another depth or platform tilts low genes against high.
    nuisance = np.linalg.qr(np.column_stack([weights, weights * centre]))[0]
    return GeneScaling(centre, weights, nuisance)


@dataclass(frozen=True, eq=False)
class Axes:
    """Orthonormal axes, under the metric, of the space that the timepoint means span."""

    loadings: Floats  # dimensions x axes
    centroids: Floats  # timepoints x axes
    variances: Floats  # of the centroids along each axis, largest first


def timepoint_axes(means: Floats, residuals: Floats | None, ridge: float) -> Axes:
    """From centred means (dimensions x timepoints), under the metric (RR' + ridge I)^-1 of residuals R."""
    whitened = means
    if residuals is not None and np.any(residuals):
        gram = residuals.T @ residuals
        gram[np.diag_indices_from(gram)] += ridge * gram.diagonal().mean()
        whitened = means - residuals @ np.linalg.solve(gram, residuals.T @ means)
    variances, vectors = np.linalg.eigh(means.T @ whitened)
    keep = np.flatnonzero(variances > 1e-8 * variances[-1])[::-1]
    roots = np.sqrt(variances[keep])
    return Axes(whitened @ vectors[:, keep] / roots, vectors[:, keep] * roots, variances[keep])
