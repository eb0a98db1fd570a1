"""What a gene's absence from the table says: nothing if it was lost to its name, much if to a filter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from timescore_core.composition.profiles import Profiles
from timescore_core.numerics.arrays import Floats

_LEVELS = np.linspace(np.log(0.1), np.log(100), 8)  # of the amounts about which tables are cut
_LOWEST, _STEP = float(_LEVELS[0]), float(_LEVELS[1] - _LEVELS[0])
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Absence:
    chances: Floats  # that a gene is absent, at each of the levels at which the fit may have it
    anyway: float  # the same for the steady genes of the top level, which no filter drops

    @classmethod
    def of(cls, sample: Floats, fitted: Floats, profiles: Profiles) -> Self:
        is_absent = np.isnan(sample)
        logs = np.log(fitted + _TINY, dtype=np.float32)
        nearest = np.rint((logs - _LOWEST) / _STEP).clip(0, len(_LEVELS) - 1).astype(np.intp)
        genes, absent = (np.bincount(some, minlength=len(_LEVELS)) for some in (nearest, nearest[is_absent]))
        share, steady = absent.sum() / len(sample), profiles.yardstick.steady
        chances = (absent + share) / (genes + 1) + _TINY
        highest = steady[nearest[steady] == len(_LEVELS) - 1]
        anyway = (np.count_nonzero(is_absent[highest]) + share) / (len(highest) + 1)
        return cls(np.maximum.accumulate(chances[::-1])[::-1], float(anyway))

    def log_chance(self, amounts: Floats) -> Floats:
        return np.asarray(np.interp(np.log(amounts + _TINY), _LEVELS, np.log(self.chances)))

    def filled(self, sample: Floats, fitted: Floats) -> Floats:
        """With what each absent gene is likely to have: the fit's amount, unless a filter dropped it."""
        likely, absent = sample.copy(), np.flatnonzero(np.isnan(sample))
        expected, cut = fitted[absent], np.exp(np.interp(-0.5, -self.chances, _LEVELS))
        unfiltered = np.minimum(self.anyway / np.exp(self.log_chance(expected)), 1)
        likely[absent] = unfiltered * expected + (1 - unfiltered) * np.minimum(expected, cut / 2)
        return likely
