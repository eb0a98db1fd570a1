"""A cohort's report: the answer on the first screen, then the figures behind it, then the record."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path

import polars as pl

from timescore_core.checking.checked import Checked
from timescore_core.physiospace.options import MapOptions
from timescore_core.report import answer, conditions, delays, findings, first_screen, health, markers
from timescore_core.report.contrasts import across_contrasts
from timescore_core.report.cultures import culture_rows
from timescore_core.report.multiqc import custom_content
from timescore_core.report.page import Page, Report
from timescore_core.report.quotable import cohort_methods
from timescore_core.report.results import CohortResults, TimingResults, TissueResults
from timescore_core.report.scatter import scatter
from timescore_core.report.wording import span

__all__ = ["CohortResults", "TimingResults", "TissueResults", "write_cohort_report"]

MAX_REFERENCES, MAX_COMPENDIA = 3, 4  # that get figures of their own, which keeps a page under 10 MB


def write_cohort_report(
    folder: Path | str, name: str, results: CohortResults, provenance: Mapping[str, str] = {}
) -> Report:
    page, cultures, dating = Page(folder, "cohort", name), culture_rows(results), results.dating
    tissues = _with_evidence(results)
    baseline = results.baseline or "the baseline"
    compared = {name: timing for name, timing in results.timing.items() if timing.delay}
    differences = [s for t in compared.values() if t.delay for s in delays.delay_summary(t.delay, baseline)]
    directions = [s for name, t in tissues.items() for s in findings.identities(name, t.scores.table)]

    page.section("Summary")
    page.part("conditions", conditions.leading(results.verdicts) if results.verdicts else {})
    _summary(page, results, cultures, dating, differences if cultures.height else directions)
    if results.verdicts:
        page.attach(custom_content(results.verdicts, name))
        conditions.section(page, results.verdicts)
        health.stem_cell_section(page, results.verdicts, cultures)
        _departures(page, results.verdicts)
        _contents(page, results.verdicts, cultures)
        unchecked = cultures.drop_nulls("not_checked")["sample_id", "verdict", "not_checked"]
        page.table(
            "What could not be checked",
            unchecked if unchecked["not_checked"].n_unique() > 1 else unchecked.clear(),
        )
        markers.marker_section(page, results.verdicts, cultures)
        health.health_section(page, results.verdicts)
    # The main reference's figures keep their plain names, whatever else the project holds.
    for place, (reference, timing) in enumerate(list(dating.items())[:MAX_REFERENCES]):
        _timing(page, reference, timing, results, f"_{reference}" if place else "")
    for reference, timing in compared.items():
        delays.delay_section(page, reference, timing, baseline)
    for place, (compendium, found) in enumerate(list(tissues.items())[:MAX_COMPENDIA]):
        _tissues(page, compendium, found, f"_{compendium}" if place else "", is_told=cultures.is_empty())
    if len(tissues) > 1:
        from timescore_core.report.figures.tissue_maps import side_by_side

        page.section("All compendia")
        scores = {name: found.scores for name, found in tissues.items()}
        page.figure("compendia", "The compendia side by side", side_by_side, scores)

    page.section("To quote")
    told = [*answer.by_condition(cultures, bool(results.verdicts))]
    told += results.verdicts.comparison if results.verdicts else ()
    page.quote(" ".join([*told, *differences, *directions]), "Results")
    page.quote(cohort_methods(results), "Methods")
    page.section("Record")
    _record(page, results, provenance)
    return page.write()


def _with_evidence(results: CohortResults) -> dict[str, TissueResults]:
    fdr = (results.mapping or MapOptions()).fdr
    return {
        name: replace(one, scores=replace(one.scores, table=across_contrasts(one.scores.table, fdr)))
        for name, one in results.tissues.items()
        if one.scores.table.height
    }


def _summary(
    page: Page,
    results: CohortResults,
    cultures: pl.DataFrame,
    dating: Mapping[str, TimingResults],
    more: list[str],
) -> None:
    if results.verdicts:
        advice = [results.verdicts.unchecked(), *(() if results.baseline else answer.uncompared(cultures))]
        sentences = [
            *answer.overview(cultures, results.verdicts),
            " ".join([*markers.maturity(cultures), *health.in_brief(results.verdicts, cultures)]),
            " ".join(filter(None, advice)),
        ]
    else:
        sentences = [answer.dates(cultures, name, span(one.reference)) for name, one in dating.items()]
    is_comparison = bool(more and results.baseline and not results.verdicts)
    if cultures.height:
        sentences = (
            [more[0], " ".join(more[1:]), *sentences] if is_comparison else [*sentences, " ".join(more)]
        )
    else:
        sentences = more or [f"No {part}: {reason}" for part, reason in results.declined.items()]
    sentences = [*filter(None, sentences)] or [
        "There is no reference or compendium to score this cohort against."
    ]
    summary = first_screen.summary(cultures, bool(results.verdicts), sentences)
    page.part("summary", summary | ({"tally": {}, "leads": True} if is_comparison else {}))
    if results.verdicts and (named := results.verdicts.models.cell_types):
        page.warn(*named.compendium.caveats)
    page.warn(*(text for name, one in dating.items() for text in findings.warnings(name, one, cultures)))
    page.warn(*(results.verdicts.batch_notes if results.verdicts else ()))
    if (checked := results.verdicts) and (like := checked.models.like):
        page.part("scatter", scatter(like.standard, cultures, checked.criteria.max_distance))
    if cultures.height:
        page.part("cultures", first_screen.table(cultures, results))


def _departures(page: Page, verdicts: Checked) -> None:
    if (like := verdicts.models.like) and verdicts.table["departing_genes"].count():
        from timescore_core.report.figures.departures import heat_map

        page.section("Against the standard")
        page.say(f"{like.name}: {like.standard.headline}")
        page.figure("departures", "The genes responsible", heat_map, verdicts)


def _contents(page: Page, verdicts: Checked, cultures: pl.DataFrame) -> None:
    if not cultures["identity"].count():
        return
    from timescore_core.report.figures.contents import composition

    page.section("Contents")
    page.figure(
        "composition", "What is in the dishes", composition, verdicts.composition, cultures, verdicts.types
    )
    shares = verdicts.composition.filter(pl.col("fraction") >= 0.1).drop_nulls("genes")
    genes = shares.join(
        cultures, left_on=["sample_id", "cell_type"], right_on=["sample_id", "identity"], how="anti"
    )
    page.table(
        "What else gives a tenth or more, and the genes that show it",
        cultures.select("sample_id").join(genes, "sample_id", maintain_order="left_right"),
        "A fraction is a share of the RNA, and lower and upper bound its 90% interval.",
        500,
    )


def _timing(page: Page, name: str, timing: TimingResults, results: CohortResults, suffix: str) -> None:
    from timescore_core.report.figures import misfit, samples

    scores, reference = results.labelled(timing.scores), timing.reference
    dated = scores.drop_nulls("predicted_time")
    page.section(f"Timing on {name}")
    page.bullets(findings.date_limits(timing))
    if dated.height:
        page.figure(f"timeline{suffix}", "How far along", samples.timeline, scores, reference)
    if dated["observed_time"].drop_nulls().n_unique() > 2:
        title = "Predicted against recorded time"
        page.figure(f"predicted_against_recorded{suffix}", title, samples.against_recorded, scores, reference)
    if scores["misfit"].count():
        page.figure(f"fit{suffix}", "Fit to the reference", misfit.fit_to_reference, scores, timing.fit)
    if timing.deviations is not None:
        page.table(
            "Genes furthest from what the predicted time expects",
            misfit.most_deviating(timing.deviations).drop("median_z"),
            "Of all days together. With the number of samples in whose ten furthest each is, and how far "
            "above (+) or below it lies, in log units. This is no test:"
            " a gene may stand out through how reads were counted.",
        )


def _tissues(page: Page, name: str, found: TissueResults, suffix: str, is_told: bool) -> None:
    from timescore_core.report.figures import tissue_maps, tissue_scores

    table = found.scores.table
    page.section(f"Tissues of {name}")
    page.bullets(() if is_told else findings.identities(name, table))
    page.say(*findings.weak_scores(table), findings.limits([table]))
    if table["significant"].fill_null(True).any():  # or it would be all grey
        draw_map = tissue_maps.clustered
        page.figure(f"physioscores{suffix}", "PhysioScores", draw_map, found.scores, found.compendium)
    if table["time"].drop_nulls().n_unique() > 1:
        page.figure(f"tissues_over_time{suffix}", "PhysioScores over time", tissue_scores.over_time, table)
        if any(map(tissue_scores.is_pluripotent, found.compendium.signatures)):
            draw = tissue_scores.lineage_against_pluripotency
            page.figure(f"lineage_against_pluripotency{suffix}", "Lineage against pluripotency", draw, table)
    else:
        page.figure(f"ranked_tissues{suffix}", "Ranked tissues", tissue_scores.ranked, table)
    genes = found.scores.drivers.filter(pl.col("direction") == "up").group_by("contrast", "signature")
    raised = genes.agg(raised_genes=pl.coalesce("symbol", "gene_id").head(8).str.join(", "))
    evidence = pl.col("significant").replace_strict(
        {True: "significant", False: "may be noise"}, default="untested"
    )
    top = found.scores.top().select("contrast", "signature", "score", "effect", "padj", evidence=evidence)
    top = top.join(raised, ["contrast", "signature"], "left", maintain_order="left")
    caption = "With the raised genes that agree with it most. A score only ranks; padj is the test."
    page.table("Each contrast's top signature", top, caption, 500)


def _record(page: Page, results: CohortResults, provenance: Mapping[str, str]) -> None:
    seen, versions = set(results.notes), {}
    page.bullets([*results.notes, *(f"No {part}: {reason}" for part, reason in results.declined.items())])
    parts = [
        (f"reference {name}", timing.version, (*timing.notes, *(timing.delay.notes if timing.delay else ())))
        for name, timing in results.timing.items()
    ]
    parts += [(f"compendium {name}", t.version, t.scores.notes) for name, t in results.tissues.items()]
    if verdicts := results.verdicts:
        judges = {"compendium": verdicts.models.cell_types, "standard": verdicts.models.like}
        parts += [(f"{kind} {one.name}", one.version, verdicts.notes) for kind, one in judges.items() if one]
        criteria = verdicts.criteria
        rows = [(c.name, criteria.text(c.name), c.metadata["help"]) for c in fields(criteria)]
        page.table(
            "The criteria",
            pl.DataFrame(rows, ["criterion", "value", "meaning"], orient="row"),
            "They are for research use. Set your own with --criteria, or in timescore.toml.",
        )
    if results.ranking is not None and results.ranking.height > 1:
        caption = (
            "A culture is dated on the reference of its lineage that gives the narrowest tested interval."
        )
        page.table("The references", results.ranking, caption)
    for label, version, notes in parts:
        if own := [note for note in notes if note not in seen]:
            page.say(f"This cohort on the {label}:")
            page.bullets(own)
            seen.update(own)
        if version is not None:
            versions[f"Version of the {label}"] = str(version)
    page.facts({**versions, **provenance})
