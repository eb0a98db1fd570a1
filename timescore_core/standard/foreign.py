"""Known cell types and stem cells, measured above what the standard's own cultures hold.

Each of the compendium's profiles has some genes that a little of it would raise most, against this standard's
scatter. It is found when those rise together. The shares of what is found then come from whole profiles.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from timescore_core.composition.nonnegative import nonnegative_fit
from timescore_core.composition.profiles import Profiles
from timescore_core.composition.shares import Share
from timescore_core.numerics.arrays import Floats, Indices, Mask, Singles
from timescore_core.standard.settings import Settings
from timescore_core.standard.usual import Placed, Usual

FITTED_GENES, TYPE_GENES, STEM_GENES = 4000, 30, 10
SHARES = np.geomspace(1e-4, 0.5, 38)  # among which a detection limit is sought
_SMALL, _TRACE = 0.02, 0.003  # the shares of a type and of stem cells for which their genes are chosen
_Z_RANGE = (-1, 3)  # so that a few genes cannot speak for a whole type
_LEEWAY = 5  # times its fitted amount, up to which a raised gene counts as explained
_MINOR = 0.15  # of the largest type: a smaller one only makes up for what that type's profiles lack
_TAILS, _STEPS = 100, 7  # of the fit


class Found(NamedTuple):
    share: Share
    detection_limit: float


@dataclass(frozen=True, eq=False)
class Probes:
    """The compendium, as one stage of a standard sees it. Genes are the standard's."""

    types: NDArray[np.str_]  # of each profile, other than those of the standard's own type
    is_stem: Mask
    telling: Indices  # profiles x TYPE_GENES
    telling_amounts: Floats
    fitted: Indices  # the genes that differ most between types
    fitted_amounts: Singles  # profiles x those
    stem_genes: Indices  # none, if the compendium has no stem cells or the standard is of them
    stem_amounts: Floats
    stem_limit: Floats  # one number: the least median z that no member's scatter explains

    @classmethod
    def of(
        cls,
        profiles: Profiles,
        own_type: str,
        usual: Usual,
        typical: Placed,
        members: Floats,
        lability: Floats,
        settings: Settings,
    ) -> Self:
        """`members` are the departures of the standard's cultures, each with its line left out."""
        types, amounts, is_stem = np.array(profiles.cell_types), profiles.amounts, profiles.is_stem
        kept = types != own_type
        telling = _highest(usual.departures(typical, added=_SMALL * amounts[kept]), TYPE_GENES)
        fitted = np.sort(_highest(lability * np.isfinite(usual.logs), FITTED_GENES))
        genes, stem, limit = np.empty(0, np.intp), np.empty(0), settings.stem_limit
        if len(profiles.pluripotency_genes) >= STEM_GENES and own_type != profiles.pluripotent:
            stem = np.median(amounts[is_stem][:, profiles.pluripotency_genes], axis=0)
            best = _highest(usual.departures(typical, profiles.pluripotency_genes, _TRACE * stem), STEM_GENES)
            genes, stem = profiles.pluripotency_genes[best], stem[best]
            limit = max(limit, 2 * np.sqrt(2 * np.mean(np.median(members[:, genes], axis=1).clip(0) ** 2)))
        near = np.take_along_axis(amounts[kept], telling, 1)
        return cls(
            types[kept],
            is_stem[kept],
            telling,
            near,
            fitted,
            amounts[kept][:, fitted],
            genes,
            stem,
            np.array(limit),
        )

    @property
    def _others(self) -> list[str]:
        return list(np.unique(self.types[~self.is_stem]).tolist())

    def stem_cells(
        self, culture: Placed, departures: Floats, usual: Usual, settings: Settings
    ) -> Found | None:
        """None if the culture lacks the genes to show any."""
        genes = self.stem_genes
        if not len(genes):
            return None
        would_show = np.median(usual.departures(culture, genes, SHARES[:, None] * self.stem_amounts), axis=1)
        if not (is_seen := would_show > self.stem_limit).any():
            return None
        limit, own = (
            float(SHARES[is_seen.argmax()]),
            float(np.nanmedian(usual.amounts[genes] / self.stem_amounts)),
        )
        above = float(np.nanmedian((culture.amounts[genes] - usual.amounts[genes]) / self.stem_amounts))
        upper = min(settings.share_factor * (max(above, limit) + own), 1)
        if np.median(departures[genes]) <= self.stem_limit:
            return Found(Share(0.0, 0.0, upper), limit)
        return Found(Share(min(above, 1), min(above / settings.share_factor, 1), upper), limit)

    def other_types(
        self,
        culture: Placed,
        departures: Floats,
        usual: Usual,
        estimates: Mapping[str, Share],
        suspects: Sequence[str],
        settings: Settings,
    ) -> dict[str, Share]:
        """Those that are found or are among the `suspects`, the largest first.

        `estimates` are the compendium's, less the standard's own. Stem cells take part in the fit, so that
        their genes are not put down to an early stage, but have a measure of their own.
        """
        is_found = departures[self.telling].clip(*_Z_RANGE).mean(axis=1) > settings.type_limit
        if not (tried := np.isin(self.types, [*self.types[is_found], *suspects])).any():
            return {}
        weights, names = self._fit(culture, usual, tried, settings), self.types[tried]
        excess = culture.amounts[self.fitted] - weights[0] * usual.amounts[self.fitted]
        is_raised = departures[self.fitted] > settings.beyond
        is_explained = _LEEWAY * weights[1:] @ self.fitted_amounts[tried][:, is_raised] >= excess[is_raised]
        if is_explained.sum() + 1 < settings.explained * (is_raised.sum() + 1):
            return {}  # they are cells that the compendium lacks, and only share some genes with a type
        # A profile much like the standard can take any weight in the fit. So one of two other
        # witnesses must bear it out: its telling genes, or the compendium.
        above = np.nan_to_num(
            (culture.amounts[self.telling] - usual.amounts[self.telling]) / self.telling_amounts.clip(1e-6)
        )
        found, telling = {}, np.quantile(above, 0.75, axis=1) * is_found
        for name in np.unique(names).tolist():
            borne_out = max(
                telling[self.types == name].max(), estimates[name].fraction if name in estimates else 0
            )
            share = min(weights[1:][names == name].sum() / weights.sum(), settings.over_telling * borne_out)
            if share > 0:
                odds = settings.share_bias * share / max(1 - share, 1e-3)
                bounds = odds * settings.share_factor ** np.array([0, -1, 1])
                found[name] = Share(*(bounds / (1 + bounds)).tolist())
        least = _MINOR * max((share.fraction for share in found.values()), default=0)
        ranked = sorted(found.items(), key=lambda item: -item[1].fraction)
        return {name: share for name, share in ranked if share.fraction >= least and name in self._others}

    def detection_limits(self, culture: Placed, usual: Usual, settings: Settings) -> dict[str, float]:
        """Of each type, at the culture's depth and with its genes: the median over the type's profiles."""
        added = SHARES[::2, None, None] * self.telling_amounts
        is_seen = (
            usual.departures(culture, self.telling, added).clip(*_Z_RANGE).mean(axis=2) > settings.type_limit
        )
        limits = np.where(
            is_seen.any(axis=0), settings.type_margin * SHARES[::2][is_seen.argmax(axis=0)], 1
        ).clip(0, 1)
        return {name: float(np.median(limits[self.types == name])) for name in self._others}

    def _fit(self, culture: Placed, usual: Usual, tried: NDArray[np.bool_], settings: Settings) -> Floats:
        """The weights of the standard and of those profiles. Each part brings its own variance to a gene."""
        has = np.isfinite(culture.amounts[self.fitted] + usual.logs[self.fitted])
        genes = self.fitted[has]
        basis = np.vstack([usual.amounts[genes], self.fitted_amounts[tried].compress(has, axis=1)])
        observed, variance = culture.amounts[genes], usual.variance[genes] + culture.doubt[genes]
        weights = np.append(1, np.full(len(basis) - 1, 0.05 / (len(basis) - 1)))
        singles, found = basis.astype(np.float32), np.eye(len(basis))[0]
        for _ in range(_STEPS):
            own, foreign = weights[0] * basis[0] + usual.floor, weights[1:] @ basis[1:]
            spread = (
                own**2 * variance + (settings.profile_sd * foreign) ** 2 + culture.one_read * (own + foreign)
            )
            precision = 1 / (spread + (observed + usual.floor - own - foreign) ** 2 / _TAILS)
            found = nonnegative_fit(
                singles, precision.astype(np.float32), basis @ (precision * observed), found > 0
            )
            weights += 0.7 * (found - weights)
        return weights


def _highest(values: Floats, count: int) -> Indices:
    count = min(count, values.shape[-1])
    return np.argpartition(-values, count - 1, axis=-1)[..., :count]
