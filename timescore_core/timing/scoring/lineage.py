"""Whether a sample is of the reference's lineage, told from the reference alone.

A culture of the lineage has switched on the genes that mark its stage, in any lab. One of another lineage
lacks them, and has its own in their place, which the reference never uses.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from timescore_core.arrays import Floats, Indices, Mask
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.reference.settings import LineageSettings


@dataclass(frozen=True)
class Evidence:
    programme: float  # how far the stage's markers have risen from their lowest, from 0 to 1
    correlation: float
    excess: float  # log2: how far its most foreign genes lie above the reference's highest
    silent: float  # the part of that, up to 2, that comes of their being silent all through the reference
    genes: int

    def log_odds(self, limits: LineageSettings) -> float:
        against = limits.excess_weight * self.excess + limits.silent_weight * self.silent
        likeness = limits.likeness_weight * max(self.correlation - limits.telling_correlation, 0)
        return limits.programme_weight * self.programme + likeness - against + limits.intercept

    def reason(self) -> str:
        return (
            f"the genes that mark its nearest stage have made {self.programme:.0%} of their rise, and others "
            f"lie {2**self.excess:,.0f} times above the reference's highest"
        )


@dataclass(frozen=True, eq=False)
class Programme:
    """Of the reference's trusted genes."""

    genes: Indices
    means: Floats  # timepoints x genes
    lowest: Floats
    highest: Floats
    limits: LineageSettings

    @classmethod
    def of(cls, reference: Reference, trusted: Mask, limits: LineageSettings) -> Self:
        means = np.ascontiguousarray(reference.means[trusted].T)
        return cls(np.flatnonzero(trusted), means, means.min(axis=0), means.max(axis=0), limits)

    def evidence(self, sample: Floats, correlations: Floats) -> Evidence:
        """At the timepoint that it correlates with best, over the genes that the sample has."""
        values = sample[self.genes]
        has = np.isfinite(values)
        values, lowest, highest = values[has], self.lowest[has], self.highest[has]
        rises = self.means[correlations.argmax()][has] - lowest
        markers = self._largest(rises, self.limits.marker_share)
        risen = (values - lowest)[markers] / np.maximum(rises[markers], 1e-9)
        # A rare gene's rise is noise, so none counts from below half of the median gene's level.
        middle = np.median(highest[:: len(highest) // 1000 + 1])
        excess, over_read = (
            above[self._largest(above, self.limits.foreign_share)].mean()
            for above in (values - np.maximum(highest, middle + side) for side in (-1, 1))
        )
        return Evidence(risen.clip(0, 1).mean(), correlations.max(), excess, excess - over_read, len(values))

    def _largest(self, values: Floats, share: float) -> Indices:
        count = min(max(round(share * len(values)), self.limits.min_genes), len(values))
        return np.argpartition(values, -count)[-count:]
