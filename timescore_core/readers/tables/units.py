"""Whether values are counts, on a linear scale such as TPM, or on a log scale."""

import re
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.numerics.arrays import Floats
from timescore_core.studies.study import Units

LOG_TOP = 25  # log2 of 33 million
_LINEAR_TOP = 100
_ESTIMATED = 0.25  # salmon and RSEM leave over a third of small counts whole; FPKM to one decimal, a tenth
_SCALED = 0.15
_ENOUGH = 100  # values in a sample, before their distribution says anything
_COMPARED = 16  # samples, each with every other
_NAMED_LINEAR = re.compile(r"(?i)(?<![a-z])(tpm|fpkm|rpkm|cpm)(?![a-z])")


@dataclass(frozen=True)
class _Evidence:
    low: float
    tops: Floats  # each sample's highest value
    sums: Floats
    expressed: Floats  # each sample's number of positive values
    whole: Floats  # each sample's share of whole numbers, among small positive values
    below_one: float  # share of the positive values
    all_whole: bool

    @classmethod
    def of(cls, values: Floats) -> "_Evidence":
        positive, whole = values > 0, values == np.rint(values)
        small = positive & (values < 100)
        small = small if small.sum() >= _ENOUGH else positive
        sizes = small.sum(axis=0)
        return cls(
            low=float(np.fmin.reduce(values, axis=None, initial=np.inf)),
            tops=np.fmax.reduce(values, axis=0, initial=-np.inf),
            sums=values.sum(axis=0, where=positive),
            expressed=positive.sum(axis=0).astype(float),
            whole=np.where(sizes > 0, (whole & small).sum(axis=0) / np.maximum(sizes, 1), 1.0),
            below_one=float((positive & (values < 1)).sum() / max(positive.sum(), 1)),
            all_whole=bool((whole | np.isnan(values)).all()),
        )

    @property
    def top(self) -> float:
        return float(self.tops.max())

    @property
    def usually_whole(self) -> float:
        return _middle(self.whole[self.expressed > 0]) if self.expressed.any() else 1.0

    @property
    def logarithmic(self) -> bool:
        """Whole numbers are no proof to the contrary: log2(1 + count) has many."""
        return self.top <= LOG_TOP and self.usually_whole <= 0.5

    @property
    def scaled(self) -> bool:
        """Whether they are plainly logarithms, TPM or FPKM, and so no counts."""
        if self.all_whole or self.expressed.max() < _ENOUGH:
            return False
        per_million = self.sum_to(1e6) or (self.below_one >= 0.1 and _middle(self.sums) < 2e6)
        return self.logarithmic or (per_million and self.usually_whole < _ESTIMATED)

    def sum_to(self, total: float) -> bool:
        sums = self.sums[self.sums > 0]
        return len(sums) > 0 and bool(np.allclose(sums, total, rtol=0.005, atol=0))


def decide_units(values: Floats, samples: list[str], name: str, stated: Units | None) -> tuple[Units, str]:
    """The units and a sentence on why. Stated units are refused only where the values rule them out."""
    seen = _Evidence.of(values)
    if stated:
        _check_stated(seen, name, stated)
        units, reason = stated, "as stated"
    else:
        _require_one_scale(seen, samples, name)
        if seen.low < 0 and _are_centred(values):
            raise TimescoreError(
                f"Each gene of {name} is centred on zero, as z-scores are, so its level is lost. "
                "Use the values from before scaling; for signatures or fold changes, give --signed."
            )
        units, reason = _recognise(seen, name, samples, len(values))
    note = f"The units are {units} ({reason})."
    if units == "counts" and not seen.all_whole:
        note += " They are estimated counts, and are rounded where a method needs whole numbers."
    return units, note


def require_levels(values: Floats, ids: pl.Series, samples: list[str], name: str) -> None:
    """Refuse values that no longer tell how much of each gene there was, whatever their units."""
    low, top = (extreme.reduce(values, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    if low >= 0:
        if top <= LOG_TOP and (alike := _share_a_floor(values[:, :_COMPARED])):
            raise TimescoreError(
                f"In {name}, {listing(samples[i] for i in alike)} have exactly the same value above 0 for "
                "many genes, as after a batch correction whose negative values were set to 0. Correction "
                "spreads one batch's stem cells over all. Use the values from before it."
            )
        return
    sizes = np.isfinite(values).sum(axis=0)
    means, squares = (np.nansum(values**power, axis=0) / sizes.clip(1) for power in (1, 2))
    if ((sizes >= _ENOUGH) & (np.abs(means) < 0.02) & (np.abs(squares - 1) < 0.04)).mean() > 0.5:
        raise TimescoreError(
            f"Each sample of {name} has a mean of 0 and an SD of 1, as after R's scale(), so the ratios "
            "between its genes are lost. Use the values from before scaling; for signatures, give --signed."
        )
    if max(top, -low) > _LINEAR_TOP:
        row, column = divmod(int(np.nanargmin(values)), values.shape[1])
        raise TimescoreError(
            f"{name} has {low:g} in row '{ids[row]}', column '{samples[column]}'. Counts and TPM are never "
            f"negative, and logarithms do not reach {max(top, -low):,.0f}. A batch correction such as ComBat "
            "or removeBatchEffect leaves such values, and adds to silent genes too. Use those from before it."
        )


def _share_a_floor(logs: Floats) -> list[int]:
    """Three samples of one corrected batch, or none.

    Correction gives a gene with no reads one value throughout the batch. So where two of its samples tie, a
    third mostly ties too and is seldom lower. Where reads tie by chance, it is lower about as often.
    """
    if not (logs == 0).any():
        return []
    steps = np.diff(np.unique(2 ** logs[(logs >= 0) & (logs < 3)]))
    if (steps > 0.9).all():  # logs of whole numbers, which a correction does not leave
        return []
    highest = logs[np.argsort(-np.nansum(logs, axis=1))[: (logs > 0).sum(axis=0).max() // 4 + 1]]
    differ = (highest[:, :, None] != highest[:, None]).mean(axis=0) > 2 / 3  # copies and coarse values do not
    differ &= np.not_equal.outer(*[np.fmax.reduce(logs)] * 2)  # capped or ranked samples share their top
    for one, other in zip(*np.nonzero(np.triu(differ)), strict=True):
        tied = logs[(logs[:, one] > 0) & (logs[:, one] == logs[:, other])]
        if len(tied) >= _ENOUGH:
            same, lower = (compare(tied, tied[:, [one]]).mean(axis=0) for compare in (np.equal, np.less))
            if (third := differ[one] & differ[other] & (same > 0.5) & (lower < same / 5)).any():
                return sorted(map(int, (one, other, third.argmax())))
    return []


def is_named_linear(column: str) -> bool:
    return bool(_NAMED_LINEAR.search(column)) and "log" not in column.casefold()


def _recognise(seen: _Evidence, name: str, samples: list[str], genes: int) -> tuple[Units, str]:
    headed = all(map(is_named_linear, samples))
    span = f"values from {seen.low:.4g} to {seen.top:.4g}"
    if seen.low < 0:
        if max(seen.top, -seen.low) <= 2 * LOG_TOP:
            return "log", span
        raise _ask(seen, name, f"it has {span}, and neither counts nor TPM are negative")
    if seen.all_whole:
        if headed or (_NAMED_LINEAR.search(name) and "count" not in name.casefold()):
            return "linear", "whole numbers, named as TPM or the like"
        if seen.sum_to(1e6) and len(set(seen.sums)) > 2 and (seen.sums <= 1e6).mean() > 0.9:
            raise _ask(seen, name, "its whole numbers sum to a million in every sample, as rounded TPM would")
        if 1 < seen.top <= LOG_TOP and genes >= _ENOUGH and seen.expressed.min() > 0.95 * genes:
            raise _ask(seen, name, f"it has whole {span} and few zeros, as rounded logarithms would")
        return "counts", "whole numbers"
    if seen.sum_to(1e6) or (len(seen.sums) > 1 and (seen.sum_to(1) or seen.sum_to(100))):
        return "linear", "every sample has the same sum"
    if headed and seen.logarithmic:
        raise _ask(seen, name, f"its columns are named for TPM or the like, but it has only {span}")
    if headed or seen.logarithmic:
        return ("linear", "named as TPM or the like") if headed else ("log", span)
    if seen.usually_whole >= _ESTIMATED and (seen.below_one < 0.1 or seen.usually_whole > 0.5):
        if seen.top > _LINEAR_TOP and not _NAMED_LINEAR.search(name):
            return "counts", f"{seen.usually_whole:.0%} of the small values are whole numbers"
        raise _ask(seen, name, f"it has {span}, of which many are whole")
    if seen.top > _LINEAR_TOP and (seen.usually_whole < _SCALED or seen.below_one >= 0.1):
        return "linear", f"fractional {span}"
    raise _ask(seen, name, f"it has fractional {span}")


def _require_one_scale(seen: _Evidence, samples: list[str], name: str) -> None:
    logged = (seen.tops <= LOG_TOP) & (seen.whole < _SCALED) & (seen.expressed >= _ENOUGH)
    if logged.any() and seen.top > 10 * _LINEAR_TOP:
        raise TimescoreError(
            f"{name} mixes scales: {listing(compress(samples, logged))} look like "
            f"logarithms, while other columns reach {seen.top:,.0f}. Keep the columns of one scale."
        )
    counted, scaled = (some & (seen.expressed >= _ENOUGH) for some in (seen.whole == 1, seen.whole < _SCALED))
    if counted.sum() > 1 and scaled.any():  # normalising to one library leaves that one whole
        whole, fractional = (listing(compress(samples, some), 4) for some in (counted, scaled))
        raise TimescoreError(
            f"{name} mixes scales: {whole} look like counts, while {fractional} look normalised. "
            "Keep the columns of one scale, or give --units."
        )


def _are_centred(values: Floats) -> bool:
    offsets, sizes = np.abs(np.nansum(values, axis=1)).sum(), np.nansum(np.abs(values))
    return len(values) >= _ENOUGH and bool(offsets < 0.06 * sizes)


def _check_stated(seen: _Evidence, name: str, stated: Units) -> None:
    if stated == "log" and seen.low >= 0 and seen.top > 10 * _LINEAR_TOP:
        raise TimescoreError(f"The values of {name} reach {seen.top:,.0f}, so they are not logarithms.")
    if stated == "counts" and seen.scaled:
        raise TimescoreError(
            f"The values of {name} look like {'logarithms' if seen.logarithmic else 'TPM or FPKM'}, "
            "and cannot be taken as counts. Use the raw counts, or leave out --units."
        )


def _middle(values: Floats) -> float:
    """`np.median` imports masked arrays, which takes a fifth as long as reading a cohort."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def _ask(seen: _Evidence, name: str, reason: str) -> TimescoreError:
    """Only the units that would then be accepted are offered."""
    possible = {
        "--units counts": seen.low >= 0 and not seen.scaled,
        "--units linear (TPM, FPKM)": seen.low >= 0,
        "--units log": seen.top <= _LINEAR_TOP,
    }
    offered = " or ".join(compress(possible, possible.values()))
    return TimescoreError(f"The units of {name} cannot be told: {reason}. Give {offered}.")
