"""Wilcoxon's rank-sum test of every signature between the up and down genes of many contrasts at once.

Each signature is sorted once. Walking its genes from lowest to highest, Mann and Whitney's U grows at each
up gene by the number of down genes passed. The contrasts lie side by side in the lanes of a vector.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from timescore_core.arrays import Floats, Indices
from timescore_core.compiled import kernel
from timescore_core.physiospace.gene_sets import DOWN, UP, Sets

LANES = 64


@dataclass(frozen=True, eq=False)
class RankedSignatures:
    values: Floats  # genes x signatures
    order: NDArray[np.uint32]  # signatures x genes, lowest value first and missing ones last
    present: Indices  # the number of values in each signature
    ties: Indices  # one row a run of equal values: its start and stop in `order`
    first_tie: Indices  # each signature's first row in `ties`, and then their number

    @classmethod
    def of(cls, values: Floats) -> Self:
        rows = np.ascontiguousarray(values.T)
        order = np.argsort(rows, axis=1)
        rows = np.take_along_axis(rows, order, axis=1)
        same = np.pad(rows[:, 1:] == rows[:, :-1], ((0, 0), (1, 1)))
        signature, edge = np.nonzero(same[:, 1:] != same[:, :-1])
        ties = edge.reshape(-1, 2) + np.array([0, 1])
        first_tie = np.searchsorted(signature[::2], np.arange(len(rows) + 1))
        return cls(values, order.astype(np.uint32), (~np.isnan(rows)).sum(axis=1), ties, first_tie)


@dataclass(frozen=True, eq=False)
class RankSums:
    """Each array is contrasts x signatures."""

    up: Floats  # the number of genes in each set that the signature has a value for
    down: Floats
    u: Floats  # pairs in which the up gene has the higher value; a tie counts half
    tied: Floats  # the sum of t^3 - t over runs of t equal values

    @property
    def effect(self) -> Floats:
        """The rank-biserial correlation 2U / mn - 1: 1 if every up gene is above every down gene."""
        return 2 * self.u / np.maximum(self.up * self.down, 1) - (self.up * self.down > 0)

    @property
    def z(self) -> Floats:
        """The normal approximation, corrected for ties and continuity as in R's `wilcox.test`."""
        pairs, genes = self.up * self.down, self.up + self.down
        excess = self.u - pairs / 2
        variance = pairs / 12 * (genes + 1 - self.tied / np.maximum(genes * (genes - 1), 1))
        return np.asarray((excess - np.sign(excess) / 2) / np.sqrt(np.where(variance > 0, variance, 1)))

    @property
    def score(self) -> Floats:
        """The PhysioScore: signed log10 of the two-sided p-value."""
        z = self.z
        return np.asarray(np.sign(z) * np.abs(np.log(2) + log_ndtr(-np.abs(z))) / np.log(10))


def rank_sums(sets: Sets, ranked: RankedSignatures) -> RankSums:
    totals = np.empty((4, len(sets), len(ranked.order)))
    _count(sets, ranked.order, ranked.present, ranked.ties, ranked.first_tie, totals)
    return RankSums(*totals)


@kernel
def _count(
    sets: Sets, order: NDArray[np.uint32], present: Indices, ties: Indices, first_tie: Indices, totals: Floats
) -> None:
    lanes = np.zeros((sets.shape[1], LANES), dtype=np.int8)
    for first in range(0, len(sets), LANES):
        used = min(LANES, len(sets) - first)
        for gene in range(sets.shape[1]):
            for lane in range(used):
                lanes[gene, lane] = sets[first + lane, gene]
        for signature in range(len(order)):
            state = np.zeros((4, LANES))
            position = 0
            for start, stop in ties[first_tie[signature] : first_tie[signature + 1]]:
                _pass_distinct(lanes, order[signature, position:start], state)
                _pass_tied(lanes, order[signature, start:stop], state)
                position = stop
            _pass_distinct(lanes, order[signature, position : present[signature]], state)
            for total in range(4):
                for lane in range(used):
                    totals[total, first + lane, signature] = state[total, lane]


@kernel
def _pass_distinct(lanes: Sets, genes: NDArray[np.uint32], state: Floats) -> None:
    for gene in genes:
        for lane in range(LANES):
            up = lanes[gene, lane] == UP
            state[0, lane] += up
            state[2, lane] += up * state[1, lane]
            state[1, lane] += lanes[gene, lane] == DOWN


@kernel
def _pass_tied(lanes: Sets, genes: NDArray[np.uint32], state: Floats) -> None:
    up, down = np.zeros(LANES), np.zeros(LANES)
    for gene in genes:
        for lane in range(LANES):
            up[lane] += lanes[gene, lane] == UP
            down[lane] += lanes[gene, lane] == DOWN
    for lane in range(LANES):
        run = up[lane] + down[lane]
        state[0, lane] += up[lane]
        state[2, lane] += up[lane] * (state[1, lane] + down[lane] / 2)
        state[1, lane] += down[lane]
        state[3, lane] += run * run * run - run
