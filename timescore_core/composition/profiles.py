"""A compendium's linear profiles: the mean amounts of one cell type, at one stage, in one lab."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from timescore_core.composition.amounts import Yardstick
from timescore_core.composition.own_genes import OwnGenes
from timescore_core.composition.settings import Calibration, Settings
from timescore_core.numerics.arrays import Arrays, Floats, Indices, Mask, Singles

UNEXPLAINED = "unexplained"
UNKNOWN = "unknown"
TISSUES = {"Fetal tissue": "embryo|fo?etal", "Adult tissue": "adult|^islets|^hepatocytes"}  # by their stages
_PLURIPOTENT = re.compile(r"(?i)pluripotent.*|undifferentiated.*|[hm]?(i?ps|es)c?s?([ _]cells?)?")
_ARRAYS = ("amounts", "spread", "markers", "pluripotency_genes")
_LABELS = ("genes", "cell_types", "labs", "stages")


@dataclass(frozen=True, eq=False)
class Profiles:
    genes: tuple[str, ...]
    amounts: Singles  # profiles x genes
    cell_types: tuple[str, ...]  # of each profile
    labs: tuple[str, ...]
    stages: tuple[str, ...]
    precursors: Mapping[str, str]  # the type that each arises from
    yardstick: Yardstick
    spread: Floats  # each gene's SD between labs, in natural logs
    markers: Indices  # the genes that tell the types apart
    own: OwnGenes
    pluripotency_genes: Indices
    settings: Settings
    calibration: Calibration
    accuracy: Mapping[str, Any] = field(default_factory=dict)  # on held-out labs, or else samples
    format_2: Mapping[str, Any] | None = None  # the numbers by which release 0.2.0 turned a fit into shares

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.cell_types)))

    @cached_property
    def membership(self) -> Floats:
        """Profiles x types, 1 or 0."""
        return np.eye(len(self.types))[[self.types.index(name) for name in self.cell_types]]

    @cached_property
    def transient(self) -> list[str]:
        """The types that give rise to others. The rest are final."""
        return [name for name in self.types if name in (self.pluripotent, *self.precursors.values())]

    @cached_property
    def is_culture(self) -> Mask:
        """Of each profile, by the name of its stage."""
        return np.array([not re.search("|".join(TISSUES.values()), stage.lower()) for stage in self.stages])

    @cached_property
    def lab_counts(self) -> Mapping[str, int]:
        """That have cultures of each type. The fewer, the less like them a new lab's are."""
        pairs = set(compress(zip(self.cell_types, self.labs, strict=True), self.is_culture))
        return Counter(cell_type for cell_type, _ in pairs)

    @cached_property
    def marker_amounts(self) -> Singles:
        return self.amounts.take(self.markers, axis=1)

    @cached_property
    def pluripotency_amounts(self) -> Singles:
        return self.amounts.take(self.pluripotency_genes, axis=1)

    @cached_property
    def mean_markers(self) -> Singles:
        return np.asarray(self.marker_amounts.mean(axis=0))

    @cached_property
    def marker_levels(self) -> Floats:
        """Their logs in a cell of no type in particular."""
        logs = np.log(self.marker_amounts + self.settings.floor)
        return np.asarray((self.membership / self.membership.sum(axis=0)).mean(axis=1) @ logs)

    @cached_property
    def mean_amounts(self) -> Floats:
        return np.asarray(self.amounts.mean(axis=0), dtype=np.float64)

    @cached_property
    def silent_genes(self) -> Indices:
        return np.argsort(self.mean_amounts, kind="stable")[
            : int(self.settings.silent_share * len(self.genes))
        ]

    @cached_property
    def blanks(self) -> Floats:
        """2 x types: the share, and the own genes, that a culture without the type may seem to have."""
        found = self.calibration
        return np.array([found.blanks.get(name, found.usual_blank) for name in self.types]).T

    @cached_property
    def margins(self) -> Floats:
        """2 x types, and what is unexplained: below and above, at a confidence of 0."""
        found = self.calibration
        return np.array(
            [found.margins.get(name, found.usual_margins) for name in (*self.types, UNEXPLAINED)]
        ).T

    @cached_property
    def pluripotent(self) -> str | None:
        return pluripotent_among(self.types)

    @cached_property
    def is_stem(self) -> Mask:
        """Of each profile."""
        return np.array([name == self.pluripotent for name in self.cell_types])

    def way_to(self, cell_type: str) -> list[str]:
        """The type itself, then its precursors, back to the pluripotent cell."""
        way = [cell_type]
        while (earlier := self.precursors.get(way[-1], self.pluripotent)) and earlier not in way:
            way.append(earlier)
        return way

    def largest_besides(
        self, shares: Mapping[str, float], stages: Collection[str]
    ) -> tuple[str | None, float]:
        """The off-target type: the largest that is neither one of the stages nor on the way to the first."""
        wanted = {*stages, *self.way_to(next(iter(stages)))}
        share, name = max(
            ((shares[name], name) for name in self.types if name not in wanted), default=(0, "")
        )
        return name if round(share, 2) else None, share

    @cached_property
    def checksum(self) -> str:
        """The same for every copy, so that a composition made with one serves the others."""
        described, arrays = self._contents()
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode())
        for name in sorted(arrays):
            digest.update(np.ascontiguousarray(arrays[name]).data)
        return digest.hexdigest()

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        described, arrays = self._contents()
        return described | {"checksum": self.checksum}, arrays

    def _contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        described = {name: getattr(self, name) for name in (*_LABELS, "precursors", "accuracy", "format_2")}
        described |= {"settings": asdict(self.settings), "calibration": asdict(self.calibration)}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        return described, arrays | asdict(self.yardstick) | vars(self.own)

    @classmethod
    def from_stored(cls, described: dict[str, Any], arrays: Arrays) -> Self:
        profiles = cls(
            **{name: tuple(described[name]) for name in _LABELS},  # type: ignore[arg-type]
            **{name: arrays[name] for name in _ARRAYS},  # type: ignore[arg-type]
            precursors=described["precursors"],
            yardstick=Yardstick(arrays["levels"], arrays["steady"], arrays["lengths"]),
            own=OwnGenes(arrays["own_genes"], arrays["elsewhere"], arrays["rises"]),
            settings=Settings(**described["settings"]),
            calibration=Calibration(**described["calibration"]),
            accuracy=described["accuracy"],
            format_2=described["format_2"],
        )
        if "checksum" in described:  # format 2 has none
            vars(profiles)["checksum"] = described["checksum"]
        return profiles


def pluripotent_among(types: tuple[str, ...]) -> str | None:
    """The type named like `pluripotent`, `iPSC` or `hESC`."""
    return next(filter(_PLURIPOTENT.fullmatch, types), None)
