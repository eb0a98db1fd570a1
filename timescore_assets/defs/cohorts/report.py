"""A cohort's report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from timescore_assets.defs.cohorts import stored
from timescore_assets.defs.cohorts.conditions import cohorts
from timescore_assets.defs.reporting import REPORT, drawn, provenance
from timescore_assets.registry.models import Registry
from timescore_assets.store.declarations import Output
from timescore_assets.store.steps import FILES, Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.physiospace.options import MapOptions
from timescore_core.report.results import CohortResults
from timescore_core.timing.options import DelayOptions
from timescore_core.timing.scoring.choice import chosen_dates

__all__ = ["cohorts"]  # now with these assets too


@cohorts.asset(code_version="10", settings=(MapOptions, DelayOptions), **REPORT)
def report(
    step: Step,
    folder: Path,
    raw_tables: Step,
    timing_scores: list[Step],
    physioscores: list[Step],
    composition: list[Step],
    summary: Step,
    verdicts: list[Step],
    conditions: list[Step],
    delay: list[Step],
    delay_tissues: list[Step],
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """report.html and its figures, drawn from the stored results."""
    from timescore_core.report.cohort import write_cohort_report

    models, known = stored.models(warehouse, registry, composition, timing_scores)
    dated = {str(one.node.against): one for one in timing_scores if one.has_rows}
    timing = {name: stored.timing(warehouse, models.references[name], one) for name, one in dated.items()}
    tissues = {
        str(s.node.against): stored.tissues(warehouse, registry, s) for s in physioscores if s.has_rows
    }
    for found in (one for one in delay if one.has_rows):
        best = summary.record["facts"]["best_reference"]
        timing[best] = stored.with_delay(warehouse, timing[best], found, delay_tissues)
    sheet, options = warehouse.sheet(raw_tables), step.options(MapOptions)
    by = sheet.find_column(options.by) if options.by else None
    baseline = sheet.label(by, str(options.baseline)) if by and delay else options.baseline
    dates, judged = chosen_dates(warehouse.table(summary, "dates"), sheet.samples), None
    for found in (one for one in verdicts if one.has_rows):
        judged = stored.checked(warehouse, registry, found, models, known, dates, sheet)
        for one in (one for one in conditions if one.has_rows):
            tables: dict[str, Any] = {
                name: warehouse.table(one, name) for name in ("conditions", "differences")
            }
            judged = replace(judged, **tables, notes=(*judged.notes, *one.record["notes"]))
    ranking = warehouse.table(summary, "reference_ranking", origin=True) if summary.has_rows else None
    empty = [
        one for one in (*timing_scores, *physioscores, *composition, *conditions, *delay) if not one.has_rows
    ]
    declined = {one.node.label: " ".join(one.record["notes"]) for one in empty}
    results = CohortResults(
        timing, tissues, sheet.samples, by, baseline, raw_tables.record["notes"], declined, options, judged
    )
    results = replace(
        results, chosen=dates, ranking=None if ranking is None else ranking.drop("cohort", "fingerprint")
    )
    return drawn(write_cohort_report(folder / FILES, step.dataset.name, results, provenance(step)))
