"""One sample as a non-negative sum of profiles.

With y the sample, m the sum and s a gene's SD between labs, the fit solves the equations of a gamma model:
it weighs (y - m) / (s m). A missing marker then pulls the fit down by at most 1 / s, and one that is
present pulls it up in proportion, which suits labs whose cells switch on only part of a type's markers.
"""

from dataclasses import dataclass

import numpy as np

from timescore_core.composition.absence import Absence
from timescore_core.composition.nonnegative import nonnegative_fit
from timescore_core.composition.profiles import Profiles
from timescore_core.numerics.arrays import Floats

_TRACE = 0.02  # as far as any type's own genes seem switched on by chance


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # of each profile
    fitted: Floats  # each gene's amount
    switched_on: Floats  # each type's own genes, from 0 to 1
    beyond_others: Floats  # the same, from the level at which the fit's other types would have them
    agreement: float  # the cosine between the genes that are on in the sample and in the fit
    own_genes: float  # how far the fit's types have theirs on
    absence: Absence | None  # None if the table lacks no gene

    @property
    def confidence(self) -> float:
        """From 0 to 1, that the sample's types are in the compendium."""
        return (self.agreement + self.own_genes) / 2


def fit_mixture(sample: Floats, one_read: float, profiles: Profiles) -> Mixture:
    settings, members, one_read = profiles.settings, profiles.membership, float(one_read)
    basis, floor, marked = profiles.marker_amounts, settings.floor + one_read, sample[profiles.markers]
    has, observed = np.isfinite(marked), np.fmax(marked, 0, dtype=np.float32) + floor
    variance, genes = np.square(profiles.spread[profiles.markers], dtype=np.float32), np.count_nonzero(has)
    switched_on = profiles.own.switched_on(sample, floor)

    weights, price = np.zeros((2, len(basis)))
    tried, fitted = np.arange(len(basis)), observed + profiles.mean_markers  # a start that is never too low
    for step in range(settings.steps + 1):
        precision = np.divide(has, fitted * (variance * fitted + one_read), dtype=np.float32)
        target = np.minimum(observed, settings.max_ratio * fitted)
        if step:  # only profiles that are in the sum, or would improve it, need their curvature
            price = genes * _price(weights, switched_on, profiles)
            (tried,) = ((weights > 0) | (basis @ (precision * (target - fitted)) > price)).nonzero()
        rows, last = basis.take(tried, axis=0) if step else basis, weights[tried]
        found = nonnegative_fit(
            rows, precision, rows @ (precision * (target - floor)) - price[tried], last > 0
        )
        if found.any():  # the later steps are damped, as the weights of the genes move with them
            weights[tried] = last + (found - last) * (0.7 if step > 1 else 1)
        elif not step:
            weights[:] = 1e-9
        (used,) = weights.nonzero()
        fitted = weights[used].astype(np.float32) @ basis.take(used, axis=0) + floor

    amounts = profiles.amounts[used]
    everywhere = (weights[used].astype(np.float32) @ amounts).astype(np.float64)
    others = np.einsum(
        "pt,ptg->tg", weights[used, None] * (1 - members[used]), amounts.take(profiles.own.own_genes, axis=1)
    )
    beyond_others = profiles.own.switched_on(sample, floor, others)
    observed, fitted = observed[has], fitted[has]
    levels, absence, own_genes = profiles.marker_levels[has], None, switched_on
    if settings.reads_absence and np.isnan(sample).any():
        # Absent genes judge the fit, but do not steer it: a batch's filter drops one culture's contaminant.
        absence = Absence.of(sample, everywhere, profiles)
        likely = absence.filled(sample, everywhere)
        observed, fitted = likely[profiles.markers] + floor, everywhere[profiles.markers] + floor
        levels, own_genes = profiles.marker_levels, profiles.own.switched_on(likely, floor)
    plain = np.log(np.exp(levels) + one_read)
    ours, theirs = (np.maximum(np.log(each) - plain, 0) for each in (observed, fitted))
    agreement = ours @ theirs / max(np.linalg.norm(ours) * np.linalg.norm(theirs), 1e-9)
    own = weights @ members @ own_genes / weights.sum()
    return Mixture(weights, everywhere, switched_on, beyond_others, float(agreement), float(own), absence)


def type_shares(mixture: Mixture, profiles: Profiles) -> Floats:
    return np.asarray(mixture.weights @ profiles.membership / mixture.weights.sum())


def _price(weights: Floats, switched_on: Floats, profiles: Profiles) -> Floats:
    """Of more of each profile, for each gene. It is high for a type that is scarce so far, or is silent."""
    settings, members, total = profiles.settings, profiles.membership, weights.sum()
    scarce = settings.sparsity / (weights @ members + settings.small_share * total)
    return np.asarray(members @ (scarce + settings.silence / ((switched_on + _TRACE) * total)))
