"""Leftover pluripotent cells, from the few genes that only they have on.

Each such gene's amount is the share times its level in stem cells, plus what the culture's own stage keeps of
it, which the fitted profiles give. The stage may be earlier or later than theirs, which moves all those
backgrounds together. Stem cells raise every gene, so the lowest ones bound the share.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from timescore_core.arrays import Floats
from timescore_core.composition.mixture import Mixture
from timescore_core.composition.profiles import Profiles

MIN_GENES = 5
_SHARES = np.concatenate([[0], np.geomspace(2e-4, 1.5, 44)])
_EDGES = np.log(_SHARES[1]) + np.log(_SHARES[2] / _SHARES[1]) * (np.arange(len(_SHARES)) - 0.5)
_STAGES = np.linspace(-2.8, 2.8, 15)  # SDs
_TAILS = 2  # degrees of freedom: one gene may be mismeasured, or have a role in the lineage
SURE = float(np.log(19))  # the log odds at which a lower bound leaves 0


@dataclass(frozen=True)
class Leftover:
    share: float
    lower: float
    upper: float
    detection_limit: float  # the share that this library, at this stage, would show
    evidence: float  # log of how much likelier the values are with stem cells than without
    background: float  # what the stage itself keeps of those genes, as a share of their level in stem cells


def estimate_leftover(
    sample: Floats, one_read: float, mixture: Mixture, profiles: Profiles
) -> Leftover | None:
    """None if the compendium has no pluripotent type, or the sample lacks its genes."""
    genes = profiles.pluripotency_genes[np.isfinite(sample[profiles.pluripotency_genes])]
    if len(genes) < MIN_GENES or not profiles.pluripotent:
        return None
    settings, amounts = profiles.settings, profiles.amounts[:, genes]
    is_stem = np.array(profiles.cell_types) == profiles.pluripotent
    total = mixture.weights.sum()  # the sample's depth, against the profiles'
    stem = total * np.median(amounts[is_stem], axis=0)
    floor = settings.marker_floor + one_read
    # A geometric mean: a trace of an early profile, which may be standing in for stem cells, adds little.
    others = (mixture.weights / total + 1e-6) * ~is_stem
    background = np.exp(others @ np.log(amounts + floor / 10) / others.sum())
    stage = np.exp(settings.stage_sd * _STAGES)[:, None] * total * background + floor
    signal = _SHARES[:, None, None] * stem
    expected = signal + stage  # shares x stages x genes
    variance = ((settings.marker_sd * signal) ** 2 + (settings.background_sd * stage) ** 2) / expected**2
    variance = (np.maximum(variance, settings.marker_sd**2) + one_read / expected).astype(np.float32)
    logs, widths = np.log(expected, dtype=np.float32), np.log(variance).sum(axis=-1)
    weight = min(1, settings.independent_markers / len(genes))

    def log_likelihood(values: NDArray[np.float32], shares: slice) -> Floats:
        """For each share, over all stages."""
        misses = (values - logs[shares]) ** 2 / (_TAILS * variance[shares])
        each = -weight * ((_TAILS + 1) * np.log1p(misses).sum(axis=-1) + widths[shares]) / 2
        return np.asarray(np.logaddexp.reduce(each - _STAGES**2 / 2, axis=-1))

    likelihood = log_likelihood(np.log(sample[genes] + floor, dtype=np.float32), slice(None))
    present = np.logaddexp.accumulate(likelihood[1:] - np.log(len(_SHARES) - 1))
    absent = likelihood[0] + profiles.calibration.doubt
    cumulative = np.logaddexp(absent, np.append(-np.inf, present))
    lower, share = _quantiles(cumulative, [0.05, 0.5])
    (upper,) = _quantiles(np.append(-np.inf, present), [0.95])  # given that there are some

    would_show = logs[:, [len(_STAGES) // 2]]
    ratios = log_likelihood(would_show, slice(None)) - log_likelihood(would_show, slice(1))
    is_seen = ratios - np.log(len(_SHARES)) >= SURE + profiles.calibration.doubt
    limit = _SHARES[is_seen.argmax()] if is_seen.any() else 1
    bounded = (min(float(value), 1) for value in (share, lower, upper, limit))
    evidence, kept = float(present[-1] - likelihood[0]), float(np.median(total * background / stem))
    return Leftover(*bounded, evidence=evidence, background=kept)  # type: ignore[misc]


def _quantiles(cumulative: Floats, levels: list[float]) -> Floats:
    """From the log of the mass up to each share, which stands for the stretch about it."""
    below = np.exp(cumulative - cumulative[-1])
    return np.asarray(np.exp(np.interp(levels, below, _EDGES, left=-np.inf)))
