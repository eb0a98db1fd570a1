"""Leftover pluripotent cells, from the few genes that only they have on.

Each such gene's amount is the share times its level in stem cells, plus what the culture's own stage keeps of
it, which the fitted profiles give. The stage may be earlier or later than theirs, which moves all those
backgrounds together. Stem cells raise every gene, so the lowest ones bound the share.

A gene that the table lacks may have been dropped for being low here, or only in the rest of the batch. The
share and its lower bound must hold on both readings, so the genes that outlive a filter do not pass for stem
cells. The upper bound rests on the genes that are present, so a filter cannot hide them either.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from timescore_core.composition.background import background_of
from timescore_core.composition.mixture import Mixture
from timescore_core.composition.profiles import Profiles
from timescore_core.numerics.arrays import Floats, Singles, medians
from timescore_core.numerics.threads import blocks

MIN_GENES = 5
MANY_ABSENT = 0.25  # of those genes: more than are lost to their names
_SHARES = np.concatenate([[0], np.geomspace(2e-4, 1.5, 44)])
_EDGES = np.log(_SHARES[1]) + np.log(_SHARES[2] / _SHARES[1]) * (np.arange(len(_SHARES)) - 0.5)
_STAGES = np.linspace(-2.8, 2.8, 15)  # SDs
_SHARES_AT_ONCE = 20  # up to 1%, by which most libraries show them
SURE = float(np.log(19))  # the log odds at which a lower bound leaves 0


@dataclass(frozen=True)
class Leftover:
    share: float
    lower: float
    upper: float
    detection_limit: float  # the share that this library, at this stage, would show
    evidence: float  # log of how much likelier the values are with stem cells than without
    kept: float  # what the stage itself keeps of those genes, as a share of their level in stem cells


class _Posterior(NamedTuple):
    share: float
    lower: float
    upper: float  # given that there are some
    evidence: float


def estimate_leftover(
    sample: Floats, one_read: float, mixture: Mixture, profiles: Profiles, rest: float, as_fitted: bool
) -> Leftover | None:
    """Beside other cells, whose share is `rest`. None without a pluripotent type, or without its genes.

    `as_fitted` takes the stem cells to be like those in the fit, such as naive ones, if it has many.
    """
    genes = profiles.pluripotency_genes
    has = np.isfinite(sample[genes])
    if has.sum() < MIN_GENES or not profiles.pluripotent:
        return None
    settings, amounts, is_stem = profiles.settings, profiles.pluripotency_amounts, profiles.is_stem
    total = mixture.weights.sum()  # the sample's depth, against the profiles'
    found_ones = np.append(as_fitted * mixture.weights[is_stem], settings.small_share * total)
    kinds = np.vstack([amounts[is_stem], medians(amounts[is_stem].T).T])
    stem = total * (found_ones @ kinds) / found_ones.sum()
    floor = settings.marker_floor + one_read
    # A geometric mean: a trace of an early profile, which may be standing in for stem cells, adds little.
    others = (mixture.weights / total + 1e-6) * ~is_stem
    kept = rest * total * np.exp(others @ np.log(amounts + floor / 10) / others.sum())
    background = background_of(genes[has], sample, mixture.fitted, profiles)
    stages, shares = np.exp(settings.stage_sd * _STAGES)[:, None], _SHARES[:, None, None]
    stage, signal = stages * kept[has] + floor, shares * stem[has] + background
    varying, tails = stage - (1 - settings.stray_reads) * one_read, settings.marker_tails
    stage, signal, varying = (part.astype(np.float32) for part in (stage, signal, varying))
    expected = signal + stage  # shares x stages x genes
    variance = ((settings.marker_sd * signal) ** 2 + (settings.background_sd * varying) ** 2) / expected**2
    variance = np.maximum(variance, settings.marker_sd**2) + np.float32(one_read) / expected
    logs, widths, precision = np.log(expected), _sums(np.log(variance)), 1 / (tails * variance)
    weight, doubt = min(1, settings.independent_markers / has.sum()), profiles.calibration.doubt

    def log_likelihood(values: Singles, shares: slice = slice(None)) -> Floats:
        """Shares x stages."""
        misses = np.square(values - logs[shares])
        misses *= precision[shares]
        misses += 1
        sums = _sums(np.log(misses, out=misses))  # log1p is far slower
        return np.asarray(-weight * ((tails + 1) * sums + widths[shares]) / 2)

    limit = 1.0
    for tried in blocks(len(_SHARES), _SHARES_AT_ONCE):
        would_show = logs[tried, [len(_STAGES) // 2]]
        ratios = np.subtract(*(_over_stages(log_likelihood(would_show, at)) for at in (tried, slice(1))))
        if (is_seen := ratios - np.log(len(_SHARES)) >= SURE + doubt).any():
            limit = _SHARES[tried][is_seen.argmax()]
            break

    measured = log_likelihood(np.log(sample[genes[has]] + floor, dtype=np.float32))
    found = if_low = _posterior(measured, doubt)
    if mixture.absence and not has.all():
        lacking = mixture.absence.log_chance(shares * stem[~has] + stages * kept[~has]).sum(axis=-1)
        if_low = _posterior(measured + min(1, settings.independent_markers / len(genes)) * lacking, doubt)
    is_halved = 2 * if_low.share < found.share or 2 * if_low.upper < found.upper
    is_filtered = mixture.absence and has.mean() < 1 - MANY_ABSENT
    if is_halved or (not if_low.lower and (is_filtered or found.lower > limit)):
        limit = max(limit, found.upper)  # what the present genes do not rule out would go unseen
    return Leftover(
        share=min(found.share, if_low.share, 1),
        lower=min(found.lower, if_low.lower, 1),
        upper=min(found.upper, 1),
        detection_limit=min(float(limit), 1),
        evidence=min(found.evidence, if_low.evidence),
        kept=medians(kept[has] / stem[has]).item(),
    )


def _sums(values: Singles) -> Floats:
    """Over the genes. `sum` is slow on so short an axis."""
    return np.asarray(np.einsum("...g->...", values), np.float64)


def _over_stages(log_likelihoods: Floats) -> Floats:
    return np.asarray(np.logaddexp.reduce(log_likelihoods - _STAGES**2 / 2, axis=-1))


def _posterior(log_likelihoods: Floats, doubt: float) -> _Posterior:
    """From shares x stages."""
    likelihood = _over_stages(log_likelihoods)
    some = np.append(-np.inf, np.logaddexp.accumulate(likelihood[1:] - np.log(len(_SHARES) - 1)))
    share, lower = _quantiles(np.logaddexp(likelihood[0] + doubt, some), [0.5, 0.05])
    return _Posterior(*map(float, (share, lower, *_quantiles(some, [0.95]), some[-1] - likelihood[0])))


def _quantiles(cumulative: Floats, levels: list[float]) -> Floats:
    """From the log of the mass up to each share, which stands for the stretch about it."""
    below = np.exp(cumulative - cumulative[-1])
    return np.asarray(np.exp(np.interp(levels, below, _EDGES, left=-np.inf)))
