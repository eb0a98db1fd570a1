"""What a sample's composition says to a reference: whether it belongs there, and which reads are foreign."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.composition.estimate import Composition, compose
from timescore_core.composition.profiles import UNKNOWN, Profiles
from timescore_core.errors import TimescoreError
from timescore_core.study import Study
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.contents import Contents

MIXED_FROM = 0.2  # of the RNA
REMOVED_FROM = 0.1  # a smaller foreign share is within the fit's own error


@dataclass(frozen=True, eq=False)
class Lineage:
    """A reference's lineage, in one compendium's terms."""

    profiles: Profiles
    way: list[str]  # its last type first; empty if the compendium has none like it
    usual: Floats  # each type's share in the reference's own last cultures

    @classmethod
    def named(cls, name: str, profiles: Profiles) -> Self:
        return cls(profiles, profiles.way_to(name), np.zeros(len(profiles.types)))

    @classmethod
    def of(cls, reference: Reference, profiles: Profiles) -> Self:
        """The one that the reference names, or else that of its last timepoint.

        Where the compendium names no precursors, the types that the reference passes through stand for them.
        """
        is_named, none = reference.lineage in profiles.types, np.zeros(len(profiles.types))
        if is_named and profiles.precursors:
            return cls.named(str(reference.lineage), profiles)
        times = reference.times[-1:] if profiles.precursors else reference.times
        sheet = pl.DataFrame({"sample_id": list(map(str, times))})
        try:
            found = compose(Study(reference.genes, reference.expected(times), sheet, "log"), profiles)
        except TimescoreError:  # another species
            return cls(profiles, [], none)
        passed = found.samples["identity"].to_list()
        last = str(reference.lineage) if is_named else passed[-1]
        way = [name for name in dict.fromkeys([*profiles.way_to(last), *passed]) if name != UNKNOWN]
        return cls(profiles, [] if last == UNKNOWN else way, none if is_named else found.fractions[-1])

    def contents(self, composition: Composition, rows: list[int] | None = None) -> dict[str, Contents]:
        """By sample. The reference alone judges those that are left out: all, if its lineage is unknown."""
        profiles, found = self.profiles, {}
        is_foreign, fractions = ~np.isin(profiles.types, self.way), composition.fractions
        signs = composition.weights @ profiles.membership, composition.switched_on
        seems_foreign = is_foreign[np.argmax(signs, axis=2)].any(axis=0)
        for index in (range(len(fractions)) if rows is None else rows) if self.way else ():
            name, identity, problem = composition.samples["sample_id", "identity", "problem"].row(index)
            if problem:  # the reference will say so in its own words
                continue
            if identity == UNKNOWN and not seems_foreign[index]:  # perhaps a stage that the compendium lacks
                continue
            if identity not in self.way:
                what = "none of the compendium's types" if identity == UNKNOWN else identity
                found[name] = Contents(False, reason=f"it is {what}, not {self.way[0]}")
                continue
            beyond = np.where(is_foreign, fractions[index] - self.usual, 0)
            largest, foreign = int(beyond.argmax()), None
            if beyond[largest] >= REMOVED_FROM:
                weights = composition.weights[index].astype(np.float32)
                theirs = weights * (profiles.membership @ (beyond >= REMOVED_FROM)).astype(np.float32)
                foreign = (theirs @ profiles.amounts / (weights @ profiles.amounts + 1e-3)).astype(np.float64)
            is_mixed = bool(beyond[largest] >= MIXED_FROM)
            reason = (
                f"{fractions[index, largest]:.0%} of its RNA is {profiles.types[largest]}"
                if is_mixed
                else None
            )
            found[name] = Contents(True, is_mixed, foreign, profiles.genes, reason)
        return found

    def __call__(self, chunk: Study) -> dict[str, Contents]:
        return self.contents(compose(chunk, self.profiles)) if self.way else {}
