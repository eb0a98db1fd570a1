"""All that the earlier stages know of one culture, as the typed values that measurements take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from timescore_core.cell_types.in_compendium import compendium_types
from timescore_core.cell_types.markers import Evidence
from timescore_core.cell_types.tree import CellType
from timescore_core.checking.expected import Aim
from timescore_core.checking.models import Models
from timescore_core.checking.options import Criteria
from timescore_core.composition.estimate import Composition
from timescore_core.composition.profiles import UNKNOWN, Profiles
from timescore_core.composition.shares import Share
from timescore_core.genes.identifiers import symbols
from timescore_core.health.genome import Genome
from timescore_core.health.programmes import Rise
from timescore_core.health.sex import Sex
from timescore_core.standard.likeness import Likeness
from timescore_core.studies.pooling import per_million
from timescore_core.studies.study import Study
from timescore_core.studies.times import Times
from timescore_core.timing.scoring.time_unit import suit_the_other_unit

MIN_LABS = 2  # with fewer, a compendium cannot tell a type from the ways of one lab


@dataclass(frozen=True)
class Dish:
    identity: str
    purity: float | None
    unexplained: float
    shares: Mapping[str, Share]  # of each type, and of what is unexplained
    stem_cells: Share | None  # None where they cannot be measured
    detection_limit: float | None
    stem_cells_hidden_by: str | None  # what about the table makes them hard to see
    background: float | None  # the share of the reads that is spread over all genes
    problem: str | None  # why nothing can be told
    confidence: float | None

    def share(self, cell_type: str) -> float:
        return self.shares[cell_type].fraction


NO_DISH = Dish(UNKNOWN, **dict.fromkeys(list(Dish.__dataclass_fields__)[1:]) | {"shares": {}})  # type: ignore[arg-type]


@dataclass(frozen=True)
class ByMarkers:
    lineage: CellType
    alike: float | None  # its share with its stand-ins; None if the compendium lacks the lineage


@dataclass(frozen=True)
class Date:
    reference: str
    predicted_time: float | None
    lower: float | None
    upper: float | None
    status: str
    reason: str | None
    time_unit: str

    def allows(self, time: float) -> bool:
        return (self.lower is None or self.lower <= time) and (self.upper is None or time <= self.upper)


@dataclass(frozen=True)
class Health:
    """Text says why there is no answer."""

    rises: Mapping[str, Rise | str]  # of the programmes that apply to its type
    genome: Genome | str
    sex: Sex
    against: str  # standard, or other labs


@dataclass(frozen=True, eq=False)
class Batch:
    """Some cultures that are judged together, though each on its own evidence."""

    study: Study
    models: Models
    criteria: Criteria
    times: Times | None
    evidence: Evidence  # of the cell types' markers
    attested: Aim | None = None  # what the standard's cultures were said to be

    @cached_property
    def compendium_types(self) -> dict[str, CellType]:
        return compendium_types(self.evidence.types, self.models.profiles)

    @cached_property
    def sex_column(self) -> str | None:
        return self.study.find_column("sex", "gender", "donor_sex")

    @cached_property
    def scarce_types(self) -> frozenset[str]:
        """Of which too few labs gave the compendium cultures. Any neurons will do for dopaminergic ones."""
        profiles, types, scarce = self.models.profiles, self.evidence.types, set()
        evidence, labs = Evidence.of_compendium(profiles, types), np.array(profiles.labs)
        lineages = np.array([types.lineage(self.compendium_types[name]).name for name in profiles.cell_types])
        for one in types:
            *kinds, lineage = types.broader(one)
            holds = evidence.holds([one, *(kind for kind in kinds if kind.least)][-1])
            if len(set(labs[holds & profiles.is_culture & (lineages == lineage.name)])) < MIN_LABS:
                scarce.add(one.name)
        return frozenset(scarce)

    @cached_property
    def per_million(self) -> Mapping[str, Any]:
        """Each gene's values in all samples, by its symbol."""
        scaled, genes = per_million(self.study), self.study.genes
        return {symbol or gene: row for gene, symbol, row in zip(genes, symbols(genes), scaled, strict=True)}


@dataclass(frozen=True, eq=False)
class Culture:
    batch: Batch
    index: int
    aim: Aim | None
    dish: Dish
    dates: tuple[Date, ...]  # one for each lineage that it may be of. The first is its date
    compared: Likeness | str | None = None  # with a standard, or why that cannot be done
    by_markers: ByMarkers | None = None  # where its markers name it and the compendium cannot
    marked: frozenset[str] = frozenset()  # the compendium's types that its markers show
    health: Health | str = "too little data"

    @property
    def profiles(self) -> Profiles:
        return self.batch.models.profiles

    @property
    def likeness(self) -> Likeness | None:
        return self.compared if isinstance(self.compared, Likeness) else None

    @property
    def is_attested(self) -> bool:
        """It is like a standard that was accepted as its target, at its own stage."""
        is_meant = self.aim is not None and self.aim == self.batch.attested
        return is_meant and self.is_like_its_standard and bool(self.likeness and self.likeness.is_its_stage)

    @property
    def is_like_its_standard(self) -> bool:
        return self.likeness is not None and self.likeness.distance <= self.criteria.max_distance

    @cached_property
    def expected(self) -> str | None:
        """The compendium's type that stands for its target."""
        return self.aim.expected(self.dish.identity, self.profiles) if self.aim else None

    @property
    def criteria(self) -> Criteria:
        return self.batch.criteria

    @property
    def date(self) -> Date | None:
        return self.dates[0] if self.dates else None

    def per_million(self, symbol: str) -> float | None:
        """None for a gene that was not measured."""
        row = self.batch.per_million.get(symbol)
        return None if row is None or np.isnan(row[self.index]) else float(row[self.index])

    @property
    def time_unit(self) -> str:
        return self.date.time_unit if self.date else "days"

    @cached_property
    def typed_time(self) -> float | None:
        """The recorded time, in `time_unit`. A bare number is taken to be in it."""
        if not (times := self.batch.times) or np.isnan(times.values[self.index]):
            return None
        hours = times.in_unit("hours" if self.time_unit == "hours" else "days")
        return float((times.values if times.assumed else hours)[self.index])

    @cached_property
    def has_doubtful_unit(self) -> bool:
        """Its time is a bare number that does not suit it, and would in the other unit."""
        time, date, by = self.typed_time, self.date, self.criteria.differentiated_by
        if time is None or not (self.batch.times and self.batch.times.assumed):
            return False
        if date and date.predicted_time is not None:
            return not date.allows(time) and suit_the_other_unit(time, date.predicted_time, date.time_unit)
        return (
            bool(self.dish.shares)
            and self.dish.identity in self.profiles.transient
            and time / 24 < by <= time
        )

    @cached_property
    def day(self) -> float | None:
        """The recorded day. A time whose unit is in doubt counts in the unit that suits it."""
        if self.typed_time is None:
            return None
        return self.typed_time / (24 if (self.time_unit == "hours") != self.has_doubtful_unit else 1)

    @property
    def is_stock(self) -> bool:
        """It is meant to stay undifferentiated, however many days it has been kept."""
        return bool(self.expected) and self.expected == self.profiles.pluripotent

    @property
    def is_stem_cells(self) -> bool:
        return self.is_stock or self.dish.identity == self.profiles.pluripotent

    @cached_property
    def is_early(self) -> bool:
        """By the recorded day. With none, by whether it is of a passing type, or is surely dated so early."""
        if self.day is not None:
            return self.day < self.criteria.differentiated_by
        latest = self.date.upper if self.date else None
        by = self.criteria.differentiated_by * (24 if self.time_unit == "hours" else 1)
        return self.dish.identity in self.profiles.transient or (latest is not None and latest < by)


def cultures_of(
    batch: Batch, aims: list[Aim | None], composition: Composition | None, dates: pl.DataFrame
) -> Iterator[Culture]:
    """`dates` is from `best_by_lineage`."""
    dated: dict[str, list[Date]] = {}
    for name, *date in dates.select("sample_id", *Date.__dataclass_fields__).rows():
        dated.setdefault(name, []).append(Date(*date))
    dishes = _dishes(composition) if composition else repeat(NO_DISH)
    for index, (name, aim, dish) in enumerate(zip(batch.study.sample_ids, aims, dishes, strict=False)):
        yield Culture(batch, index, aim, dish, tuple(dated.get(name, ())))


def _dishes(composition: Composition) -> Iterator[Dish]:
    types = composition.table["cell_type"].unique(maintain_order=True).to_list()
    count = composition.samples.height
    bounds = composition.table[Share._fields].to_numpy().reshape(count, len(types), -1).tolist()
    for index, row in enumerate(composition.samples.iter_rows(named=True)):
        shares = {name: Share(*share) for name, share in zip(types, bounds[index], strict=True)}
        yield Dish(
            row["identity"],
            row["purity"],
            row["unexplained"],
            shares,
            stem_cells_of(row),
            row["detection_limit"],
            row["stem_cells_hidden_by"],
            row["background"],
            row["problem"],
            row["confidence"],
        )


def with_dishes(found: Composition, cultures: Sequence[Culture]) -> Composition:
    """With the shares that their markers and their standard have left them."""
    bounds = np.array([share for culture in cultures for share in culture.dish.shares.values()]).round(5)
    return replace(found, table=found.table.with_columns(**dict(zip(Share._fields, bounds.T, strict=True))))


def stem_cells_of(row: Mapping[str, Any]) -> Share | None:
    """From a row of a composition's samples, or of the verdicts."""
    share = row["pluripotent"]
    return None if share is None else Share(share, row["pluripotent_lower"], row["pluripotent_upper"])
