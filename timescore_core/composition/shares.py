"""From one sample's amounts to its shares, their intervals, and the confidence in them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from timescore_core.composition.background import NOTABLE, stray_reads
from timescore_core.composition.intervals import doubt, interval
from timescore_core.composition.mixture import Mixture, fit_mixture, type_shares
from timescore_core.composition.pluripotency import Leftover, estimate_leftover
from timescore_core.composition.profiles import UNEXPLAINED, UNKNOWN, Profiles
from timescore_core.earlier_releases.compendia import shares_of_format_2
from timescore_core.numerics.arrays import Floats, Mask

_TINY = 1e-9
_SURELY = 0.01  # the least lower bound of a type that is surely there
_GENES_A_CALL = 8
_LISTED_FROM = 0.05  # the share from which a type's genes are listed


class Share(NamedTuple):
    """Of the RNA, with its 90% interval."""

    fraction: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Shares:
    """Each array follows the compendium's types, and ends with what is unexplained."""

    identity: str
    fractions: Floats
    lower: Floats
    upper: Floats
    mixture: Mixture
    leftover: Leftover | None
    background: float  # the share of the sample that is spread over all genes, and is no type's RNA


def estimate_shares(
    sample: Floats, one_read: float, profiles: Profiles, with_leftover: bool = True
) -> Shares:
    """Confidence decides whether the largest type is named. Of an unnamed culture, only sure types count."""
    stray, has = stray_reads(sample, profiles), np.isfinite(sample)
    stray_share = float(stray @ has / np.fmax(sample, 0).sum())
    rna = np.maximum(sample - stray, 0) if stray_share >= NOTABLE else sample
    mixture = fit_mixture(rna, one_read, profiles)
    if profiles.format_2:
        fractions, lower, upper, leftover = shares_of_format_2(sample, one_read, mixture, profiles)
        identity = (*profiles.types, UNKNOWN)[int(fractions.argmax())]
        return Shares(identity, fractions, lower, upper, mixture, leftover, stray_share)

    explained, leftover = type_shares(mixture, profiles), None
    margins = profiles.margins * doubt(mixture.confidence)
    if with_leftover and profiles.pluripotent:
        explained, leftover = _with_stem_cells(explained, sample, one_read, mixture, margins, profiles)
    beyond = rna - profiles.settings.max_ratio * (mixture.fitted + profiles.settings.floor + one_read)
    unexplained = np.fmax(beyond, 0).sum() / np.fmax(rna, 0).sum()
    fractions = np.append(explained * (1 - unexplained), unexplained)

    largest, is_named = explained.argmax(), mixture.confidence >= profiles.calibration.least_confidence
    is_there = (fractions[:-1] > profiles.blanks[0]) & (mixture.beyond_others > profiles.blanks[1])
    is_there[largest] |= is_named
    lower, upper = bounds(fractions, is_there, margins)
    if leftover:
        stem = profiles.types.index(str(profiles.pluripotent))
        fractions[stem], lower[stem], upper[stem] = leftover.share, leftover.lower, leftover.upper
        others = np.arange(len(fractions)) != stem
        fractions[others] *= (1 - leftover.share) / max(fractions[others].sum(), _TINY)
        is_there[stem] = True
    if not is_named:
        fractions[:-1] *= is_there
        fractions[-1] = 1 - fractions[:-1].sum()
        lower[-1], upper[-1] = interval(fractions[-1], margins[:, -1])
    identity = profiles.types[largest] if is_named else UNKNOWN
    return Shares(identity, fractions, lower, upper, mixture, leftover, stray_share)


def _with_stem_cells(
    shares: Floats, sample: Floats, one_read: float, mixture: Mixture, margins: Floats, profiles: Profiles
) -> tuple[Floats, Leftover | None]:
    """The fit says how much there is of the other types, and the stem cells' own genes how much of them."""
    stem = profiles.types.index(str(profiles.pluripotent))
    rest = max(1 - shares[stem], _TINY)
    if not (found := estimate_leftover(sample, one_read, mixture, profiles, rest, as_fitted=True)):
        return shares, None
    least, most = interval(np.array(rest), margins[::-1, stem])
    # A lab's stem cells may have all those genes lower than the compendium's.
    own = np.array([found.share, found.lower, found.upper * np.exp(profiles.settings.marker_sd)])
    share, lower, upper = (own / (own + np.array([rest, most, least]) + _TINY)).tolist()
    shares = shares / (found.share + rest)
    shares[stem] = share
    return shares, replace(found, share=share, lower=lower, upper=max(upper, share))


def bounds(fractions: Floats, is_there: Mask, margins: Floats) -> tuple[Floats, Floats]:
    """The lower one leaves 0 only for the types that are surely there."""
    lower, upper = interval(fractions, margins)
    lower[:-1] = is_there * np.maximum(lower, np.minimum(fractions, _SURELY))[:-1]
    return lower, upper


def supporting_genes(sample: Floats, shares: Shares, profiles: Profiles) -> dict[str, list[int]]:
    """For each type that is called, the genes that are on, and that the other types would leave off."""
    weights, fitted, floor = shares.mixture.weights, shares.mixture.fitted, profiles.settings.floor
    found = {}
    for index in np.flatnonzero(shares.fractions >= _LISTED_FROM):
        if index == len(profiles.types):
            name, genes = UNEXPLAINED, np.arange(len(sample))
            support = np.log((sample + floor) / (fitted + floor)) / profiles.spread
        else:
            name, genes = profiles.types[index], profiles.markers
            members = profiles.membership[:, index]
            own = (weights * members).astype(np.float32) @ profiles.marker_amounts
            elsewhere = np.maximum(fitted[genes] - own, np.exp(profiles.marker_levels))
            support = np.log((np.minimum(sample[genes], own) + floor) / elsewhere)
        if name == profiles.pluripotent and len(profiles.pluripotency_genes):
            genes, support = profiles.pluripotency_genes, sample[profiles.pluripotency_genes]
        candidates = np.flatnonzero(support > 0)
        found[name] = genes[candidates[np.argsort(-support[candidates])[:_GENES_A_CALL]]].tolist()
    return found
