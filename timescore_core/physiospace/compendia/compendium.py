"""Tissue signatures, which are the axes of a PhysioSpace, and the linear profiles of the same tissues."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from timescore_core.composition.profiles import Profiles
from timescore_core.earlier_releases.compendia import migrated_profiles
from timescore_core.errors import TimescoreError, listing
from timescore_core.files.storage import model_files, open_model, part_of, prefixed, save_model
from timescore_core.genes.identifiers import gene_positions
from timescore_core.health.dosage import Normal
from timescore_core.numerics.arrays import Floats, Mask

FORMAT_VERSION = 3  # 2 added the profiles, and 3 their backgrounds, blanks and margins
MAX_PROFILES = 1500


@dataclass(frozen=True, eq=False, repr=False)
class Compendium:
    """One signature a tissue, high for the genes that mark it."""

    genes: tuple[str, ...]
    signatures: tuple[str, ...]
    values: Floats  # genes x signatures; signed log10 p unless ready-made; NaN is missing
    clustering: Floats  # SciPy's linkage matrix: average linkage on 1 - Pearson's r
    sample_counts: tuple[int, ...] = ()  # the samples behind each signature; empty if ready-made
    notes: tuple[str, ...] = ()
    profiles: Profiles | None = None  # None in format 1, and where the atlas cannot give them
    caveats: tuple[str, ...] = ()  # said with every result
    lacking: tuple[str, ...] = ()  # the types that it should have, but whose data could not be had
    normal: Normal | None = None  # None before format 3, and with too few labs

    def __post_init__(self) -> None:
        count = len(self.signatures)
        if self.values.shape != (len(self.genes), count) or self.clustering.shape != (count - 1, 4):
            raise TimescoreError(
                f"The compendium's arrays do not fit its {len(self.genes):,} genes and {count:,} signatures. "
                "Build it again."
            )

    def __repr__(self) -> str:
        return (
            f"A compendium of {len(self.genes):,} genes and these signatures: {listing(self.signatures, 20)}."
        )

    @property
    def clustered(self) -> list[str]:
        """The signatures' names in the order of the dendrogram's leaves."""
        branches = [[name] for name in self.signatures]
        for left, right, _, _ in self.clustering:
            branches.append(branches[int(left)] + branches[int(right)])
        return branches[-1]

    def require_profiles(self) -> Profiles:
        if self.profiles is None:
            raise TimescoreError(
                "This compendium has signatures only, so it maps but gives no composition. It must be "
                "rebuilt with 'timescore signatures', from an atlas of expression values that has at most "
                f"{MAX_PROFILES:,} types and stages."
            )
        return self.profiles

    def normal_of(self, taught: Mask) -> Normal | None:
        """What those of its profiles tell of chromosomes. The usual ones are fitted when it is built."""
        profiles = self.require_profiles()
        if self.normal and np.array_equal(self.normal.taught, taught):
            return self.normal
        return Normal.of(profiles.amounts, profiles.labs, gene_positions(profiles.genes), taught)

    def table(self) -> pl.DataFrame:
        """`gene_id`, and one column a signature."""
        columns = {name: self.values[:, i] for i, name in enumerate(self.signatures)}
        return pl.DataFrame({"gene_id": self.genes, **columns}, nan_to_null=True)

    def save(self, folder: Path | str) -> None:
        save_model(Path(folder), "compendium", self.files())

    def files(self) -> dict[str, bytes]:
        fields = {name: getattr(self, name) for name in ("signatures", "sample_counts", "notes", "genes")}
        fields |= {name: held for name in ("caveats", "lacking") if (held := getattr(self, name))}
        arrays = {"values": self.values, "clustering": self.clustering}
        if self.profiles:
            fields["profiles"], more = self.profiles.stored()
            arrays |= more | prefixed("normal_", self.normal.stored() if self.normal else {})
        return model_files("compendium", FORMAT_VERSION, fields, arrays)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        with open_model(Path(folder), "compendium", FORMAT_VERSION) as (version, fields, arrays):
            described = fields.pop("profiles", None)
            if described and version == 2:
                described = migrated_profiles(described)
            return cls(
                **{name: tuple(value) for name, value in fields.items()},
                values=arrays["values"],
                clustering=arrays["clustering"],
                profiles=described and Profiles.from_stored(described, arrays),
                normal=Normal.from_stored(own) if (own := part_of("normal_", arrays)) else None,
            )
