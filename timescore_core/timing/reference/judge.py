"""The compendium that judges whether a sample is of a reference's lineage. The reference keeps a copy."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from timescore_core.composition.estimate import Composition, compose
from timescore_core.composition.profiles import UNKNOWN, Profiles
from timescore_core.errors import TimescoreError
from timescore_core.files.storage import part_of, prefixed
from timescore_core.numerics.arrays import Arrays, Floats, Mask
from timescore_core.studies.study import Study

_PREFIX = "judge_"  # of its arrays, among the reference's
_KNOWN_FROM = 0.5  # the purity of a course's end, below which its type is only the nearest that there is


@dataclass(frozen=True, eq=False)
class Judge:
    name: str  # of the compendium
    profiles: Profiles
    way: list[str]  # the types that the course passes through, its last first
    usual: Floats  # each type's share in the reference's own last cultures

    @classmethod
    def of(cls, name: str, profiles: Profiles, lineage: str | None, course: Study) -> Self | None:
        """For the lineage that is named, or else that of the last timepoint. None if it has no such type.

        `course` is the reference's mean at each timepoint. The types that it passes through are on its way.
        """
        is_named, none = lineage in profiles.types, np.zeros(len(profiles.types))
        if is_named and profiles.precursors:
            return cls(name, profiles, profiles.way_to(str(lineage)), none)
        try:
            found = compose(course, profiles)
        except TimescoreError:  # another species
            return None
        if not is_named and (found.samples["purity"][-1] or 0) < _KNOWN_FROM:
            return None
        passed = found.samples["identity"].to_list()
        last = str(lineage) if is_named else passed[-1]
        way = [name for name in dict.fromkeys([*profiles.way_to(last), *passed]) if name != UNKNOWN]
        return cls(name, profiles, way, none if is_named else found.fractions[-1])

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        profiles, arrays = self.profiles.stored()
        described = {"name": self.name, "way": self.way, "usual": self.usual.tolist(), "profiles": profiles}
        return described, prefixed(_PREFIX, arrays)

    @classmethod
    def from_stored(cls, described: dict[str, Any], arrays: Arrays, at_hand: Profiles | None) -> Self:
        if at_hand and at_hand.checksum == described["profiles"]["checksum"]:
            profiles = at_hand
        else:
            profiles = Profiles.from_stored(described["profiles"], part_of(_PREFIX, arrays))
        return cls(described["name"], profiles, described["way"], np.array(described["usual"]))


def may_belong(composition: Composition, way: list[str]) -> Mask:
    """Each sample is of one of those types, or is an unknown stage that seems to be of no other."""
    profiles, identity = composition.profiles, pl.col("identity")
    signs = composition.weights @ profiles.membership, composition.switched_on
    seems_so = pl.Series(np.isin(profiles.types, way)[np.argmax(signs, axis=2)].all(axis=0))
    is_unknown = (identity == UNKNOWN) & pl.col("problem").is_null()
    return composition.samples.select(identity.is_in(way) | (is_unknown & seems_so)).to_series().to_numpy()
