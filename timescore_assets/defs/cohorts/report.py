"""A cohort's report."""

from pathlib import Path

from timescore_assets.defs.cohorts import stored
from timescore_assets.defs.cohorts.delays import cohorts
from timescore_assets.defs.reporting import REPORT, drawn, provenance
from timescore_assets.registry.models import Registry
from timescore_assets.store.declarations import Output
from timescore_assets.store.steps import FILES, Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.physiospace.options import MapOptions
from timescore_core.report.results import CohortResults
from timescore_core.timing.options import DelayOptions

__all__ = ["cohorts"]  # now with these assets too


@cohorts.asset(code_version="5", settings=(MapOptions, DelayOptions), **REPORT)
def report(
    step: Step,
    folder: Path,
    raw_tables: Step,
    timing_scores: list[Step],
    physioscores: list[Step],
    composition: list[Step],
    summary: Step,
    verdicts: list[Step],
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
    judged = None
    for found in (one for one in verdicts if one.has_rows):
        judged = stored.verdicts(warehouse, registry, found, composition, timing, sheet)
    empty = [one for one in (*timing_scores, *physioscores, *composition, *delay) if not one.has_rows]
    declined = {one.node.label: " ".join(one.record["notes"]) for one in empty}
    results = CohortResults(
        timing, tissues, sheet.samples, by, baseline, raw_tables.record["notes"], declined, options, judged
    )
    return drawn(write_cohort_report(folder / FILES, step.dataset.name, results, provenance(step)))
