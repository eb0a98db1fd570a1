"""The asset that says which of a cohort's conditions is better."""

from dataclasses import replace

from timescore_assets.defs.cohorts import stored
from timescore_assets.defs.cohorts.assets import declined
from timescore_assets.defs.cohorts.delays import cohorts, has_conditions
from timescore_assets.registry.models import Registry
from timescore_assets.store.declarations import Output
from timescore_assets.store.steps import Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.errors import TimescoreError
from timescore_core.options import ContrastOptions
from timescore_core.timing.scoring.choice import chosen_dates

__all__ = ["cohorts"]  # now with this asset too


@cohorts.asset(
    code_version="3", settings=(ContrastOptions,), when=has_conditions, slow=True, figure="differences"
)
def conditions(
    step: Step,
    raw_tables: Step,
    composition: list[Step],
    summary: Step,
    verdicts: Step,
    warehouse: Warehouse,
    registry: Registry,
) -> Output:
    """Whether each condition is better or worse than the baseline, and in what."""
    from timescore_core.conditions.comparison import compare_conditions

    if not verdicts.has_rows:
        return Output(why := "There are no verdicts to compare.", notes=[why])
    options, sheet = step.options(ContrastOptions), warehouse.sheet(raw_tables)
    dates = chosen_dates(warehouse.table(summary, "dates"), sheet.samples)
    models, known = stored.models(warehouse, registry, composition, [])
    checked = stored.checked(warehouse, registry, verdicts, models, known, dates, sheet)
    try:
        study = stored.compared(warehouse, raw_tables, sheet.only(options.only))
        found = compare_conditions(replace(checked, notes=()), study, replace(options, only=()))
    except TimescoreError as error:
        return declined(error)
    if found.conditions.is_empty():
        return Output(found.notes[0], notes=found.notes)
    tables = {"conditions": found.conditions, "differences": found.differences}
    return Output(found.conditions["finding"][0], tables, notes=found.notes)
