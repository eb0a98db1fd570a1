"""The dosage of each chromosome arm in one culture, with no control beside it.

A culture's logs are fitted by ridge regression on normal profiles of all types, which takes out its cell type
and its kit. Only differences within arms steer the fit, so a gain stays in the residuals. Those are averaged
in windows, and the windows by arm with Huber's weights, so a cluster of genes that switches counts as one odd
window. All variances come from predicting each lab's profiles by the other labs'.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from timescore_core.numerics.arrays import Arrays, Floats, Indices, Mask, Singles, medians

ARMS = tuple(f"{chromosome}{side}" for chromosome in (*range(1, 23), "X") for side in "pq")
MIN_LABS, MIN_GENES, MIN_ARM_GENES = 5, 2000, 20
EXPRESSED, FLOOR = 8, 3  # per million: a gene's median in the profiles, and what is added before logs
WINDOW = 2  # megabases
RIDGE = 0.1
LEAST_VARIANCE = 0.01  # of a gene's log
GENE_CLIP, WINDOW_CLIP = 2.5, 1.5  # SDs
# Stem cells gain these most often (International Stem Cell Initiative 2011, Nat. Biotechnol. 29: 1132).
COMMON = ("1q", "12p", "12q", "17q", "20q")
SURE, SURE_IF_COMMON = 5.0, 3.5  # SDs
DENSITY_SLOPE = 0.1  # prior SD of the slope of a culture's arms on their density of genes
DENSITY_BEND = 0.04  # SD of its curvature, which is not fitted, since only chromosome 19 would decide it
_ABSENT = 1e-9  # the weight of a gene that a table lacks
_MAD = 1.4826
_ARRAYS = ("taught", "mean", "basis", "variance", "clustering", "excess")


class Windows(NamedTuple):
    """Samples x windows."""

    logs: Floats  # above what normal cells would have
    weights: Floats


class Dosage(NamedTuple):
    """Samples x arms. NaN for an arm with too few genes."""

    logs: Floats  # 0 is the median arm, and one more copy in all cells is log(3 / 2)
    errors: Floats

    @property
    def scatter(self) -> Floats:
        """Each arm's SD between the samples, which a gain in a few of them does not widen."""
        return np.asarray(_MAD * np.median(np.abs(self.logs - np.median(self.logs, axis=0)), axis=0))


@dataclass(frozen=True, eq=False)
class Layout:
    """Genes in the order of the genome."""

    rows: Indices  # among the compendium's
    arms: tuple[str, ...]
    gene_arms: Indices
    arm_starts: Indices  # each arm's first gene
    window_starts: Indices

    @classmethod
    def of(cls, positions: pl.DataFrame, is_used: Mask) -> Self:
        place = pl.col("arm").replace_strict(ARMS, range(len(ARMS)), default=None, return_dtype=pl.Int64)
        genes = positions.with_row_index().with_columns(place=place).filter(is_used).drop_nulls("place")
        genes = genes.filter(pl.len().over("arm") >= MIN_ARM_GENES).sort("place", "megabase", "index")
        places, starts, arms = np.unique(genes["place"], return_index=True, return_inverse=True)
        windows = np.unique(1000 * arms + genes["megabase"].to_numpy() // WINDOW, return_index=True)[1]
        rows = genes["index"].to_numpy().astype(np.intp)
        return cls(rows, tuple(ARMS[place] for place in places), arms, starts, windows)

    @property
    def window_arms(self) -> Indices:
        return self.gene_arms[self.window_starts]

    @cached_property
    def density(self) -> Floats:
        """Each arm's log genes a window, as its mean gene sees it, about the median arm's."""
        sizes = np.diff(self.window_starts, append=len(self.rows))
        logs = np.bincount(self.window_arms, sizes * np.log(sizes)) / np.bincount(self.gene_arms)
        return np.asarray(logs - medians(logs))

    def arm_means(self, values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        """For each gene, that of its arm."""
        parts = zip(*(np.split(one, self.arm_starts[1:], axis=-1) for one in (values, weights)), strict=True)
        means = np.stack([np.vecdot(*part) for part in parts], axis=-1) / _sums(weights, self.arm_starts)
        return np.repeat(means, np.bincount(self.gene_arms), axis=-1)

    def by_arm(self, windows: Windows) -> Dosage:
        """The errors are by the scatter of each sample's own windows."""
        arms, roots = self.window_arms, np.sqrt(windows.weights)
        starts, is_read = np.unique(arms, return_index=True)[1], np.atleast_2d(windows.weights)[0] > 1e-3
        totals = _sums(windows.weights, starts)
        logs = _sums(windows.logs * windows.weights, starts) / totals
        for _ in range(3):
            z = (windows.logs - logs[:, arms]) * roots
            scale = np.maximum(_MAD * medians(np.abs(z.compress(is_read, axis=1))), 1e-3)
            logs = logs + _sums(z.clip(-WINDOW_CLIP * scale, WINDOW_CLIP * scale) * roots, starts) / totals
        has = _sums(is_read.astype(int), starts) >= 3
        logs = np.where(has, logs - medians(logs[:, has]), np.nan)
        return Dosage(logs, np.where(has, scale / np.sqrt(totals), np.nan))

    def without_bias(self, found: Dosage) -> Dosage:
        """Gene-rich arms are rich in GC, which kits treat unevenly: that slope is fitted with Cauchy weights.

        A sample whose arms still scatter more than their errors say gets wider ones.
        """
        has = np.isfinite(found.logs[0])
        own, density, slope = found.logs[:, has], self.density[has], np.zeros((len(found.logs), 1))
        for _ in range(4):
            weights = 1 / (found.errors[:, has] ** 2 + (own - slope * density) ** 2 / 4)
            slope = ((weights * own) @ density / (weights @ density**2 + DENSITY_SLOPE**-2))[:, None]
        logs = found.logs - slope * self.density
        logs -= medians(logs[:, has])
        scatter = _MAD * medians(np.abs(logs / found.errors)[:, has])
        return Dosage(
            logs, np.hypot(found.errors * np.sqrt(0.25 + 0.75 * scatter**2), DENSITY_BEND * self.density**2)
        )


@dataclass(frozen=True, eq=False)
class Normal:
    """What cells with two of each chromosome may look like."""

    taught: Mask  # which of the compendium's profiles it was fitted on
    layout: Layout
    mean: Floats  # each gene's log
    basis: Singles  # profiles x genes, about the mean
    variance: Floats  # of each gene's residual
    clustering: Floats  # how many times more each window varies than its genes would if independent
    excess: Floats  # and each arm's SD, than its windows'
    _solved: dict[bytes, "_Ridge"] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, amounts: Singles, labs: Sequence[str], positions: pl.DataFrame, taught: Mask) -> Self | None:
        """From profiles x genes. Public lines have gains too: two rounds find and remove them."""
        amounts, labs = amounts[taught], list(compress(labs, taught))
        if len(set(labs)) < MIN_LABS:
            return None
        layout = Layout.of(positions, 2 * (amounts > EXPRESSED).sum(axis=0) > len(amounts))
        if len(layout.rows) < MIN_GENES:
            return None
        logs, starts = np.log(amounts[:, layout.rows] + np.float32(FLOOR)), layout.window_starts
        variance, is_autosome = logs.var(axis=0) + LEAST_VARIANCE, ["X" not in arm for arm in layout.arms]
        for _ in range(2):
            residuals = _left_out(logs - logs.mean(axis=0), labs, 1 / variance, layout)
            variance = (residuals**2).mean(axis=0) + LEAST_VARIANCE
            reach, weights = GENE_CLIP * np.sqrt(variance), _sums(1 / variance, starts)
            means = _sums(residuals.clip(-reach, reach) / variance, starts) / weights
            within = means - layout.by_arm(Windows(means, weights)).logs[:, layout.window_arms]
            clustering = np.maximum((within**2).mean(axis=0) * weights, 0.7)
            found = layout.by_arm(Windows(means, weights / clustering))
            own = found.logs - np.median(found.logs, axis=0)
            excess = _MAD * np.median(np.abs(own / found.errors), axis=0)
            excess = np.sqrt((excess**2 + np.median(excess) ** 2) / 2)
            own, errors = layout.without_bias(Dosage(own, found.errors * excess))
            sure = np.where((own > 0) & np.isin(layout.arms, COMMON), SURE_IF_COMMON, SURE)
            is_changed = (np.abs(own) > sure * errors) & is_autosome
            logs -= np.where(is_changed, own, 0).astype(np.float32)[:, layout.gene_arms]
        mean = logs.mean(axis=0)
        return cls(taught, layout, mean, logs - mean, variance, clustering, excess)

    def stored(self) -> Arrays:
        own = {name: getattr(self, name) for name in _ARRAYS}
        return own | {name: np.asarray(part) for name, part in asdict(self.layout).items()}

    @classmethod
    def from_stored(cls, arrays: Arrays) -> Self:
        layout: dict[str, Any] = {each.name: arrays[each.name] for each in fields(Layout)}
        layout["arms"] = tuple(layout["arms"].tolist())
        return cls(layout=Layout(**layout), **{name: arrays[name] for name in _ARRAYS})

    def windows(self, samples: Floats, one_read: Floats) -> Windows | None:
        """Of samples x the compendium's genes, which all lack the same ones."""
        layout, mean = self.layout, self.mean.astype(np.float32)
        logs = np.log(samples.take(layout.rows, axis=1).astype(np.float32) + FLOOR) - mean
        if np.count_nonzero(has := np.isfinite(logs[0])) < MIN_GENES:
            return None
        logs, (roots, within, inverse) = np.where(has, logs, 0), self._ridge(has)
        # One at a time, since a matrix product would round each sample's sums by its place in the batch.
        fitted = np.array(
            [(inverse @ (within @ one)).astype(np.float32) @ self.basis for one in logs * roots]
        )
        residuals, levels = logs - fitted, np.exp(fitted + mean)
        variance = self.variance.astype(np.float32) + one_read.astype(np.float32)[:, None] / levels
        weights, sd = (has + _ABSENT).astype(np.float32) / variance, np.sqrt(variance)
        usual = layout.arm_means(residuals, weights)
        z = (residuals - usual) / sd
        reach = GENE_CLIP * _MAD * medians(np.abs(z.take(np.flatnonzero(has)[::4], axis=1)))
        residuals = usual + z.clip(-reach, reach) * sd
        residuals -= np.average(residuals, axis=1, weights=weights, keepdims=True)
        response = (1 - FLOOR / levels).clip(0.05)  # of a gene's log to its dosage, given the floor
        totals = _sums(weights * response**2, layout.window_starts)
        means = _sums(weights * response * residuals, layout.window_starts) / totals
        return Windows(means.astype(np.float64), totals.astype(np.float64) / self.clustering)

    def dosage(self, windows: Windows) -> Dosage:
        logs, errors = self.layout.by_arm(windows)
        return self.layout.without_bias(Dosage(logs, errors * self.excess))

    def _ridge(self, has: Mask) -> "_Ridge":
        if not (found := self._solved.get(key := np.packbits(has).tobytes())):
            weights = ((has + _ABSENT) / self.variance / has.sum()).astype(np.float32)
            within = self.layout.arm_means(self.basis, weights)
            np.subtract(self.basis, within, out=within)
            within *= (roots := np.sqrt(weights))
            found = _Ridge(roots, within, np.linalg.inv(within @ within.T + RIDGE * np.eye(len(within))))
            self._solved.clear()  # a table's samples mostly have the same genes
            self._solved[key] = found
        return found


class _Ridge(NamedTuple):
    roots: Singles  # of the genes' weights
    within: Singles  # profiles x genes, about each arm's mean, and weighted
    inverse: Floats  # profiles x profiles


def _left_out(logs: NDArray[Any], labs: Sequence[str], weights: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """Residuals with each lab left out, in closed form (An 2007, Pattern Recognit. 40: 2154)."""
    within = (logs - layout.arm_means(logs, weights)) * np.sqrt(weights)
    intercept = 100
    inverse = np.linalg.inv(within @ within.T / logs.shape[1] + RIDGE * np.eye(len(logs)) + intercept)
    residuals = np.linalg.solve(inverse * np.equal.outer(labs, labs), inverse).astype(np.float32) @ logs
    return np.asarray(residuals - (residuals @ weights / weights.sum())[:, None])


def _sums(values: NDArray[Any], starts: Indices) -> NDArray[Any]:
    return np.add.reduceat(values, starts, axis=-1)
