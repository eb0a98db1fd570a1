"""Whether a sample holds two distant stages of the reference's own course.

RNA adds up on the linear scale, of which the reference's is nearly the log2. So a second population can
raise a gene without limit, but can lower none by more than its own share.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from timescore_core.numerics.arrays import Floats, Indices, Mask
from timescore_core.timing.reference.envelope import Envelope
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.reference.settings import MixtureSettings

_SHARES = np.array([0.04, 0.1, 0.2, 0.3, 0.4, 0.5])  # of the lesser stage


@dataclass(frozen=True, eq=False)
class Mixture:
    reason: str
    main: Floats  # the main population's normalised values, with NaN where they cannot be told


@dataclass(frozen=True, eq=False)
class Blends:
    """Every pair of the reference's stages, mixed in several shares, over the genes that change most."""

    reference: Reference
    limits: MixtureSettings
    genes: Indices
    weights: Floats
    values: Floats  # blends x genes
    majors: Indices  # timepoints
    minors: Indices
    shares: Floats
    counts_as_pure: Mask
    counts_as_mixed: Mask  # between the two lie blends too slight to call

    @classmethod
    @lru_cache(maxsize=1)  # each part of an archive asks
    def of(cls, reference: Reference, envelope: Envelope, limits: MixtureSettings) -> Self:
        widest = np.argsort(-np.ptp(reference.trajectory.means, axis=1), kind="stable")[: limits.markers]
        genes, stages = reference.temporal[widest], envelope.timepoints
        variances = reference.trajectory.variances[widest]
        weights = 1 / (variances + np.median(variances) + 1e-6)
        logs = reference.means[np.ix_(genes, stages)].T
        apart = (logs[:, None] - logs) ** 2 @ weights
        majors, minors, shares = (
            part.ravel() for part in np.meshgrid(np.arange(len(stages)), np.arange(len(stages)), _SHARES)
        )
        distant = (apart[majors, minors] >= limits.distant * apart.max()) & (np.abs(majors - minors) > 1)
        # A pure culture whose genes switch at another pace lies between two stages too, on the log scale.
        kept = np.r_[np.flatnonzero(distant), np.flatnonzero(distant | (np.abs(majors - minors) <= 1))]
        is_sum = np.arange(len(kept)) < distant.sum()
        majors, minors, shares = majors[kept], minors[kept], shares[kept]
        stage, share = np.eye(len(stages)), shares[:, None]
        parts = (1 - share) * stage[majors] + share * stage[minors]  # blends x stages
        values = parts @ logs
        np.log2(parts[is_sum] @ np.exp2(logs), out=values[: distant.sum()])
        pure, mixed = ~is_sum | (shares == _SHARES[0]), is_sum & (shares >= limits.min_share)
        return cls(
            reference, limits, genes, weights, values, stages[majors], stages[minors], shares, pure, mixed
        )

    def two_stages(self, values: Floats) -> list[Mixture | None]:
        """For samples x genes: where a blend of distant stages fits clearly better than any purer one."""
        marked = values[:, self.genes]
        weights, marked = np.isfinite(marked) * self.weights, np.nan_to_num(marked)
        shifts = (weights * marked).sum(axis=1, keepdims=True) - weights @ self.values.T
        distances = (
            (weights * marked**2).sum(axis=1, keepdims=True)
            - 2 * (weights * marked) @ self.values.T
            + weights @ (self.values**2).T
            - shifts**2 / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
        )
        pure = distances[:, self.counts_as_pure].min(axis=1)
        return [
            self._without_minor(sample, best) if self.counts_as_mixed[best] and least < limit else None
            for sample, best, least, limit in zip(
                values,
                distances.argmin(axis=1),
                distances.min(axis=1),
                pure * self.limits.max_misfit,
                strict=True,
            )
        ]

    def _without_minor(self, sample: Floats, blend: int) -> Mixture:
        reference, share = self.reference, self.shares[blend]
        major, minor = (reference.means[:, stage[blend]] for stage in (self.majors, self.minors))
        other = f"{reference.times[self.minors[blend]]:g} {reference.time_unit}"
        reason = f"about {share:.0%} of its RNA is from a distant stage, near {other}"
        return Mixture(reason, sample - np.log2(1 - share + share * np.exp2(minor - major)))
