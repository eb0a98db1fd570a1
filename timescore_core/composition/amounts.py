"""One sample in any units, as amounts that can be added: like read counts, at one depth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from timescore_core.counts.scales import change_of_base, depth_and_length_bias, log_spread, unlogged
from timescore_core.numerics.arrays import Floats, Indices, row_medians
from timescore_core.studies.study import Units

MEAN_AMOUNT = 50  # of a gene, which makes the amounts of a whole genome about counts per million
_MIN_STEADY = 20  # genes


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The genes that are alike in all cell types, by which a sample's depth and length bias are measured."""

    levels: Floats  # each gene's median log(amount + 1)
    steady: Indices
    lengths: Floats  # log, about the median; 0 where unknown

    @classmethod
    def of(cls, amounts: Floats, lengths: Floats) -> Self:
        """From genes x profiles, where NaN is missing, and lengths in bases."""
        counts, logs = np.isfinite(amounts).sum(axis=1), np.log1p(amounts)
        levels = np.nan_to_num(row_medians(logs))
        spread = np.nansum((logs - levels[:, None]) ** 2, axis=1) / counts.clip(1)
        usable = (levels > np.log(10)) & (counts >= 0.8 * logs.shape[1])
        steady = np.flatnonzero(usable & (spread <= np.median(spread[usable]) if usable.any() else usable))
        typical = np.nanmedian(lengths) if np.isfinite(lengths).any() else 1
        return cls(levels, steady, np.nan_to_num(np.log(lengths / typical).clip(-2, 2)))

    @cached_property
    def relative_lengths(self) -> Floats:
        return np.exp(self.lengths)

    @cached_property
    def by_length(self) -> tuple[Indices, Indices]:
        """The genes from the shortest to the longest, and each gene's place among them."""
        order = np.argsort(self.lengths, kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return order, places

    @cached_property
    def _usual(self) -> Floats:
        return np.expm1(self.levels)

    def amounts(self, sample: Floats, units: Units) -> tuple[Floats, float]:
        """The amounts, and that of one read. TPM and FPKM lose the length correction that they had."""
        has = np.isfinite(sample)
        if units == "log" and has.any():
            wanted = log_spread(self.levels[has]) / np.log(2)
            sample = unlogged(sample, change_of_base(log_spread(sample), wanted))
        if (count := np.count_nonzero(sample > 0)) < _MIN_STEADY:
            return np.full(len(sample), np.nan), np.nan
        scale = self._usual @ has / np.fmax(sample, 0).sum()
        steady = self.steady[has[self.steady]]
        slope = 0.0
        if len(steady) >= _MIN_STEADY:
            ratios = np.log(1 + scale * sample[steady], dtype=np.float32) - self.levels[steady]
            shift, slope = depth_and_length_bias(self.lengths[steady], ratios, reweighings=3)
            scale /= np.exp(shift)
        # Other units do not tell the depth, but their smallest values are those of a read or two.
        one_read = 1 if units == "counts" else np.partition(sample[sample > 0], count // 50)[count // 50]
        return scale * sample * np.exp(-slope * self.lengths, dtype=np.float32), float(scale * one_read)
