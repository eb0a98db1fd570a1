"""Each sample's time, interval and status. No result depends on the other samples."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.errors import TimescoreError, listing
from timescore_core.study import Study
from timescore_core.threads import blocks, few_at_a_time, one_blas_thread
from timescore_core.times import read_times, without_stage_names
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.clock import genes_for_intervals
from timescore_core.timing.reference.model import Normalized, Reference
from timescore_core.timing.scoring import screening
from timescore_core.timing.scoring.contents import Contents, KnownContents, main_population
from timescore_core.timing.scoring.statuses import Judge
from timescore_core.timing.scoring.swaps import possible_swaps
from timescore_core.timing.scoring.time_unit import require_suitable_times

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


@dataclass(frozen=True, eq=False)
class Scores:
    table: pl.DataFrame
    notes: tuple[str, ...]
    swaps: pl.DataFrame  # samples whose recorded time may be another's


@dataclass(frozen=True, eq=False)
class _Chunk:
    table: pl.DataFrame  # with each sample's condition
    notes: tuple[str, ...]
    unitless: str | None  # the column of times, if their unit was assumed


def score(
    study: Study,
    reference: Reference,
    options: ScoreOptions | None = None,
    contents: KnownContents | None = None,
) -> Scores:
    return score_chunks([study], reference, options, contents=contents)


def score_chunks(
    chunks: Iterable[Study],
    reference: Reference,
    options: ScoreOptions | None = None,
    executor: Executor | None = None,
    contents: KnownContents | None = None,
) -> Scores:
    """Score a cohort that arrives some samples at a time. Known `contents` settle a sample's lineage."""
    options = options or ScoreOptions()
    if reference.shortfall:
        raise TimescoreError(reference.shortfall)
    parts = list(few_at_a_time(partial(_score_chunk, reference, options, contents), chunks, executor))
    table = pl.concat(part.table for part in parts)
    if reference.scale.kind == "supplied" and table["reason"].str.contains("scale").fill_null(False).all():
        raise TimescoreError(f"Sample '{table['sample_id'][0]}', like all others: {table['reason'][0]}.")
    if column := next((part.unitless for part in parts if part.unitless), None):
        require_suitable_times(table, reference, column)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    swaps = possible_swaps(table)
    return Scores(table.drop("condition"), (*notes, *_notes(table, swaps, reference)), swaps)


@one_blas_thread()
def _score_chunk(
    reference: Reference, options: ScoreOptions, contents: KnownContents | None, study: Study
) -> _Chunk:
    by_name = contents(study) if callable(contents) else contents or {}
    known = [by_name.get(name) for name in study.sample_ids]
    study = without_stage_names(study, options.time)
    times = read_times(study, options.time, options.time_unit, reference.time_unit)
    observed = times.in_unit(reference.time_unit) if times else np.full(study.samples.height, np.nan)
    normalized = reference.normalize(study)
    table = score_normalized(
        main_population(normalized, known, reference), observed, reference, options, known
    )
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
    judge, results = Judge(reference, options.min_correlation), []
    refusals = screening.library_refusals(normalized, reference)
    ratios = screening.ratio_refusals(normalized, reference)
    known = list(contents) or [None] * len(observed)
    for part in blocks(len(observed), 256):
        values = np.full((len(observed[part]), len(reference.genes)), np.nan)
        values[:, normalized.genes] = normalized.values.T[part]
        results += judge.results(values, refusals[part], ratios[part], known[part])
    table = pl.DataFrame(results, schema=SCORE_COLUMNS).with_columns(
        sample_id=normalized.study.samples["sample_id"],
        observed_time=pl.Series(observed),
        time_unit=pl.lit(reference.time_unit),
    )
    return table.with_columns(pl.col(pl.Float64).round(6).fill_nan(None))


def _notes(table: pl.DataFrame, swaps: pl.DataFrame, reference: Reference) -> Iterator[str]:
    dated, intervals = table["predicted_time"].count(), reference.settings.intervals
    yield f"{dated:,} of {table.height:,} samples are dated, in {reference.time_unit} ({reference.method})."
    for status in ("off_trajectory", "low_quality"):
        if names := table.filter(pl.col("status") == status)["sample_id"].to_list():
            yield f"Not dated, as {status}: {listing(names)}."
    if names := table.filter(status="mixed")["sample_id"].to_list():
        yield f"Mixed, so the date is that of the main population: {listing(names)}."
    yield {
        "labs": "The 90% intervals are calibrated on held-out labs.",
        "timepoints": "The 90% intervals are calibrated on one series' held-out timepoints, "
        "which understates a new batch's error.",
        "lines": "The 90% intervals are calibrated on held-out lines.",
        "replicates": "The 90% intervals are calibrated on replicates only, "
        "which understates a new batch's error.",
        None: "There are no intervals, because the reference has too few replicates or genes for them.",
    }[reference.calibrated_on]
    if reference.calibrated_on and (bare := dated - table["calibrated_on"].count()):
        needed = genes_for_intervals(reference.times, intervals)
        yield f"{bare:,} dated samples have no interval, which needs {needed:,} of the temporal genes."
    if unfamiliar := table.filter(pl.col("misfit") > intervals.unfamiliar)["calibrated_on"].count():
        yield (
            f"{unfamiliar:,} dated samples are unlike the reference's own (misfit above "
            f"{intervals.unfamiliar:g}){'' if reference.labs else ', as those of another lab usually are'}. "
            f"Their intervals are widened{'' if reference.smooth_path else ' to whole timepoints'}."
        )
        if not reference.labs:
            yield "One lab's course can still misdate another's by days. Prefer a reference of several labs."
    if margin := screening.lineage_margin(reference):
        yield (
            "The reference's timepoints are all alike, so it tells lineages apart poorly. "
            f"The correlation that a sample needs is raised by {margin:g}."
        )
    if not reference.validated:
        yield "The reference is unvalidated: its error on held-out samples was not measured."
    if names := swaps["sample_id"].to_list():
        yield f"Far off the cohort's own trend, so possibly swapped labels: {listing(names)}."
