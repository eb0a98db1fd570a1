"""A frozen standard, and its folder of plain arrays and JSON."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from timescore_core.composition.shares import Share
from timescore_core.files.storage import model_files, open_model, part_of, prefixed, save_model, to_tsv
from timescore_core.genes.identifiers import is_human, symbols
from timescore_core.numerics.arrays import Floats
from timescore_core.results import Result
from timescore_core.standard.foreign import Probes
from timescore_core.standard.limits import LeftOut
from timescore_core.standard.settings import Settings
from timescore_core.standard.usual import Ruler, Usual
from timescore_core.studies.study import Units

FORMAT_VERSION = 1
MEMBER_COLUMNS = pl.Schema(
    dict.fromkeys(("sample_id", "group"), pl.String)
    | {"day": pl.Float64, "stage": pl.Int64, "distance": pl.Float64, "predicted_day": pl.Float64}
    | dict.fromkeys(("identity", "remark"), pl.String)
)


@dataclass(frozen=True, eq=False)
class Stage:
    """The standard's cultures of one day, or all of them."""

    day: float | None
    usual: Usual
    members: LeftOut
    examples: NDArray[np.float16]  # some of its cultures x genes: log(1 + amount)
    one_read: float  # in its cultures
    stem_cells: Share  # in its cultures, as the compendium finds them
    shares: dict[str, float]  # likewise, of each type
    usual_findings: tuple[str, ...]  # the codes on which the compendium would send some of them for review
    probes: Probes | None  # None with no compendium

    def stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        described = {
            name: getattr(self, name)
            for name in ("day", "one_read", "stem_cells", "shares", "usual_findings")
        }
        arrays: dict[str, NDArray[Any]] = {"logs": self.usual.logs, "variance": self.usual.variance}
        arrays |= {
            "left_out": self.members.left_out,
            "groups": self.members.groups,
            "examples": self.examples,
        }
        return described, arrays | (vars(self.probes) if self.probes else {})

    @classmethod
    def from_stored(cls, described: dict[str, Any], arrays: dict[str, Any], floor: float) -> Self:
        probes = Probes(**{f.name: arrays[f.name] for f in fields(Probes)}) if "types" in arrays else None
        typed: dict[str, Any] = {
            "members": LeftOut(arrays["left_out"], arrays["groups"]),
            "examples": arrays["examples"],
            "stem_cells": Share(*described["stem_cells"]),
            "usual_findings": tuple(described["usual_findings"]),
        }
        return cls(**described | typed, usual=Usual(arrays["logs"], arrays["variance"], floor), probes=probes)


@dataclass(frozen=True, eq=False, repr=False)
class Standard(Result):
    genes: tuple[str, ...]
    table: pl.DataFrame  # MEMBER_COLUMNS: each culture that was offered. One that was left out has no `stage`
    ruler: Ruler
    stages: tuple[Stage, ...]  # by day
    units: Units
    group: str | None  # the column of lines or batches
    expected: str | None  # the cell type, as it was typed
    compendium: str | None
    notes: tuple[str, ...]

    @property
    def settings(self) -> Settings:
        return self.ruler.settings

    @cached_property
    def is_human(self) -> bool:
        return is_human(self.genes)

    @cached_property
    def names(self) -> list[str]:
        """Each gene's symbol, where it has one."""
        known = symbols(self.genes) if self.is_human else self.genes
        return [symbol or gene for gene, symbol in zip(self.genes, known, strict=True)]

    @property
    def members(self) -> pl.DataFrame:
        return self.table.drop_nulls("stage")

    @property
    def headline(self) -> str:
        groups = f", with {self.members['group'].n_unique():,} values of {self.group}" if self.group else ""
        days = ", ".join(f"{stage.day:g}" for stage in self.stages if stage.day is not None)
        when = f", of day{'s' if len(self.stages) > 1 else ''} {days}" if days else ""
        return f"A standard of {self.members.height:,} cultures{when}{groups}."

    def save(self, folder: Path | str) -> None:
        described = {
            name: getattr(self, name) for name in ("units", "group", "expected", "compendium", "notes")
        }
        described |= {
            "members": self.table.to_dict(as_series=False),
            "settings": asdict(self.settings),
            "stages": [],
        }
        arrays: dict[str, Floats] = {"levels": self.ruler.levels, "lengths": self.ruler.lengths}
        for number, stage in enumerate(self.stages):
            fields_, own = stage.stored()
            described["stages"].append(fields_)
            arrays |= prefixed(f"{number}.", own)
        files = model_files("standard", FORMAT_VERSION, described | {"genes": self.genes}, arrays)
        save_model(Path(folder), "standard", files | {"members.tsv": to_tsv(self.table)})

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        with open_model(Path(folder), "standard", FORMAT_VERSION) as (_, described, arrays):
            settings = Settings(
                **described["settings"] | {"usual_sd": tuple(described["settings"]["usual_sd"])}
            )
            stages = tuple(
                Stage.from_stored(stage, part_of(f"{n}.", arrays), settings.floor)
                for n, stage in enumerate(described["stages"])
            )
            table, ruler = (
                pl.DataFrame(described["members"], MEMBER_COLUMNS),
                Ruler(arrays["levels"], arrays["lengths"], settings),
            )
            labels = (described[name] for name in ("units", "group", "expected", "compendium"))
            return cls(
                tuple(described["genes"]), table, ruler, stages, *labels, notes=tuple(described["notes"])
            )  # type: ignore[misc]
