"""One cohort against one model. A pair that does not go together is declined, and fails nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TypeVar

import polars as pl

from timescore_assets.assets.checks import check_gene_overlap
from timescore_assets.assets.task import Compute
from timescore_assets.outputs import Output
from timescore_assets.project import Project
from timescore_assets.resources.cluster import cluster
from timescore_assets.resources.registry import champion_folder
from timescore_assets.settings import make_options
from timescore_assets.steps import Step
from timescore_assets.studies import stored_chunks, stored_sheet, stored_study
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendium import Compendium
from timescore_core.physiospace.contrasts import NoContrast, choose_contrasts
from timescore_core.physiospace.mapping import map_study
from timescore_core.physiospace.options import MapOptions
from timescore_core.study import Study
from timescore_core.times import read_times, without_stage_names
from timescore_core.timing.delay import estimate_delay
from timescore_core.timing.deviations import deviating_genes
from timescore_core.timing.options import DelayOptions, ScoreOptions
from timescore_core.timing.reference import Reference
from timescore_core.timing.scoring import score_chunks
from timescore_core.timing.swaps import possible_swaps

MAX_VALUES = 50_000_000  # that a comparison of groups may hold in memory, several times over
T = TypeVar("T")


class _Declined(Exception):
    pass


def _declining(compute: Compute) -> Compute:
    @wraps(compute)
    def declining(project: Project, step: Step, folder: Path) -> Output:
        try:
            return compute(project, step, folder)
        except NoContrast as note:
            return Output(str(note), notes=[str(note)])
        except _Declined as reason:
            return Output(f"Declined. {reason}", notes=[str(reason)], declined=str(reason))

    return declining


def _matched(call: Callable[[], T]) -> T:
    """The sheet and the settings were checked before, so an error here is one of the pair."""
    try:
        return call()
    except NoContrast:
        raise
    except TimescoreError as error:
        raise _Declined(error) from error


@_declining
def timing_scores(project: Project, step: Step, folder: Path) -> Output:
    tables, options = step.need("raw_tables"), make_options(ScoreOptions, step.dataset.settings)
    reference, sheet = Reference.load(champion_folder(project, step)), stored_sheet(tables)
    read_times(without_stage_names(sheet, options.time), options.time, options.time_unit, reference.time_unit)
    with cluster(project) as executor:
        scores = _matched(lambda: score_chunks(stored_chunks(tables), reference, options, executor))
    found = {"scores": scores.table, "possible_swaps": possible_swaps(scores.table)}
    if _fits_in_memory(tables, sheet):
        found["deviating_genes"] = deviating_genes(stored_study(tables), reference, scores.table)
    dated, used = scores.table["predicted_time"].count(), max(scores.table["genes_used"].fill_null(0))
    statuses = dict(scores.table["status"].value_counts().sort("status").rows())
    return Output(
        f"{dated:,} of {scores.table.height:,} samples are dated.",
        found,
        {"dated": dated, "genes_used": used, **statuses},
        scores.notes,
        [check_gene_overlap(str(step.node.against), used, len(reference.temporal))],
    )


@_declining
def physioscores(project: Project, step: Step, folder: Path) -> Output:
    options = make_options(MapOptions, step.dataset.settings)
    compendium = Compendium.load(champion_folder(project, step))
    if not options.fold_changes:
        choose_contrasts(stored_sheet(step.need("raw_tables")).only(options.only), options)
    study = _compared(step, options.only)
    scores = _matched(lambda: map_study(study, compendium, replace(options, only=())))
    top, used = scores.top(), max(scores.table["genes_used"])
    tested, significant = top["significant"].count(), top["significant"].sum()
    return Output(
        f"Contrasts: {top.height:,}. Tested: {tested:,}. With a significant top tissue: {significant:,}.",
        {"physioscores": scores.table, "drivers": scores.drivers},
        {"contrasts": top.height, "genes_used": used},
        scores.notes,
        [check_gene_overlap(str(step.node.against), used, len(compendium.genes))],
    )


@_declining
def delay(project: Project, step: Step, folder: Path) -> Output:
    """On the best reference only: on another lineage's, a mere delay would look like a difference."""
    options = make_options(DelayOptions, step.dataset.settings)
    sheet = stored_sheet(step.need("raw_tables")).only(options.only)
    sheet.label(str(options.by), str(options.baseline))
    sheet.column(options.group or "sample_id")
    best = step.need("summary").record["facts"].get("best_reference")
    scored = next((one for one in step.upstream("timing_scores") if one.node.against == best), None)
    if scored is None:
        raise _Declined("No reference dates any of the samples.")
    reference, study = Reference.load(champion_folder(project, scored)), _compared(step, options.only)
    found = _matched(lambda: estimate_delay(study, reference, replace(options, only=())))
    estimated = found.table.filter(pl.col("lag").is_not_null()).height
    headline = f"On {best}, a lag is estimable for {estimated} of {found.table.height} conditions."
    used = {
        "reference": pl.lit(best),
        "model_version": pl.lit(scored.champion.number, pl.Int64),
    }
    tables = {"delay": found.table.with_columns(**used), "delay_genes": found.genes.with_columns(**used)}
    return Output(headline, tables, {"conditions": found.table.height, "estimable": estimated}, found.notes)


def _compared(step: Step, only: tuple[str, ...]) -> Study:
    tables = step.need("raw_tables")
    sheet = stored_sheet(tables).only(only)
    if not _fits_in_memory(tables, sheet):
        raise _Declined(f"{sheet.samples.height:,} samples are too many to compare. Choose some with 'only'.")
    return replace(stored_study(tables, sheet.samples["sample_id"] if only else None), notes=())


def _fits_in_memory(tables: Step, sheet: Study) -> bool:
    return bool(tables.record["facts"]["genes"] * sheet.samples.height <= MAX_VALUES)
