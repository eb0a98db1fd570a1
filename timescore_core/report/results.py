"""What a cohort's report is drawn from: stored results, every part of them optional."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import polars as pl

from timescore_core.study import Study
from timescore_core.timing.fit import Fit
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.choice import rank_references
from timescore_core.timing.scoring.scores import SCORE_COLUMNS

if TYPE_CHECKING:  # a report that lacks a part does not wait for its libraries
    from timescore_core.checking.batch import Checked
    from timescore_core.physiospace.compendia.compendium import Compendium
    from timescore_core.physiospace.options import MapOptions
    from timescore_core.physiospace.scoring.scores import PhysioScores
    from timescore_core.timing.delay.comparison import Delay

_DATE = ("sample_id", "observed_time", "predicted_time", "lower", "upper", "status", "time_unit")


@dataclass(frozen=True, eq=False)
class TimingResults:
    """A cohort on one reference."""

    model: Fit | Reference  # a Fit brings the held-out samples that the cohort's fit is compared with
    scores: pl.DataFrame = field(default_factory=pl.Schema(SCORE_COLUMNS).to_frame)  # Scores.table
    deviations: pl.DataFrame | None = None  # from `deviating_genes`
    delay: Delay | None = None
    # By compendium, the PhysioScores.table of `delay.fold_changes`.
    delay_tissues: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    notes: Sequence[str] = ()  # Scores.notes
    version: int | str | None = None  # of the model

    @property
    def reference(self) -> Reference:
        return self.model.reference if isinstance(self.model, Fit) else self.model

    @property
    def fit(self) -> Fit | None:
        return self.model if isinstance(self.model, Fit) else None

    def as_judged(self, verdicts: pl.DataFrame) -> Self:
        """These cultures only, with the dates that their verdicts rest on, which allow for their contents."""
        has_interval = pl.col("lower").is_not_null() | pl.col("upper").is_not_null()
        dates = verdicts.select(
            *_DATE, calibrated_on=pl.when(has_interval).then(pl.lit(self.reference.calibrated_on, pl.String))
        )
        rest = self.scores.drop(dates.columns[1:])
        scores = dates.join(rest, "sample_id", "left", maintain_order="left")
        deviations = None if self.deviations is None else self.deviations.join(dates, "sample_id", "semi")
        return replace(self, scores=scores, deviations=deviations)


@dataclass(frozen=True, eq=False)
class TissueResults:
    """A cohort on one compendium."""

    compendium: Compendium
    scores: PhysioScores
    version: int | str | None = None


@dataclass(frozen=True, eq=False)
class VerdictResults:
    """A cohort, checked."""

    checked: Checked
    compendium: str  # the name of the one that gave the composition
    version: int | str | None = None
    lineages: Sequence[str] = ()  # the cell types that the references on offer lead to


def lineages_of(references: Iterable[Reference], compendium: Compendium) -> list[str]:
    from timescore_core.checking.contents import Lineage

    return [name for one in references for name in Lineage.of(one, compendium.require_profiles()).way[:1]]


@dataclass(frozen=True, eq=False)
class CohortResults:
    timing: Mapping[str, TimingResults] = field(default_factory=dict)  # by the reference's name
    tissues: Mapping[str, TissueResults] = field(default_factory=dict)  # by the compendium's name
    samples: pl.DataFrame | None = None  # Study.samples
    by: str | None = None  # its column of conditions, which groups the samples
    baseline: str | None = None  # the condition that lags are measured against
    notes: Sequence[str] = ()  # Study.notes: what was read and dropped
    # "timing scores on mouse" -> why there are none
    declined: Mapping[str, str] = field(default_factory=dict)
    mapping: MapOptions | None = None  # that gave the PhysioScores, for the methods paragraph
    verdicts: VerdictResults | None = None

    @property
    def ranking(self) -> pl.DataFrame:
        """The references that scored the cohort, the one that fits best first."""
        scored = {name: timing for name, timing in self.timing.items() if timing.scores.height}
        errors = {name: timing.fit.error_days for name, timing in scored.items() if timing.fit}
        return rank_references({name: timing.scores for name, timing in scored.items()}, errors)

    @property
    def dating(self) -> dict[str, TimingResults]:
        """The references that the report's dates come from, the main one first."""
        if not self.verdicts:
            return {name: self.timing[name] for name in self.ranking["reference"].head(1)}
        dated = self.verdicts.checked.table.drop_nulls("predicted_time")
        used = dated["reference"].value_counts().sort("count", "reference", descending=[True, False])
        return {
            name: self.timing[name].as_judged(dated.filter(reference=name))
            for name in used["reference"]
            if name in self.timing
        }

    def labelled(self, scores: pl.DataFrame) -> pl.DataFrame:
        """The scores with each sample's `condition`: from column `by`, or else from one of that name."""
        sheet = self.verdicts.checked.samples if self.samples is None and self.verdicts else self.samples
        column = None if sheet is None else Study.of_sheet(sheet, "log").find_column(self.by or "condition")
        if sheet is None or column is None:
            return scores.with_columns(condition=pl.lit(None, pl.String))
        conditions = sheet.select("sample_id", condition=sheet[column])
        return scores.join(conditions, "sample_id", "left", maintain_order="left")
