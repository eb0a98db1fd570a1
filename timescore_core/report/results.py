"""What a cohort's report is drawn from: stored results, every part of them optional."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.options import MapOptions
from timescore_core.physiospace.scoring.scores import PhysioScores
from timescore_core.timing.delay.comparison import Delay
from timescore_core.timing.fit import Fit
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.choice import rank_references


@dataclass(frozen=True, eq=False)
class TimingResults:
    """A cohort on one reference."""

    model: Fit | Reference  # a Fit brings the held-out samples that the cohort's fit is compared with
    scores: pl.DataFrame  # Scores.table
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


@dataclass(frozen=True, eq=False)
class TissueResults:
    """A cohort on one compendium."""

    compendium: Compendium
    scores: PhysioScores
    version: int | str | None = None


@dataclass(frozen=True, eq=False)
class CohortResults:
    timing: Mapping[str, TimingResults] = field(default_factory=dict)  # by the reference's name
    tissues: Mapping[str, TissueResults] = field(default_factory=dict)  # by the compendium's name
    samples: pl.DataFrame | None = None  # Study.samples
    by: str | None = None  # its column of conditions, which colours the samples
    baseline: str | None = None  # the condition that lags are measured against
    notes: Sequence[str] = ()  # Study.notes: what was read and dropped
    # "timing scores on mouse" -> why there are none
    declined: Mapping[str, str] = field(default_factory=dict)
    mapping: MapOptions | None = None  # that gave the PhysioScores, for the methods paragraph

    @property
    def ranking(self) -> pl.DataFrame:
        """The references, the one that fits best first."""
        errors = {name: timing.fit.error_days for name, timing in self.timing.items() if timing.fit}
        return rank_references({name: timing.scores for name, timing in self.timing.items()}, errors)

    def labelled(self, scores: pl.DataFrame) -> pl.DataFrame:
        """The scores with each sample's `condition`: from column `by`, or else from one of that name."""
        column = self.by or "condition"
        if self.samples is None or column not in self.samples:
            return scores
        conditions = self.samples.select("sample_id", condition=self.samples[column])
        return scores.join(conditions, "sample_id", "left", maintain_order="left")
