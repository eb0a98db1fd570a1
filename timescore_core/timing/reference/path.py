"""A smooth path and its metric, as stored: from normalised values to a time and its interval.

A sample is x = centre + axes z + directions a + e. Its place z on the path's axes is found by generalised
least squares, which discounts the directions in which lines and labs differ. Genes it lacks leave the sums.
"""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from timescore_core.earlier_releases.nearest_point import NearestPoint
from timescore_core.files.storage import part_of, prefixed
from timescore_core.numerics.arrays import Arrays, Floats, Mask
from timescore_core.timing.reference.clock import Readings, genes_for_intervals
from timescore_core.timing.reference.projection import Projection
from timescore_core.timing.reference.settings import IntervalSettings
from timescore_core.timing.reference.uncertainty import ErrorModel, Placed

_NUMBERS = ("free", "usual_distance", "of_one_lab")


@dataclass(frozen=True, eq=False)
class SmoothPath:
    times: Floats  # a fine grid
    timepoints: Floats
    labs: Floats  # at each time of the grid: as in `Placed`
    centre: Floats  # of each temporal gene
    weights: Floats  # 1 / its SD
    columns: NDArray[np.float32]  # weighted genes x (axes, free directions, directions of unit variance)
    gram: Floats  # of the columns
    free: int  # directions that are discounted wholly: what errors of normalisation look like
    points: Floats  # grid x axes: the path
    landings: Floats  # grid x axes: where new samples land
    scatter: Floats  # axes x axes: their covariance about those places
    usual_distance: float | None  # squared, a gene: of a held-out sample from the path
    of_one_lab: bool  # so that a sample which fits as its own do has that lab's pace
    error: ErrorModel | NearestPoint | None  # None when too little could be held out

    def read(self, values: Floats, limits: IntervalSettings) -> Readings:
        """From temporal genes x samples, with NaN for what is missing."""
        scaled = (values.T - self.centre) * self.weights
        measured = np.isfinite(scaled)
        scaled[~measured] = 0
        products, to_grid = scaled @ self._columns, np.empty((len(scaled), len(self.times)))
        lengths, (misfits, unlike) = np.empty((len(scaled), len(self.times) - 1)), np.empty((2, len(scaled)))
        for alike in same_genes(measured):
            has = measured[alike[0]]
            gram = self._gram_over(has)
            misfits[alike] = unlike[alike] = self._misfits(gram, products[alike], scaled[alike], has)
            part = self._project(gram, products[alike], np.fmax(misfits[alike], 1))
            to_grid[alike], lengths[alike] = part.to_vertices, part.lengths
            if self.of_one_lab and isinstance(self.error, ErrorModel):
                # Another lab's ways show in abundant genes too, and a shallow library's noise does not.
                has = has & (self.centre >= np.quantile(self.centre[has], self.error.abundant))
                some = scaled[alike][:, has]
                theirs = self._misfits(self._gram_over(has), some @ self._columns[has], some, has)
                unlike[alike] = np.minimum(misfits[alike], theirs)
        projection = Projection(self.times, to_grid, lengths)
        times, distances = projection.nearest_time, projection.squared_distance * np.fmax(misfits, 1)
        none, ends = np.full(len(times), np.nan), (times <= self.times[0], times >= self.times[-1])
        if self.error is None:
            return Readings(times, distances, misfits, none, none, np.zeros(len(times), bool), *ends)
        found = self.error.dates(
            Placed(projection, self.timepoints, self.labs), unlike, self.of_one_lab, limits
        )
        enough = measured.sum(axis=1) >= genes_for_intervals(self.timepoints, limits)
        lower, upper = np.where(enough, [found.lower, found.upper], np.nan)
        at_ends = np.where(enough, [found.at_start, found.at_end], ends)
        return Readings(found.times, distances, misfits, lower, upper, found.ambiguous & enough, *at_ends)

    @cached_property
    def _columns(self) -> Floats:
        return self.columns.astype(np.float64)

    def _gram_over(self, has: Mask) -> Floats:
        """Over the fewer of the measured and the missing genes."""
        most = 2 * np.count_nonzero(has) > len(has)
        rows = self._columns[~has if most else has]
        return self.gram - rows.T @ rows if most else rows.T @ rows

    def _misfits(self, gram: Floats, products: Floats, scaled: Floats, has: Mask) -> Floats:
        """The squared distance from the path, with only the free directions taken out, over the usual."""
        axes, free = slice(len(self.scatter)), slice(len(self.scatter), len(self.scatter) + self.free)
        inverse = np.linalg.inv(gram[free, free] + 1e-9 * np.eye(self.free))
        shared = inverse @ gram[free, axes]
        squares = np.einsum("sg,sg->s", scaled, scaled)
        squares -= np.einsum("sf,sf->s", products[:, free] @ inverse, products[:, free])
        along = (products[:, axes] - products[:, free] @ shared) @ self.points.T
        own = np.einsum("ta,ta->t", self.points @ (gram[axes, axes] - gram[axes, free] @ shared), self.points)
        least = np.maximum(squares + (own - 2 * along).min(axis=1), 0)
        return np.asarray(least / has.sum() / (self.usual_distance or np.nan))

    def _project(self, gram: Floats, products: Floats, misfits: Floats) -> Projection:
        """Missing genes and a bad fit add noise of an unknown kind to the scatter that was measured."""
        count = len(self.scatter)
        prior = np.r_[np.full(self.free, 1e-9), np.ones(len(gram) - count - self.free)]
        nuisance = gram[count:, count:].copy()
        nuisance[np.diag_indices(len(prior))] += prior
        shared = np.linalg.solve(nuisance, gram[count:, :count])
        information = gram[:count, :count] - gram[:count, count:] @ shared  # the identity, with every gene
        strengths, turn = np.linalg.eigh(information)
        roots = np.sqrt(np.maximum(strengths, 1e-9))
        unit = self.scatter.trace() / count
        excess, spin = np.linalg.eigh(
            (turn * roots).T @ (self.scatter - unit * np.eye(count)) @ (turn * roots)
        )
        places = (products[:, :count] - products[:, count:] @ shared) @ (turn / roots) @ spin
        variances = np.maximum(excess + unit * misfits[:, None], 1e-9 * unit)
        return Projection.of(places, self.landings @ (turn * roots) @ spin, self.times, 1 / variances)

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Its fields for JSON, and its arrays."""
        described = {name: getattr(self, name) for name in _NUMBERS} | {
            "error": self.error and asdict(self.error)
        }
        names = [field.name for field in fields(self) if field.name not in described]
        return described, prefixed("path_", {name: getattr(self, name) for name in names})

    @classmethod
    def from_stored(cls, described: dict[str, Any], arrays: Arrays) -> Self:
        if error := described["error"]:
            error = NearestPoint(**error) if "tolerance" in error else ErrorModel(**error)
        return cls(**part_of("path_", arrays), **{name: described[name] for name in _NUMBERS}, error=error)


def same_genes(measured: Mask) -> list[list[int]]:
    """The samples of samples x genes, grouped by which genes they have."""
    samples: dict[bytes, list[int]] = {}
    for sample, pattern in enumerate(np.packbits(measured, axis=1)):
        samples.setdefault(pattern.tobytes(), []).append(sample)
    return list(samples.values())
