"""The one value that holds the models which a cohort is judged by."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from timescore_core.composition.estimate import compose
from timescore_core.composition.profiles import Profiles
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.standard.model import Standard
from timescore_core.standard.terms import Terms
from timescore_core.studies.study import Study
from timescore_core.timing.fit import Fit
from timescore_core.timing.reference.model import Reference


@dataclass(frozen=True, eq=False)
class NamedCompendium:
    name: str
    compendium: Compendium
    version: int | None = None
    folder: Path | None = None


@dataclass(frozen=True, eq=False)
class NamedStandard:
    name: str
    standard: Standard
    version: int | None = None
    folder: Path | None = None

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.standard)


@dataclass(frozen=True, eq=False)
class NamedReference:
    """It is loaded only if a sample needs it, or if that is the way to learn its lineage."""

    name: str
    source: Reference | Path | Callable[[], Reference | Path]
    lineage: str | None = None
    version: int | None = None
    judge: Profiles | None = None  # the compendium that it is likely to hold a copy of

    @cached_property
    def found(self) -> Reference | Path:
        return self.source() if callable(self.source) else self.source

    @cached_property
    def reference(self) -> Reference:
        return Reference.load(self.found, self.judge) if isinstance(self.found, Path) else self.found

    @cached_property
    def fit(self) -> Fit | None:
        """With its validation, if that is at hand."""
        if isinstance(self.found, Path) and (self.found / "held_out.parquet").exists():
            return Fit.with_tables(self.reference, self.found)
        return None


@dataclass(frozen=True, eq=False)
class Models:
    cell_types: NamedCompendium | None = None
    references: dict[str, NamedReference] = field(default_factory=dict)
    like: NamedStandard | None = None
    _judged: dict[str, Reference] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        cell_types: NamedCompendium | None,
        *references: NamedReference,
        like: NamedStandard | None = None,
    ) -> "Models":
        return cls(cell_types, {named.name: named for named in references}, like)

    @property
    def compendium(self) -> Compendium:
        if self.cell_types is None:
            raise TimescoreError("Verdicts need a compendium of cell types.")
        return self.cell_types.compendium

    @property
    def profiles(self) -> Profiles:
        return self.compendium.require_profiles()

    def caveats(self, used: Iterable[str]) -> list[str]:
        """Those of the compendium, and of these references."""
        own = self.cell_types.compendium.caveats if self.cell_types else ()
        return [*own, *(text for name in used for text in self.references[name].reference.caveats)]

    @property
    def lacking(self) -> tuple[str, ...]:
        return self.cell_types.compendium.lacking if self.cell_types else ()

    def reference(self, name: str) -> Reference:
        """It keeps the judge that it records. One that records none is judged by the compendium at hand."""
        own = self.references[name].reference
        return own if own.judge else self._judged_here(name)

    @cached_property
    def ways(self) -> dict[str, list[str]]:
        """The compendium's types that each reference passes through, its last first. Empty if not known."""
        return {name: self._way(named) for name, named in self.references.items() if self.cell_types}

    @property
    def lineages(self) -> list[str]:
        return [way[0] for way in self.ways.values() if way]

    def _way(self, named: NamedReference) -> list[str]:
        if named.lineage:
            return self.profiles.way_to(named.lineage)
        judge = named.reference.judge
        if not (judge and judge.profiles.checksum == self.profiles.checksum):
            judge = self._judged_here(named.name).judge
        return judge.way if judge else []

    def _judged_here(self, name: str) -> Reference:
        if name not in self._judged:
            own, here = self.references[name].reference, self.cell_types
            profiles = here and here.compendium.profiles
            self._judged[name] = own.judged_by(here.name, profiles) if here and profiles else own
        return self._judged[name]


def most_confident(compositions: Sequence[pl.DataFrame]) -> int:
    """Of one cohort's `Composition.samples` on several compendia, the one that its verdicts rest on."""
    return int(np.argmax([samples["confidence"].fill_null(0).to_numpy().mean() for samples in compositions]))


def best_compendium(known: Iterable[NamedCompendium], study: Study) -> NamedCompendium | None:
    """The same, from the study. One with no profiles, or of another species, is passed over."""
    composed = {}
    for named in known:
        with suppress(TimescoreError):
            composed[named] = compose(study, named.compendium.require_profiles()).samples
    return list(composed)[most_confident(list(composed.values()))] if composed else None
