"""A reference's frozen normalisation. Each sample is put on it alone, so no batch can change its values."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from timescore_core.counts.scales import (
    LOG2_OF_BASES,
    change_of_base,
    depth_and_length_bias,
    log_spread,
    unlogged,
)
from timescore_core.counts.trend import Trend
from timescore_core.counts.vst import stabilise
from timescore_core.numerics.arrays import Floats, Indices, medians
from timescore_core.studies.study import Units
from timescore_core.timing.reference.settings import ScaleSettings

ScaleKind: TypeAlias = Units | Literal["supplied"]

_BETWEEN_BASES = np.divide.outer(LOG2_OF_BASES, LOG2_OF_BASES).ravel()


@dataclass(frozen=True, eq=False)
class Scale:
    kind: ScaleKind  # the reference's own units
    levels: Floats  # each gene's mean log value; NaN for genes that take no part in scaling
    settings: ScaleSettings
    trend: Trend | None = None  # of the VST, for counts
    pseudo_count: float = 0.0  # for linear units
    lengths: Floats | None = None  # centred logs; a sample's trend with them is taken out, as FPKM has one

    def normalize(self, values: Floats, units: Units, genes: Indices | None = None) -> Floats:
        """Genes x samples on this scale. `genes` says which of the reference's genes the rows are."""
        if self.kind == "supplied":
            return values
        levels = self.levels if genes is None else self.levels[genes]
        anchors = np.argsort(-levels, kind="stable")[: np.count_nonzero(np.isfinite(levels))]
        normalized = np.array(values.T, dtype=np.float64, order="C")
        levels = levels[anchors]
        lengths = self.lengths if genes is None or self.lengths is None else self.lengths[genes]
        convert = self._as_logs if self.kind == "log" else partial(self._as_amounts, lengths=lengths)
        for sample in normalized:
            has = np.isfinite(sample[anchors]) if np.isnan(sample.sum()) else slice(None)
            usable = len(anchors[has]) > 2 and np.ptp(sample[anchors[has]]) > 0
            sample[:] = convert(sample, units, anchors[has], levels[has]) if usable else np.nan
        return normalized.T

    def _as_amounts(
        self, sample: Floats, units: Units, anchors: Indices, levels: Floats, lengths: Floats | None
    ) -> Floats:
        if units == "log":
            sample = unlogged(sample, self._change_of_base(sample[anchors], levels, LOG2_OF_BASES))
        if lengths is not None and np.count_nonzero(read := sample[anchors] > 0) > 2:
            ratios = np.log2(sample[anchors[read]]) - levels[read]
            _, slope = depth_and_length_bias(lengths[anchors[read]], ratios, reweighings=0)
            sample = sample * np.exp2(-lengths * slope)
        scaled = sample / _size_factor(sample[anchors], levels, self.settings)
        return stabilise(scaled, self.trend) if self.trend else np.log2(scaled + self.pseudo_count)

    def _as_logs(self, sample: Floats, units: Units, anchors: Indices, levels: Floats) -> Floats:
        if units != "log":
            sample = np.log2(sample + np.nanmean(sample) / self.settings.pseudo_count_divisor)
        sample = sample * self._change_of_base(sample[anchors], levels, _BETWEEN_BASES)
        return np.asarray(sample - np.median(sample[anchors] - levels))

    def _change_of_base(self, logs: Floats, levels: Floats, factors: Floats) -> float:
        between = self.settings.spread_from, self.settings.spread_to
        return change_of_base(log_spread(logs, between), log_spread(levels, between), factors)


def centred_log_lengths(lengths: Floats) -> Floats:
    """0 where a gene's length is not known."""
    known = np.isfinite(lengths)
    return (
        np.nan_to_num(np.log2(lengths / np.median(lengths[known]))) if known.any() else np.zeros(len(known))
    )


def _size_factor(amounts: Floats, levels: Floats, settings: ScaleSettings) -> float:
    """The median ratio to the reference's geometric means, which arrive highest first.

    Leaving out zeros would inflate the median of a shallow library, so only its best-read genes are used.
    """
    used = len(amounts)
    while used > settings.min_anchors and np.count_nonzero(amounts[:used]) < (1 - settings.max_zeros) * used:
        used //= 2
    read = slice(used) if amounts.all() else np.flatnonzero(amounts[:used] > 0)
    ratios = np.log2(amounts[read]) - levels[read]
    return float(np.exp2(medians(ratios).item())) if len(ratios) else np.nan
