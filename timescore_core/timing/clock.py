"""One method, fitted to one set of genes: from normalised values to a time and its interval."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from timescore_core.arrays import Floats, Mask
from timescore_core.timing.cross_fitting import Landings, Scatter, cross_fit
from timescore_core.timing.options import Method
from timescore_core.timing.projection import Projection
from timescore_core.timing.spaces import GeneScaling, noise_scaling, plain_scaling, timepoint_axes
from timescore_core.timing.trajectory import Trajectory, components_needed

LEVEL = 0.9
MIN_CALIBRATION = 9  # held-out samples: the fewest that can bound a 90% interval


@dataclass(frozen=True, eq=False)
class Readings:
    """One value a sample. The bounds are NaN when the clock has no intervals."""

    nearest_time: Floats
    squared_distance: Floats
    misfit: Floats
    lower: Floats
    upper: Floats
    ambiguous: Mask


@dataclass(frozen=True, eq=False)
class Clock:
    times: Floats
    scaling: GeneScaling
    means: Floats  # scaled; genes x timepoints
    loadings: Floats  # genes x axes
    scatter: Scatter
    usual_distance: float  # of a held-out sample from the trajectory, over all genes; NaN if unknown
    excess: float  # an interval holds the times whose squared distance is within this of the least

    def read(self, values: Floats) -> Readings:
        scaled = self.scaling(values).T
        misfits = Projection.of(scaled, self.means.T, self.times).squared_distance / self.usual_distance
        widening = np.fmax(misfits, 1)
        projection = self.scatter.project(scaled @ self.loadings, widening, self.times)
        distances = projection.squared_distance * widening
        return Readings(projection.nearest_time, distances, misfits, *projection.within(self.excess))


def fit_clock(trajectory: Trajectory, method: Method, variance: float) -> Clock:
    """With no replicates there is no noise to whiten by, and both methods are the polyline."""
    whiten = method == "whitened" and trajectory.residual_df > 0
    scaling = noise_scaling(trajectory) if whiten else plain_scaling(trajectory)
    timepoints = len(trajectory.times)
    columns = np.hstack([scaling(trajectory.means), scaling.differences(trajectory.residuals)])

    # All that follows stays in the span of these columns, so coordinates within it replace the genes.
    gram = columns.T @ columns
    compact = np.linalg.cholesky(gram + 1e-11 * gram.trace() * np.eye(len(gram))).T
    means, residuals = compact[:, :timepoints], compact[:, timepoints:]
    means = means - means.mean(axis=1, keepdims=True)
    axes = timepoint_axes(means, residuals if whiten else None)
    kept = slice(None if whiten else components_needed(axes.variances / axes.variances.sum(), variance))
    centroids, loadings = axes.centroids[:, kept], columns @ np.linalg.solve(compact, axes.loadings[:, kept])

    landings = cross_fit(trajectory, means, residuals, whiten)
    usual = float(np.median(landings.distances)) if len(landings.distances) else np.nan
    scatter = Scatter.of(landings, centroids) if whiten else Scatter.even(centroids)
    excess = _conformal_excess(landings, centroids, trajectory.times, usual, whiten)
    return Clock(trajectory.times, scaling, columns[:, :timepoints], loadings, scatter, usual, excess)


def _conformal_excess(
    landings: Landings, centroids: Floats, times: Floats, usual: float, whiten: bool
) -> float:
    """The excess at which nine in ten held-out samples' intervals reach their recorded time."""
    if len(landings.folds) < MIN_CALIBRATION:
        return np.nan
    excesses = []
    for fold in np.unique(landings.folds):
        held, others = landings.take(landings.folds == fold), landings.take(landings.folds != fold)
        scatter = Scatter.of(others, centroids) if whiten else Scatter.even(centroids)
        projection = scatter.project(held.shares @ centroids, held.distances / usual, times)
        excesses.append(projection.excess_to_reach(held.timepoints))
    ordered = np.sort(np.concatenate(excesses))
    return max(float(ordered[ceil(LEVEL * (len(ordered) + 1) - 1e-9) - 1]), 1e-9)
