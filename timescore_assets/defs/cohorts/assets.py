"""The assets of the cohorts. A cohort and a model that do not go together are declined, and fail nothing."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from timescore_assets.defs.cohorts import checks, stored
from timescore_assets.defs.reading import raw_tables_of
from timescore_assets.defs.resources import Cluster
from timescore_assets.project.datasets import Dataset
from timescore_assets.project.settings import holds_changes
from timescore_assets.registry.models import Registry
from timescore_assets.store.declarations import AssetGroup, Check, Output
from timescore_assets.store.steps import Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.batches.means import batch_means
from timescore_core.checking.checked import Checked
from timescore_core.checking.dating import dates_of
from timescore_core.checking.findings import all_measurements
from timescore_core.checking.options import CheckOptions, Criteria, LikeOptions
from timescore_core.checking.pipeline import judge
from timescore_core.composition.estimate import compose_chunks
from timescore_core.errors import TimescoreError, listing
from timescore_core.physiospace.contrasts import NoContrast, choose_contrasts
from timescore_core.physiospace.options import MapOptions
from timescore_core.report.answer import in_brief
from timescore_core.studies.times import recorded_times
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.scoring.choice import chosen_dates, describe_dates, rank_references
from timescore_core.timing.scoring.deviations import deviating_genes
from timescore_core.timing.scoring.scores import score_chunks

cohorts = AssetGroup("cohort")
raw_tables = raw_tables_of(cohorts)


def has_samples(dataset: Dataset) -> bool:
    return not holds_changes(dataset.settings)


@cohorts.asset(code_version="7", when=has_samples, for_each="compendium")
def composition(
    step: Step, folder: Path, raw_tables: Step, warehouse: Warehouse, registry: Registry, cluster: Cluster
) -> Output:
    """What is in each dish: the share of its RNA that each of the champion's cell types gives."""
    compendium = stored.compendium_in(registry.folder(step.champion))
    with cluster.executor() as executor:
        try:
            found = compose_chunks(warehouse.chunks(raw_tables), compendium.require_profiles(), executor)
        except TimescoreError as error:
            return declined(error)
    stored.save_fit(found, folder)
    identities = found.samples["identity"].value_counts().sort("count", "identity", descending=[True, False])
    return Output(
        f"Identities: {listing(f'{count:,} {name}' for name, count in identities.rows())}.",
        {"composition": found.table, "identities": found.samples},
        {"mean_unexplained": round(sum(found.samples["unexplained"]) / found.samples.height, 4)},
        found.notes,
    )


@cohorts.asset(
    code_version="3",
    settings=(ScoreOptions,),
    checks=checks.GENE_OVERLAP | checks.TIME_UNIT,
    when=has_samples,
    for_each="reference",
)
def timing_scores(
    step: Step,
    raw_tables: Step,
    composition: list[Step],
    warehouse: Warehouse,
    registry: Registry,
    cluster: Cluster,
) -> Output:
    """Each sample's time, interval and status, by the champion, given what is in its dish."""
    options, sheet = step.options(ScoreOptions), warehouse.sheet(raw_tables)
    models, known = stored.models(warehouse, registry, composition, [step])
    reference = models.reference(str(step.node.against))
    recorded_times(sheet, options, reference.time_unit)
    with cluster.executor() as executor:
        try:
            scores = score_chunks(warehouse.chunks(raw_tables), reference, options, executor, known)
        except TimescoreError as error:  # the sheet and the settings are sound, so the pair is at fault
            return declined(error)
    found = {"scores": scores.table, "possible_swaps": scores.swaps}
    if stored.fits_in_memory(raw_tables, sheet):
        found["deviating_genes"] = deviating_genes(warehouse.study(raw_tables), reference, scores.table)
    dated, used = scores.table["predicted_time"].count(), max(scores.table["genes_used"].fill_null(0))
    statuses = dict(scores.table["status"].value_counts().sort("status").rows())
    return Output(
        scores.headline,
        found,
        {"dated": dated, "genes_used": used, **statuses, "doubt": scores.doubt},
        scores.notes,
        [
            checks.gene_overlap(str(step.node.against), used, len(reference.temporal)),
            checks.time_unit(scores.doubt),
        ],
    )


@cohorts.asset(code_version="1", settings=(MapOptions,), checks=checks.GENE_OVERLAP, for_each="compendium")
def physioscores(step: Step, raw_tables: Step, warehouse: Warehouse, registry: Registry) -> Output:
    """Each contrast's likeness to each tissue, by the champion."""
    options, compendium = step.options(MapOptions), stored.compendium_in(registry.folder(step.champion))
    sheet = warehouse.sheet(raw_tables).only(options.only)
    try:
        if not options.fold_changes:
            choose_contrasts(sheet, options)  # a mistyped column fails the cohort
    except NoContrast as error:
        return declined(error)
    from timescore_core.physiospace.mapping import map_study

    try:
        study = stored.compared(warehouse, raw_tables, sheet)
        scores = map_study(study, compendium, replace(options, only=()))
    except TimescoreError as error:
        return declined(error)
    top, used = scores.top(), max(scores.table["genes_used"])
    tested, significant = top["significant"].count(), top["significant"].sum()
    return Output(
        f"Contrasts: {top.height:,}. Tested: {tested:,}. With a significant top tissue: {significant:,}.",
        {"physioscores": scores.table, "drivers": scores.drivers},
        {"contrasts": top.height, "genes_used": used},
        scores.notes,
        [checks.gene_overlap(str(step.node.against), used, len(compendium.genes))],
    )


@cohorts.asset(
    code_version="3", settings=(CheckOptions, LikeOptions), checks=checks.SUMMARY, figure="timeline"
)
def summary(
    step: Step,
    folder: Path,
    raw_tables: Step,
    composition: list[Step],
    timing_scores: list[Step],
    physioscores: list[Step],
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """Which reference dates each sample. It fails only if the cohort gets nothing from any model."""
    results = [*timing_scores, *physioscores]
    refused = [result for result in results if result.record["declined"]]
    has_rows = any(result.has_rows for result in results)
    if refused and not (
        has_rows or any(one.has_rows for one in composition) or step.options(LikeOptions).like
    ):
        first = refused[0]  # the other reasons are shown as warnings
        raise TimescoreError(f"No model can score it. On {first.node.against}: {first.record['declined']}")
    scores = {str(one.node.against): warehouse.table(one, "scores") for one in timing_scores if one.has_rows}
    (models, known), sheet = (
        stored.models(warehouse, registry, composition, timing_scores),
        warehouse.sheet(raw_tables),
    )
    by_lineage = dates_of(sheet, scores, next(iter(known), None), models, step.options(CheckOptions))
    by_lineage.write_parquet(folder / "dates.parquet")
    if not scores:
        why_not = results[0].record["headline"] if results else "There is no model to score it with."
        return Output("Mapped onto tissues, and not dated." if has_rows else why_not)
    fits = {name: fit for name in scores if (fit := models.references[name].fit)}
    dates, samples = chosen_dates(by_lineage, sheet.samples), sheet.samples.height
    ranking = rank_references(scores, dates, {name: fit.error_days for name, fit in fits.items()})
    best, dated = ranking["reference"][0], dates["predicted_time"].count()
    made = [checks.undated_share(samples - dated, samples)]
    return Output(
        describe_dates(dates, samples),
        {"reference_ranking": ranking},
        {"best_reference": best if dated else None, "dated": dated, "samples": samples},
        checks=[*made, checks.reference_error(best, fits[best])] if dated else made,
    )


@cohorts.asset(
    code_version="6 " + " ".join(f"{name} {one.version}" for name, one in all_measurements().items()),
    figure="composition",
    settings=(CheckOptions, LikeOptions, Criteria),
    checks=checks.VERDICTS,
    when=has_samples,
    champions=("compendium", "standard"),
)
def verdicts(
    step: Step,
    raw_tables: Step,
    composition: list[Step],
    timing_scores: list[Step],
    summary: Step,
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """Each culture's findings and verdict, from its stored composition and date."""
    models, known = stored.models(warehouse, registry, composition, timing_scores)
    models = replace(models, like=stored.standard(registry, step))
    if not (models.cell_types or models.like):
        why_not = "No compendium gives a composition, so there are no verdicts."
        return Output(
            f"{summary.record['headline']} {why_not}", checks=[Check("cultures_pass", False, why_not)]
        )
    stages = (
        models,
        step.options(CheckOptions),
        step.options(Criteria),
        next(iter(known), None),
        warehouse.table(summary, "dates"),
    )
    found = Checked.joined([judge(*stages, chunk) for chunk in warehouse.chunks(raw_tables)])
    versions = {name: named.version for name, named in models.references.items()}
    table = found.table.with_columns(
        model_version=pl.col("reference").replace_strict(versions, default=None, return_dtype=pl.Int64),
        compendium=pl.lit(compendium := models.cell_types.name if models.cell_types else None, pl.String),
        compendium_version=pl.lit(models.cell_types and models.cell_types.version, pl.Int64),
        standard_version=pl.lit(models.like and models.like.version, pl.Int64),
    )
    facts: dict[str, int | str | None] = {"compendium": compendium, **found.counts}
    closer = {"departures": found.departures} if models.like else {}
    return Output(
        f"{found.headline} {summary.record['headline']}" if summary.has_rows else found.headline,
        {
            "verdicts": table,
            "findings": found.findings,
            "markers": found.markers,
            "checked_composition": found.composition,
            "batch_means": batch_means(found),
            **found.details,
            **closer,
        },
        facts | in_brief(found),
        found.notes,
        [checks.all_pass(found)],
    )


def declined(error: TimescoreError) -> Output:
    if isinstance(error, NoContrast):
        return Output(str(error), notes=[str(error)])
    return Output(f"Declined. {error}", notes=[str(error)], declined=str(error))
