"""A cohort's stored steps, as the result objects that its report is drawn from."""

from dataclasses import replace

import polars as pl

from timescore_assets.outputs import has_table, read_table
from timescore_assets.project import Project
from timescore_assets.resources.registry import champion_folder
from timescore_assets.steps import Step
from timescore_assets.studies import stored_sheet
from timescore_core.physiospace.compendium import Compendium
from timescore_core.physiospace.scores import COLUMNS, PhysioScores
from timescore_core.report.results import CohortResults, TimingResults, TissueResults
from timescore_core.timing.delay import Delay
from timescore_core.timing.fit import Fit


def cohort_results(project: Project, report: Step) -> CohortResults:
    tables, settings = report.need("raw_tables"), report.dataset.settings
    dated, mapped, delays = (report.upstream(name) for name in ("timing_scores", "physioscores", "delay"))
    timing = {str(s.node.against): _timing(project, s) for s in dated if s.record["rows"]}
    tissues = {str(s.node.against): _tissues(project, s) for s in mapped if s.record["rows"]}
    for delay in (step for step in delays if step.record["rows"]):
        best = report.need("summary").record["facts"]["best_reference"]
        found = Delay(read_table(delay, "delay"), read_table(delay, "delay_genes"), _notes(delay))
        timing[best] = replace(timing[best], delay=found, delay_tissues=_delay_tissues(report))
    sheet = stored_sheet(tables)
    by = sheet.find_column(settings["by"]) if "by" in settings else None
    baseline = settings.get("baseline")
    if by and delays:
        baseline = sheet.label(by, settings["baseline"])
    declined = {s.node.label: " ".join(_notes(s)) for s in (*dated, *mapped, *delays) if not s.record["rows"]}
    return CohortResults(timing, tissues, sheet.samples, by, baseline, _notes(tables), declined)


def _timing(project: Project, step: Step) -> TimingResults:
    return TimingResults(
        Fit.load(champion_folder(project, step)),
        read_table(step, "scores"),
        read_table(step, "deviating_genes") if has_table(step, "deviating_genes") else None,
        notes=_notes(step),
        version=step.champion.number,
    )


def _tissues(project: Project, step: Step) -> TissueResults:
    scores = PhysioScores(read_table(step, "physioscores"), read_table(step, "drivers"), _notes(step))
    return TissueResults(Compendium.load(champion_folder(project, step)), scores, step.champion.number)


def _delay_tissues(report: Step) -> dict[str, pl.DataFrame]:
    return {
        str(compendium): table.select(COLUMNS.names())
        for step in report.upstream("delay_tissues")
        if step.record["rows"]
        for (compendium,), table in read_table(step, "delay_physioscores", origin=True).group_by(
            "compendium", maintain_order=True
        )
    }


def _notes(step: Step) -> tuple[str, ...]:
    return tuple(step.record["notes"])
