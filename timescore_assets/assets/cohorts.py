"""The assets of the cohorts, each of which is a partition."""

from pathlib import Path

import polars as pl

from timescore_assets.assets.checks import GENE_OVERLAP, SUMMARY, check_reference, check_undated
from timescore_assets.assets.datasets import RAW_TABLES
from timescore_assets.assets.reports import COHORT_REPORT
from timescore_assets.assets.scoring import delay, physioscores, timing_scores
from timescore_assets.assets.task import Task
from timescore_assets.outputs import Output, has_table, read_table
from timescore_assets.project import Project
from timescore_assets.resources.registry import champion_folder, version_folder
from timescore_assets.settings import make_options
from timescore_assets.steps import Step
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendium import Compendium
from timescore_core.physiospace.mapping import map_fold_changes
from timescore_core.physiospace.options import MapOptions
from timescore_core.timing.choice import rank_references
from timescore_core.timing.delay import Delay
from timescore_core.timing.fit import Fit


def delay_tissues(project: Project, step: Step, folder: Path) -> Output:
    options, timed = make_options(MapOptions, step.dataset.settings), step.need("delay")
    if not timed.record["rows"].get("delay_genes"):
        return Output("No genes were tested, so there is no difference to map.")
    lags = read_table(timed, "delay", origin=True).drop("cohort", "fingerprint")
    found = Delay(lags, read_table(timed, "delay_genes"), ())
    named, mapped, notes = [], [], []
    for model, version in step.champions.items():
        compendium = Compendium.load(version_folder(project, model, version))
        try:
            scores = map_fold_changes(found.fold_changes, compendium, options).table
        except TimescoreError as error:
            notes.append(f"The remaining difference is not mapped onto {model[1]}: {error}")
            continue
        used = {"compendium": pl.lit(model[1]), "compendium_version": pl.lit(version.number, pl.Int64)}
        named.append(found.with_tissues(scores).with_columns(**used))
        mapped.append(
            scores.join(
                lags.select("contrast", "reference", "model_version"), "contrast", maintain_order="left"
            ).with_columns(**used)
        )
    if not named:
        return Output("No compendium shares enough of the genes.", notes=notes)
    tables = {"delay_tissues": pl.concat(named), "delay_physioscores": pl.concat(mapped)}
    pointing = tables["delay_tissues"].drop_nulls("points_to")["contrast"].n_unique()
    return Output(f"Conditions whose difference points to a tissue: {pointing}.", tables, notes=notes)


def summary(project: Project, step: Step, folder: Path) -> Output:
    """A cohort fails only if it gets nothing from any model."""
    results = [*step.upstream("timing_scores"), *step.upstream("physioscores")]
    declined = [result for result in results if result.record["declined"]]
    has_rows = any(result.record["rows"] for result in results)
    if declined and not has_rows:  # the other reasons are shown as warnings
        first = declined[0]
        raise TimescoreError(f"No model can score it. On {first.node.against}: {first.record['declined']}")
    timed = {str(one.node.against): one for one in results if has_table(one, "scores")}
    if not timed:
        why_not = results[0].record["headline"] if results else "There is no model to score it with."
        return Output("Mapped onto tissues, and not dated." if has_rows else why_not)
    scores = {name: read_table(one, "scores") for name, one in timed.items()}
    fits = {name: Fit.load(champion_folder(project, one)) for name, one in timed.items()}
    ranking = rank_references(scores, {name: fit.error_days for name, fit in fits.items()})
    best = ranking["reference"][0]
    dated, samples = scores[best]["predicted_time"].count(), scores[best].height
    headline = f"{dated:,} of {samples:,} samples are dated on {best}"
    headline += ", which fits best." if len(scores) > 1 else "."
    if at_ends := scores[best]["status"].is_in(["at_start", "at_end"]).sum():
        headline += f" At an end of it, and possibly beyond: {at_ends:,}."
    checks = [check_undated(best, samples - dated, samples)]
    if dated:
        checks.append(check_reference(best, fits[best]))
    return Output(
        headline if dated else f"No reference dates any of its {samples:,} samples.",
        {"reference_ranking": ranking},
        {"best_reference": best if dated else None, "dated": dated, "samples": samples},
        checks=checks,
    )


TASKS = {
    "raw_tables": RAW_TABLES,
    "timing_scores": Task(
        timing_scores, "Each sample's time, interval and status, by the champion.", GENE_OVERLAP
    ),
    "physioscores": Task(
        physioscores, "Each contrast's likeness to each tissue, by the champion.", GENE_OVERLAP
    ),
    "delay": Task(
        delay,
        "Each condition's lag on the best reference, and the genes that differ beyond it.",
    ),
    "delay_tissues": Task(delay_tissues, "The tissue that each condition's remaining difference points to."),
    "summary": Task(summary, "Which reference fits the cohort best.", SUMMARY),
    "report": COHORT_REPORT,
}
