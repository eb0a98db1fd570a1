"""A cohort's stored steps, as the values that the core takes."""

from collections.abc import Mapping
from dataclasses import replace

from timescore_assets.registry.models import Registry
from timescore_assets.store.steps import Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.checking.batch import Checked
from timescore_core.checking.options import Criteria
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.scoring.scores import COLUMNS, PhysioScores
from timescore_core.report.results import TimingResults, TissueResults, VerdictResults, lineages_of
from timescore_core.study import Study
from timescore_core.timing.fit import Fit

MAX_VALUES = 50_000_000  # that a comparison of groups may hold in memory, several times over


def fits_in_memory(tables: Step, sheet: Study) -> bool:
    return bool(tables.record["facts"]["genes"] * sheet.samples.height <= MAX_VALUES)


def compared(warehouse: Warehouse, tables: Step, sheet: Study) -> Study:
    """The sheet's samples, all at once."""
    if not fits_in_memory(tables, sheet):
        raise TimescoreError(
            f"{sheet.samples.height:,} samples are too many to compare. Choose some with 'only'."
        )
    return replace(warehouse.study(tables, sheet.samples["sample_id"]), notes=())


def timing(warehouse: Warehouse, registry: Registry, step: Step) -> TimingResults:
    fit, scores = Fit.load(registry.folder(step.champion)), warehouse.table(step, "scores")
    deviations = (
        warehouse.table(step, "deviating_genes") if "deviating_genes" in step.record["rows"] else None
    )
    return TimingResults(fit, scores, deviations, notes=step.record["notes"], version=step.champion.number)


def tissues(warehouse: Warehouse, registry: Registry, step: Step) -> TissueResults:
    table, drivers = (warehouse.table(step, name) for name in ("physioscores", "drivers"))
    scores = PhysioScores(table, drivers, step.record["notes"])
    return TissueResults(Compendium.load(registry.folder(step.champion)), scores, step.champion.number)


def verdicts(
    warehouse: Warehouse,
    registry: Registry,
    step: Step,
    compositions: list[Step],
    timing: Mapping[str, TimingResults],
    sheet: Study,
) -> VerdictResults:
    name = step.record["facts"]["compendium"]
    (composed,) = (one for one in compositions if one.node.against == name)
    table, shares = warehouse.table(step, "verdicts", origin=True), warehouse.table(composed, "composition")
    checked = Checked(table, shares, sheet.samples, step.options(Criteria), tuple(step.record["notes"]))
    compendium = Compendium.load(registry.folder(composed.champion))
    lineages = lineages_of((one.reference for one in timing.values()), compendium)
    return VerdictResults(checked, name, composed.champion.number, lineages)


def with_delay(warehouse: Warehouse, timing: TimingResults, delay: Step, mapped: list[Step]) -> TimingResults:
    from timescore_core.timing.delay.comparison import Delay

    lags, genes, times = (warehouse.table(delay, name) for name in ("delay", "delay_genes", "delay_by_time"))
    tables = [warehouse.table(step, "delay_physioscores", origin=True) for step in mapped if step.has_rows]
    parts = {p["compendium"][0]: p[COLUMNS.names()] for t in tables for p in t.partition_by("compendium")}
    return replace(timing, delay=Delay(lags, genes, delay.record["notes"], times), delay_tissues=parts)
