"""The assets of the cohorts. A cohort and a model that do not go together are declined, and fail nothing."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from timescore_assets.defs.cohorts import checks, stored
from timescore_assets.defs.reading import raw_tables_of
from timescore_assets.defs.reporting import REPORT, drawn, provenance
from timescore_assets.defs.resources import Cluster
from timescore_assets.project.datasets import Dataset
from timescore_assets.project.settings import holds_changes
from timescore_assets.registry.models import Registry
from timescore_assets.store.declarations import AssetGroup, Output
from timescore_assets.store.steps import FILES, Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.errors import TimescoreError
from timescore_core.library import map_fold_changes
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.contrasts import NoContrast, choose_contrasts
from timescore_core.physiospace.mapping import map_study
from timescore_core.physiospace.options import MapOptions
from timescore_core.report.results import CohortResults
from timescore_core.times import is_time_column, read_times, without_stage_names
from timescore_core.timing.delay.comparison import Delay, estimate_delay
from timescore_core.timing.fit import Fit
from timescore_core.timing.options import DelayOptions, ScoreOptions
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.choice import describe_best, rank_references
from timescore_core.timing.scoring.deviations import deviating_genes
from timescore_core.timing.scoring.scores import score_chunks
from timescore_core.timing.scoring.swaps import possible_swaps

cohorts = AssetGroup("cohort")
raw_tables = raw_tables_of(cohorts)


def has_samples(dataset: Dataset) -> bool:
    return not holds_changes(dataset.settings)


def has_conditions(dataset: Dataset) -> bool:
    """Groups that are timepoints differ in time by design, which is no delay."""
    by, baseline, time = (dataset.settings.get(key) for key in ("by", "baseline", "time"))
    return has_samples(dataset) and by is not None and baseline is not None and not is_time_column(by, time)


@cohorts.asset(
    code_version="1",
    settings=(ScoreOptions,),
    checks=checks.GENE_OVERLAP,
    when=has_samples,
    for_each="reference",
)
def timing_scores(
    step: Step, raw_tables: Step, warehouse: Warehouse, registry: Registry, cluster: Cluster
) -> Output:
    """Each sample's time, interval and status, by the champion."""
    options, sheet = step.options(ScoreOptions), warehouse.sheet(raw_tables)
    reference = Reference.load(registry.folder(step.champion))
    read_times(without_stage_names(sheet, options.time), options.time, options.time_unit, reference.time_unit)
    with cluster.executor() as executor:
        try:
            scores = score_chunks(warehouse.chunks(raw_tables), reference, options, executor)
        except TimescoreError as error:  # the sheet and the settings are sound, so the pair is at fault
            return _declined(error)
    found = {"scores": scores.table, "possible_swaps": possible_swaps(scores.table)}
    if stored.fits_in_memory(raw_tables, sheet):
        found["deviating_genes"] = deviating_genes(warehouse.study(raw_tables), reference, scores.table)
    dated, used = scores.table["predicted_time"].count(), max(scores.table["genes_used"].fill_null(0))
    statuses = dict(scores.table["status"].value_counts().sort("status").rows())
    return Output(
        f"{dated:,} of {scores.table.height:,} samples are dated.",
        found,
        {"dated": dated, "genes_used": used, **statuses},
        scores.notes,
        [checks.gene_overlap(str(step.node.against), used, len(reference.temporal))],
    )


@cohorts.asset(code_version="1", settings=(MapOptions,), checks=checks.GENE_OVERLAP, for_each="compendium")
def physioscores(step: Step, raw_tables: Step, warehouse: Warehouse, registry: Registry) -> Output:
    """Each contrast's likeness to each tissue, by the champion."""
    options, compendium = step.options(MapOptions), Compendium.load(registry.folder(step.champion))
    sheet = warehouse.sheet(raw_tables).only(options.only)
    try:
        if not options.fold_changes:
            choose_contrasts(sheet, options)  # a mistyped column fails the cohort
    except NoContrast as error:
        return _declined(error)
    try:
        study = stored.compared(warehouse, raw_tables, sheet)
        scores = map_study(study, compendium, replace(options, only=()))
    except TimescoreError as error:
        return _declined(error)
    top, used = scores.top(), max(scores.table["genes_used"])
    tested, significant = top["significant"].count(), top["significant"].sum()
    return Output(
        f"Contrasts: {top.height:,}. Tested: {tested:,}. With a significant top tissue: {significant:,}.",
        {"physioscores": scores.table, "drivers": scores.drivers},
        {"contrasts": top.height, "genes_used": used},
        scores.notes,
        [checks.gene_overlap(str(step.node.against), used, len(compendium.genes))],
    )


@cohorts.asset(code_version="1", checks=checks.SUMMARY, figure="timeline")
def summary(
    raw_tables: Step,
    timing_scores: list[Step],
    physioscores: list[Step],
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """Which reference fits the cohort best. It fails only if the cohort gets nothing from any model."""
    results = [*timing_scores, *physioscores]
    declined = [result for result in results if result.record["declined"]]
    has_rows = any(result.has_rows for result in results)
    if declined and not has_rows:  # the other reasons are shown as warnings
        first = declined[0]
        raise TimescoreError(f"No model can score it. On {first.node.against}: {first.record['declined']}")
    timed = {str(one.node.against): one for one in timing_scores if one.has_rows}
    if not timed:
        why_not = results[0].record["headline"] if results else "There is no model to score it with."
        return Output("Mapped onto tissues, and not dated." if has_rows else why_not)
    scores = {name: warehouse.table(one, "scores") for name, one in timed.items()}
    fits = {name: Fit.load(registry.folder(one.champion)) for name, one in timed.items()}
    ranking = rank_references(scores, {name: fit.error_days for name, fit in fits.items()})
    best = ranking["reference"][0]
    dated, samples = scores[best]["predicted_time"].count(), scores[best].height
    made = [checks.undated_share(best, samples - dated, samples)]
    return Output(
        describe_best(ranking, scores[best]),
        {"reference_ranking": ranking},
        {"best_reference": best if dated else None, "dated": dated, "samples": samples},
        checks=[*made, checks.reference_error(best, fits[best])] if dated else made,
    )


@cohorts.asset(code_version="1", settings=(DelayOptions,), when=has_conditions, slow=True, figure="lags")
def delay(
    step: Step,
    raw_tables: Step,
    timing_scores: list[Step],
    summary: Step,
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """Each condition's lag, and the genes that differ beyond it.

    On the best reference only: on another lineage's, a mere delay would look like a difference.
    """
    options, best = step.options(DelayOptions), summary.record["facts"].get("best_reference")
    sheet = warehouse.sheet(raw_tables).only(options.only)
    sheet.label(str(options.by), str(options.baseline))
    sheet.column(options.group or "sample_id")
    if best is None:
        return _declined(TimescoreError("No reference dates any of the samples."))
    (champion,) = (one.champion for one in timing_scores if one.node.against == best)
    reference = Reference.load(registry.folder(champion))
    try:
        study = stored.compared(warehouse, raw_tables, sheet)
        found = estimate_delay(study, reference, replace(options, only=()))
    except TimescoreError as error:
        return _declined(error)
    estimated = found.table["lag"].count()
    headline = f"On {best}, a lag is estimable for {estimated} of {found.table.height} conditions."
    used = {"reference": pl.lit(best), "model_version": pl.lit(champion.number, pl.Int64)}
    tables = {"delay": found.table.with_columns(**used), "delay_genes": found.genes.with_columns(**used)}
    return Output(headline, tables, {"conditions": found.table.height, "estimable": estimated}, found.notes)


@cohorts.asset(code_version="1", settings=(MapOptions,), champions="compendium", slow=True)
def delay_tissues(step: Step, delay: Step, warehouse: Warehouse, registry: Registry) -> Output:
    """The tissue that each condition's remaining difference points to."""
    if not delay.record["rows"].get("delay_genes"):
        return Output("No genes were tested, so there is no difference to map.")
    lags = warehouse.table(delay, "delay", origin=True).drop("cohort", "fingerprint")
    found = Delay(lags, warehouse.table(delay, "delay_genes"), ())
    dated_by = lags["contrast", "reference", "model_version"]
    named, mapped, notes = [], [], []
    for version in step.champions:
        compendium, name = Compendium.load(registry.folder(version)), version.model[1]
        try:
            scores = map_fold_changes(found.fold_changes, compendium, step.options(MapOptions)).table
        except TimescoreError as error:
            notes.append(f"The remaining difference is not mapped onto {name}: {error}")
            continue
        used = {"compendium": pl.lit(name), "compendium_version": pl.lit(version.number, pl.Int64)}
        named.append(found.with_tissues(scores).with_columns(**used))
        mapped.append(scores.join(dated_by, "contrast", maintain_order="left").with_columns(**used))
    if not named:
        return Output("No compendium shares enough of the genes.", notes=notes)
    tables = {"delay_tissues": pl.concat(named), "delay_physioscores": pl.concat(mapped)}
    pointing = tables["delay_tissues"].drop_nulls("points_to")["contrast"].n_unique()
    return Output(f"Conditions whose difference points to a tissue: {pointing}.", tables, notes=notes)


@cohorts.asset(code_version="1", settings=(MapOptions, DelayOptions), **REPORT)
def report(
    step: Step,
    folder: Path,
    raw_tables: Step,
    timing_scores: list[Step],
    physioscores: list[Step],
    summary: Step,
    delay: list[Step],
    delay_tissues: list[Step],
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """report.html and its figures, drawn from the stored results."""
    from timescore_core.report.cohort import write_cohort_report

    timing = {str(s.node.against): stored.timing(warehouse, registry, s) for s in timing_scores if s.has_rows}
    tissues = {
        str(s.node.against): stored.tissues(warehouse, registry, s) for s in physioscores if s.has_rows
    }
    for found in (one for one in delay if one.has_rows):
        best = summary.record["facts"]["best_reference"]
        timing[best] = stored.with_delay(warehouse, timing[best], found, delay_tissues)
    sheet, options = warehouse.sheet(raw_tables), step.options(MapOptions)
    by = sheet.find_column(options.by) if options.by else None
    baseline = sheet.label(by, str(options.baseline)) if by and delay else options.baseline
    empty = [one for one in (*timing_scores, *physioscores, *delay) if not one.has_rows]
    declined = {one.node.label: " ".join(one.record["notes"]) for one in empty}
    results = CohortResults(
        timing, tissues, sheet.samples, by, baseline, raw_tables.record["notes"], declined, options
    )
    return drawn(write_cohort_report(folder / FILES, step.dataset.name, results, provenance(step)))


def _declined(error: TimescoreError) -> Output:
    if isinstance(error, NoContrast):
        return Output(str(error), notes=[str(error)])
    return Output(f"Declined. {error}", notes=[str(error)], declined=str(error))
