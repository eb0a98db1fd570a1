"""A cohort's report: the findings in sentences, then the figures behind them, then the record."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from timescore_core.report import findings
from timescore_core.report.figures import lags, misfit, samples, tissue_maps, tissue_scores
from timescore_core.report.page import Page, Report
from timescore_core.report.quotable import cohort_methods
from timescore_core.report.results import CohortResults, TimingResults, TissueResults

__all__ = ["CohortResults", "TimingResults", "TissueResults", "write_cohort_report"]

MAX_REFERENCES, MAX_COMPENDIA = 3, 4  # that get figures of their own, which keeps a page under 10 MB
_SCORES = (
    *("sample_id", "condition", "status", "observed_time", "predicted_time", "lower", "upper"),
    *("differentiation_score", "correlation", "misfit", "genes_used", "reason"),
)


def write_cohort_report(
    folder: Path | str, name: str, results: CohortResults, provenance: Mapping[str, str] = {}
) -> Report:
    page, ranking = Page(folder, "cohort", name), results.ranking
    tissues = {name: found for name, found in results.tissues.items() if found.scores.table.height}
    page.section("Summary")
    _summary(page, results)

    # The best reference's figures keep their plain names, whatever else the project holds.
    for place, (reference, share) in enumerate(ranking.select("reference", "dated_share").iter_rows()):
        if place == 0 or (share > 0 and place < MAX_REFERENCES):
            _timing(page, reference, results, f"_{reference}" if place else "")
    for place, (compendium, found) in enumerate(list(tissues.items())[:MAX_COMPENDIA]):
        _tissues(page, compendium, found, f"_{compendium}" if place else "")
    if len(tissues) > 1:
        page.section("All compendia")
        scores = {name: found.scores for name, found in tissues.items()}
        page.figure("compendia", "The compendia side by side", tissue_maps.side_by_side, scores)

    page.section("Record")
    _record(page, results, provenance)
    page.section("Methods")
    page.quote(cohort_methods(results))
    return page.write()


def _summary(page: Page, results: CohortResults) -> None:
    ranking = results.ranking
    for name in ranking["reference"].head(1):
        timing = results.timing[name]
        _dating(page, name, timing)
        if timing.delay:
            page.bullets(findings.leads_and_lags(timing.delay, results.baseline or "the baseline"))
    for name, tissues in results.tissues.items():
        page.say(" ".join(findings.identities(name, tissues.scores.table)))
    if results.tissues:
        page.say(findings.limits([tissues.scores.table for tissues in results.tissues.values()]))
    page.bullets(f"No {part}: {reason}" for part, reason in results.declined.items())
    if not (results.timing or results.tissues or results.declined):
        page.say("There is no reference or compendium to score this cohort against.")
    if ranking.height > 1:
        page.table(
            "The references",
            ranking,
            "Ranked by the samples' mean correlation with each. Among references that fit about equally "
            "well, the one with the lowest held-out error comes first.",
        )


def _dating(page: Page, name: str, timing: TimingResults) -> None:
    page.say(findings.dating(name, timing))
    page.bullets(findings.placings(timing.scores))
    page.warn(*findings.doubts(timing))


def _timing(page: Page, name: str, results: CohortResults, suffix: str) -> None:
    timing = results.timing[name]
    scores, reference = results.labelled(timing.scores), timing.reference
    page.section(f"Timing on {name}")
    if suffix:
        page.warn(f"The reference {results.ranking['reference'][0]} suits this cohort better than this one.")
        _dating(page, name, timing)
    if scores["predicted_time"].count():
        page.figure(f"timeline{suffix}", "Each sample's time", samples.timeline, scores, reference)
        page.figure(f"on_trajectory{suffix}", "On the trajectory", samples.on_trajectory, scores, reference)
        title = "Predicted against recorded time"
        page.figure(f"predicted_against_recorded{suffix}", title, samples.against_recorded, scores, reference)
    page.figure(f"fit{suffix}", "Fit to the reference", misfit.fit_to_reference, scores, timing.fit)
    if timing.deviations is not None and timing.deviations.height:
        title = "Genes furthest from what the predicted time expects"
        page.figure(f"deviating_genes{suffix}", title, misfit.deviating, timing.deviations, scores, reference)
    shown = [column for column in _SCORES if column in scores and scores[column].count()]
    caption = (
        f"Times are in {reference.time_unit}, and observed_time is the recorded one. Lower and upper bound a "
        "90% interval; a side that reaches the reference's end is empty."
    )
    page.table("Scores", scores.select(shown), caption)
    if timing.delay:
        page.section(f"Lags on {name}")
        page.figure(
            f"lags{suffix}",
            "Delayed or different",
            lags.lags,
            timing.delay,
            results.baseline or "the baseline",
        )
        page.table("Lags", timing.delay.table, "A positive lag is behind the baseline.")
        different = timing.delay.table.filter(pl.col("genes_different") > 0)
        for compendium, table in list(timing.delay_tissues.items())[:MAX_COMPENDIA]:
            # Where no gene differs there is only noise to map.
            if (table := table.join(different, "contrast", "semi", maintain_order="left")).height:
                title = f"What differs beyond the lag, on {compendium}"
                page.figure(f"beyond_lag{suffix}_{compendium}", title, tissue_scores.ranked, table)


def _tissues(page: Page, name: str, found: TissueResults, suffix: str) -> None:
    table = found.scores.table
    page.section(f"Tissues of {name}")
    page.figure(
        f"physioscores{suffix}", "PhysioScores", tissue_maps.clustered, found.scores, found.compendium
    )
    page.figure(f"ranked_tissues{suffix}", "Ranked tissues", tissue_scores.ranked, table)
    if table["time"].drop_nulls().n_unique() > 1:
        page.figure(f"tissues_over_time{suffix}", "PhysioScores over time", tissue_scores.over_time, table)
    draw = tissue_scores.lineage_against_pluripotency
    page.figure(f"lineage_against_pluripotency{suffix}", "Lineage against pluripotency", draw, table)
    genes = found.scores.drivers.filter(pl.col("direction") == "up").group_by("contrast", "signature")
    raised = genes.agg(raised_genes=pl.coalesce("symbol", "gene_id").head(8).str.join(", "))
    top = found.scores.top().select("contrast", "signature", "score", "effect", "padj")
    top = top.join(raised, ["contrast", "signature"], "left", maintain_order="left")
    caption = (
        "With the raised genes that agree with it most. Only padj is a test, and it is empty if untested."
    )
    page.table("Each contrast's top signature", top, caption, 500)


def _record(page: Page, results: CohortResults, provenance: Mapping[str, str]) -> None:
    seen, versions = set(results.notes), {}
    page.bullets(results.notes)
    parts = [
        (f"reference {name}", timing.version, (*timing.notes, *(timing.delay.notes if timing.delay else ())))
        for name, timing in results.timing.items()
    ]
    parts += [(f"compendium {name}", t.version, t.scores.notes) for name, t in results.tissues.items()]
    for label, version, notes in parts:
        if own := [note for note in notes if note not in seen]:
            page.say(f"This cohort on the {label}:")
            page.bullets(own)
        if version is not None:
            versions[f"Version of the {label}"] = str(version)
    page.facts({**versions, **provenance})
