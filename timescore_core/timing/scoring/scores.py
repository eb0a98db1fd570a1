"""Each sample's time, interval and status. No result depends on the other samples."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from timescore_core.arrays import Floats, Mask
from timescore_core.errors import TimescoreError, listing
from timescore_core.study import Study
from timescore_core.threads import blocks, one_blas_thread
from timescore_core.times import read_times, without_stage_names
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.clock import Readings, fit_clock, genes_for_intervals
from timescore_core.timing.reference.model import Normalized, Reference
from timescore_core.timing.scoring import screening
from timescore_core.timing.scoring.swaps import possible_swaps
from timescore_core.timing.scoring.time_unit import require_suitable_times

SCORE_COLUMNS: dict[str, Any] = {
    "sample_id": pl.String,
    **dict.fromkeys(("observed_time", "predicted_time", "differentiation_score"), pl.Float64),
    **dict.fromkeys(("squared_distance", "nearest_time", "lower", "upper"), pl.Float64),
    "status": pl.String,
    "genes_used": pl.Int64,
    **dict.fromkeys(("correlation", "misfit"), pl.Float64),
    **dict.fromkeys(("time_unit", "calibrated_on", "reason"), pl.String),
}
_CHUNKS_IN_FLIGHT = 4


@dataclass(frozen=True, eq=False)
class Scores:
    table: pl.DataFrame
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Chunk(Scores):
    unitless: str | None  # the column of times, if their unit was assumed


def score(study: Study, reference: Reference, options: ScoreOptions | None = None) -> Scores:
    return score_chunks([study], reference, options)


def score_chunks(
    chunks: Iterable[Study],
    reference: Reference,
    options: ScoreOptions | None = None,
    executor: Executor | None = None,
) -> Scores:
    """Score a cohort that arrives some samples at a time."""
    options = options or ScoreOptions()
    if reference.shortfall:
        raise TimescoreError(reference.shortfall)
    parts = list(_scored_chunks(chunks, reference, options, executor))
    table = pl.concat(part.table for part in parts)
    if reference.scale.kind == "supplied" and table["reason"].str.contains("scale").fill_null(False).all():
        raise TimescoreError(f"Sample '{table['sample_id'][0]}', like all others: {table['reason'][0]}.")
    if column := next((part.unitless for part in parts if part.unitless), None):
        require_suitable_times(table, reference, column)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Scores(table, (*notes, *_notes(table, reference)))


def _scored_chunks(
    chunks: Iterable[Study], reference: Reference, options: ScoreOptions, executor: Executor | None
) -> Iterator[_Chunk]:
    # Executor.map would read every chunk into memory before the first is scored.
    pending: deque[Future[_Chunk]] = deque()
    for chunk in chunks:
        if executor is None:
            yield _score_chunk(chunk, reference, options)
            continue
        pending.append(executor.submit(_score_chunk, chunk, reference, options))
        if len(pending) == _CHUNKS_IN_FLIGHT:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


@one_blas_thread()
def _score_chunk(study: Study, reference: Reference, options: ScoreOptions) -> _Chunk:
    study = without_stage_names(study, options.time)
    times = read_times(study, options.time, options.time_unit, reference.time_unit)
    observed = times.in_unit(reference.time_unit) if times else np.full(study.samples.height, np.nan)
    normalized = reference.normalize(study)
    table = score_normalized(normalized, observed, reference, options)
    return _Chunk(table, normalized.study.notes, times.column if times and times.assumed else None)


def score_normalized(
    normalized: Normalized, observed: Floats, reference: Reference, options: ScoreOptions
) -> pl.DataFrame:
    """The model is refitted on the genes that a sample has, once for all samples that have the same."""
    _, rows, shared = np.intersect1d(normalized.genes, reference.temporal, return_indices=True)
    values = normalized.values[rows]
    measured, markers = np.isfinite(values), screening.marker_genes(reference)
    refusals = screening.library_refusals(normalized, reference)
    ratios = screening.ratio_refusals(normalized, reference)
    needed = screening.genes_needed(reference)
    limits = reference.settings.screening
    cut = limits.min_correlation if options.min_correlation is None else options.min_correlation
    cut += screening.lineage_margin(reference)
    results: list[dict[str, Any]] = [{} for _ in observed]
    for samples in _alike(measured):
        genes = shared[measured[:, samples[0]]]
        if len(genes) < needed:
            reason = f"{len(genes)} of the reference's temporal genes have a value, where {needed} are needed"
            for sample in samples:
                cause = refusals[sample] or screening.Refusal("low_quality", reason)
                results[sample] = {"genes_used": len(genes), **vars(cause)}
            continue
        trajectory, is_marker = reference.trajectory.take_genes(genes), markers[genes]
        clock = fit_clock(trajectory, reference.method, reference.variance, reference.settings)
        for part in (samples[block] for block in blocks(len(samples), 256)):
            theirs = values[:, part][measured[:, part[0]]]
            readings = clock.read(theirs)
            correlations = screening.best_correlation(
                theirs[is_marker], trajectory.means[is_marker], limits.min_markers
            )
            for index, sample in enumerate(part):
                lineage = screening.lineage_refusal(
                    correlations[index], int(is_marker.sum()), int(markers.sum()), cut, limits
                )
                refusal = refusals[sample] or lineage or ratios[sample]
                results[sample] = {
                    "genes_used": len(genes),
                    "correlation": correlations[index],
                    "misfit": readings.misfit[index],
                    "nearest_time": readings.nearest_time[index],
                    "squared_distance": readings.squared_distance[index],
                    **(vars(refusal) if refusal else _dated(readings, index, reference)),
                }
    table = pl.DataFrame(results, schema=SCORE_COLUMNS).with_columns(
        sample_id=normalized.study.samples["sample_id"],
        observed_time=pl.Series(observed),
        time_unit=pl.lit(reference.time_unit),
    )
    return table.with_columns(pl.col(pl.Float64).round(6).fill_nan(None))


def _alike(measured: Mask) -> Iterable[list[int]]:
    samples = defaultdict(list)
    for sample, pattern in enumerate(np.packbits(measured, axis=0).T):
        samples[pattern.tobytes()].append(sample)
    return samples.values()


def _dated(readings: Readings, index: int, reference: Reference) -> dict[str, Any]:
    first, last = reference.times[[0, -1]]
    time, lower, upper = readings.nearest_time[index], readings.lower[index], readings.upper[index]
    at_start, at_end = np.fmin(lower, time) <= first, np.fmax(upper, time) >= last
    status = "at_start" if at_start else "at_end" if at_end else "ok"
    return {
        "predicted_time": time,
        "differentiation_score": (time - first) / (last - first),
        "lower": None if at_start else lower,
        "upper": None if at_end else upper,
        "status": "ambiguous" if readings.ambiguous[index] or (at_start and at_end) else status,
        "calibrated_on": None if np.isnan(lower) else reference.calibrated_on,
    }


def _notes(table: pl.DataFrame, reference: Reference) -> Iterator[str]:
    dated, intervals = table["predicted_time"].count(), reference.settings.intervals
    yield f"{dated:,} of {table.height:,} samples are dated, in {reference.time_unit} ({reference.method})."
    for status in ("off_trajectory", "low_quality"):
        if names := table.filter(pl.col("status") == status)["sample_id"].to_list():
            yield f"Not dated, as {status}: {listing(names)}."
    yield {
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
            f"{intervals.unfamiliar:g}), as another lab's usually are. Their intervals are widened to "
            "whole timepoints."
        )
    if margin := screening.lineage_margin(reference):
        yield (
            "The reference's timepoints are all alike, so it tells lineages apart poorly. "
            f"The correlation that a sample needs is raised by {margin:g}."
        )
    if not reference.validated:
        yield "The reference is unvalidated: its error on held-out samples was not measured."
    if names := possible_swaps(table)["sample_id"].to_list():
        yield f"Far off the cohort's own trend, so possibly swapped labels: {listing(names)}."
