"""Each sample's time, interval and status. No result depends on the other samples."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from timescore_core.composition.estimate import Composition, composition_for
from timescore_core.errors import TimescoreError, listing
from timescore_core.numerics.arrays import Floats, placed_rows
from timescore_core.numerics.threads import blocks, one_blas_thread
from timescore_core.results import Result, Routine
from timescore_core.studies.archives import by_parts
from timescore_core.studies.study import Study
from timescore_core.studies.times import recorded_times
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.clock import genes_for_intervals
from timescore_core.timing.reference.model import Normalized, Reference
from timescore_core.timing.scoring import screening
from timescore_core.timing.scoring.contents import Contents, known_contents, main_population
from timescore_core.timing.scoring.statuses import Dating
from timescore_core.timing.scoring.swaps import possible_swaps
from timescore_core.timing.scoring.time_unit import unit_in_doubt

SCORE_COLUMNS = pl.Schema(
    {
        "sample_id": pl.String,
        **dict.fromkeys(("observed_time", "predicted_time", "differentiation_score"), pl.Float64),
        **dict.fromkeys(("squared_distance", "nearest_time", "lower", "upper"), pl.Float64),
        "status": pl.String,
        "genes_used": pl.Int64,
        **dict.fromkeys(("correlation", "misfit"), pl.Float64),
        **dict.fromkeys(("time_unit", "calibrated_on", "reason"), pl.String),
    }
)
CALIBRATION = {
    "labs": Routine("The 90% intervals are calibrated on the reference's held-out labs."),
    "lines": Routine("The 90% intervals are calibrated on the reference's held-out lines."),
    "replicates": "The 90% intervals are calibrated on the reference's replicates only, "
    "so they understate the error for a new line or batch.",
    "timepoints": "The 90% intervals are calibrated on the held-out timepoints of one series, "
    "so they understate the error for a new line or batch.",
    None: "There are no intervals, because the reference has too few replicates or genes to calibrate them.",
}
UNVALIDATED = "The reference is unvalidated: its error on held-out samples was not measured."


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    table: pl.DataFrame
    notes: tuple[str, ...]
    swaps: pl.DataFrame  # samples whose recorded time may be another's
    reference: Reference
    doubt: str | None = None  # about the unit of the recorded times, which are then left out

    @property
    def headline(self) -> str:
        return f"{self.table['predicted_time'].count():,} of {self.table.height:,} samples are dated."

    def with_clear_times(self) -> Self:
        """For those who set the recorded times beside the dates."""
        if self.doubt:
            raise TimescoreError(self.doubt)
        return self


@dataclass(frozen=True, eq=False)
class _Chunk:
    table: pl.DataFrame  # with each sample's condition
    notes: tuple[str, ...]
    unitless: str | None  # the column of times, if their unit was assumed


def score(study: Study, reference: Reference, options: ScoreOptions | None = None) -> Scores:
    return score_chunks([study], reference, options).with_clear_times()


def score_chunks(
    chunks: Iterable[Study],
    reference: Reference,
    options: ScoreOptions | None = None,
    executor: Executor | None = None,
    known: Sequence[Composition] = (),
) -> Scores:
    """Score a cohort that arrives some samples at a time. `known` compositions are not made again."""
    options = options or ScoreOptions()
    if reference.shortfall:
        raise TimescoreError(reference.shortfall)
    if options.min_correlation is not None:
        reference = replace(reference, judge=None)
    parts = list(by_parts(partial(_score_chunk, reference, options, known), chunks, executor))
    table = pl.concat(part.table for part in parts)
    if reference.scale.kind == "supplied" and table["reason"].str.contains("scale").fill_null(False).all():
        raise TimescoreError(f"Sample '{table['sample_id'][0]}', like all others: {table['reason'][0]}.")
    column = next((part.unitless for part in parts if part.unitless), None)
    if doubt := column and unit_in_doubt(table, reference, column):
        table = table.with_columns(observed_time=pl.lit(None, pl.Float64))
    notes, swaps = dict.fromkeys(note for part in parts for note in part.notes), possible_swaps(table)
    return Scores(
        table.drop("condition"),
        (*reference.caveats, *notes, *_notes(table, swaps, reference)),
        swaps,
        reference,
        doubt,
    )


@one_blas_thread()
def _score_chunk(
    reference: Reference, options: ScoreOptions, known: Sequence[Composition], study: Study
) -> _Chunk:
    study, times = recorded_times(study, options, reference.time_unit)
    observed = times.in_unit(reference.time_unit) if times else np.full(study.samples.height, np.nan)
    normalized, judge = reference.normalize(study), reference.judge
    contents = known_contents(judge, composition_for(study, judge.profiles, known)) if judge else []
    main = main_population(normalized, contents, reference)
    table = score_normalized(main, observed, reference, options, contents)
    by, notes = study.find_column(options.by or "condition"), normalized.study.notes
    table = table.with_columns(condition=study.samples[by] if by else pl.lit(None, pl.String))
    if options.by and not by:
        notes += (f"There is no column '{options.by}', so the samples are taken as one condition.",)
    return _Chunk(table, notes, times.column if times and times.assumed else None)


def score_normalized(
    normalized: Normalized,
    observed: Floats,
    reference: Reference,
    options: ScoreOptions,
    contents: Sequence[Contents | None] = (),
) -> pl.DataFrame:
    """`contents` has one item a sample, or none."""
    dating, results = Dating(reference, options.min_correlation), []
    refusals = screening.library_refusals(normalized, reference)
    ratios = screening.ratio_refusals(normalized, reference)
    known = list(contents) or [None] * len(observed)
    for part in blocks(len(observed), 256):
        values = placed_rows(normalized.values[:, part], normalized.genes, len(reference.genes)).T
        results += dating.results(values, refusals[part], ratios[part], known[part])
    table = pl.DataFrame(results, schema=SCORE_COLUMNS).with_columns(
        sample_id=normalized.study.samples["sample_id"],
        observed_time=pl.Series(observed),
        time_unit=pl.lit(reference.time_unit),
    )
    return table.with_columns(pl.col(pl.Float64).round(6).fill_nan(None))


def _notes(table: pl.DataFrame, swaps: pl.DataFrame, reference: Reference) -> Iterator[str]:
    dated, intervals = table["predicted_time"].count(), reference.settings.intervals
    yield Routine(
        f"{dated:,} of {table.height:,} samples are dated, in {reference.time_unit} ({reference.method})."
    )
    yield (
        Routine(f"The lineage is judged by the compendium '{reference.judge.name}'.")
        if reference.judge
        else "No compendium judges the lineage, so the reference does alone, and may date a related one."
    )
    for status in ("off_trajectory", "low_quality"):
        if names := table.filter(pl.col("status") == status)["sample_id"].to_list():
            yield f"Not dated, as {status}: {listing(names)}."
    if names := table.filter(status="mixed")["sample_id"].to_list():
        yield f"Mixed, so the date is that of the main population: {listing(names)}."
    yield CALIBRATION[reference.calibrated_on]
    if reference.calibrated_on and (bare := dated - table["calibrated_on"].count()):
        needed = genes_for_intervals(reference.times, intervals)
        yield f"{bare:,} dated samples have no interval, which needs {needed:,} of the temporal genes."
    if unfamiliar := table.filter(pl.col("misfit") > intervals.unfamiliar)["calibrated_on"].count():
        yield (
            f"{unfamiliar:,} dated samples are unlike the reference's own (misfit above "
            f"{intervals.unfamiliar:g}){'' if reference.labs else ', as those of another lab usually are'}. "
            f"Their intervals are widened{'' if reference.smooth_path else ' to whole timepoints'}."
        )
    if margin := screening.lineage_margin(reference):
        yield (
            "The reference's timepoints are all alike, so it tells lineages apart poorly. "
            f"The correlation that a sample needs is raised by {margin:g}."
        )
    if not reference.validated:
        yield UNVALIDATED
    if names := swaps["sample_id"].to_list():
        yield f"Far off the cohort's own trend, so possibly swapped labels: {listing(names)}."
