"""A cohort's stored steps, as the values that the core takes."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from timescore_assets.registry.models import Registry
from timescore_assets.store.steps import Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.cell_types.reading import cell_types
from timescore_core.checking.against_standard import DEPARTURE_COLUMNS
from timescore_core.checking.checked import Checked
from timescore_core.checking.findings import all_measurements
from timescore_core.checking.models import (
    Models,
    NamedCompendium,
    NamedReference,
    NamedStandard,
    most_confident,
)
from timescore_core.checking.options import CheckOptions, Criteria, LikeOptions
from timescore_core.composition.estimate import ARRAYS, Composition
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.scoring.scores import COLUMNS, PhysioScores
from timescore_core.report.results import TimingResults, TissueResults
from timescore_core.standard.model import Standard
from timescore_core.studies.study import Study

MAX_VALUES = 50_000_000  # that a comparison of groups may hold in memory, several times over


@lru_cache(maxsize=2)
def compendium_in(folder: Path) -> Compendium:
    """Most of a cohort's steps need it, and a model's folder in the store never changes."""
    return Compendium.load(folder)


@lru_cache(maxsize=8)
def _reference(name: str, folder: Path, version: int) -> NamedReference:
    return NamedReference(name, folder, version=version)


def fits_in_memory(tables: Step, sheet: Study) -> bool:
    return bool(tables.record["facts"]["genes"] * sheet.samples.height <= MAX_VALUES)


def compared(warehouse: Warehouse, tables: Step, sheet: Study) -> Study:
    """The sheet's samples, all at once."""
    if not fits_in_memory(tables, sheet):
        raise TimescoreError(
            f"{sheet.samples.height:,} samples are too many to compare. Choose some with 'only'."
        )
    return replace(warehouse.study(tables, sheet.samples["sample_id"]), notes=())


def save_fit(found: Composition, folder: Path) -> None:
    """What the later stages need of a composition, besides its tables."""
    np.savez(folder / "fit.npz", allow_pickle=False, **{name: getattr(found, name) for name in ARRAYS})


def models(
    warehouse: Warehouse, registry: Registry, compositions: list[Step], dated: list[Step]
) -> tuple[Models, list[Composition]]:
    """The champions of those steps, and the stored compositions. The first is on the models' compendium."""
    found = {}
    for step in (step for step in compositions if step.has_rows):
        compendium = compendium_in(registry.folder(step.champion))
        tables = warehouse.table(step, "identities"), warehouse.table(step, "composition")
        with np.load(step.folder / "fit.npz") as fit:
            notes, profiles = tuple(step.record["notes"]), compendium.require_profiles()
            composition = Composition(*tables, **fit, notes=notes, profiles=profiles)
        found[NamedCompendium(str(step.node.against), compendium, step.champion.number)] = composition
    best = list(found)[most_confident([one.samples for one in found.values()])] if found else None
    references = (
        _reference(str(step.node.against), registry.folder(step.champion), step.champion.number)
        for step in dated
        if not step.done or step.has_rows
    )
    return Models.of(best, *references), [
        found[named] for named in sorted(found, key=lambda one: one is not best)
    ]


def standard(registry: Registry, verdicts: Step) -> NamedStandard | None:
    """The champion of the one that the cohort is to be like."""
    if not (name := verdicts.options(LikeOptions).like):
        return None
    if not (version := next((one for one in verdicts.champions if one.model[0] == "standard"), None)):
        raise TimescoreError(f"It is to be like '{name}', but the project has made no standard of that name.")
    return NamedStandard(name, Standard.load(registry.folder(version)), version.number)


def checked(
    warehouse: Warehouse,
    registry: Registry,
    verdicts: Step,
    models: Models,
    known: list[Composition],
    dates: pl.DataFrame,
    sheet: Study,
) -> Checked:
    tables = warehouse.table(verdicts, "verdicts", origin=True), warehouse.table(verdicts, "findings")
    notes, contents = tuple(verdicts.record["notes"]), next(iter(known), None)
    markers = warehouse.table(verdicts, "markers"), cell_types(verdicts.options(CheckOptions).types)
    genes = DEPARTURE_COLUMNS.to_frame()
    if like := standard(registry, verdicts):
        models, genes = replace(models, like=like), warehouse.table(verdicts, "departures")
    contents = contents and replace(contents, table=warehouse.table(verdicts, "checked_composition"))
    details = {name: warehouse.table(verdicts, name) for name, one in all_measurements().items() if one.table}
    return Checked(
        *tables,
        contents,
        dates,
        sheet.samples,
        models,
        verdicts.options(Criteria),
        notes,
        *markers,
        genes,
        details=details,
    )


def timing(warehouse: Warehouse, named: NamedReference, step: Step) -> TimingResults:
    scores, has_genes = warehouse.table(step, "scores"), "deviating_genes" in step.record["rows"]
    deviations = warehouse.table(step, "deviating_genes") if has_genes else None
    return TimingResults(
        named.fit or named.reference, scores, deviations, notes=step.record["notes"], version=named.version
    )


def tissues(warehouse: Warehouse, registry: Registry, step: Step) -> TissueResults:
    table, drivers = (warehouse.table(step, name) for name in ("physioscores", "drivers"))
    scores = PhysioScores(table, drivers, step.record["notes"])
    return TissueResults(compendium_in(registry.folder(step.champion)), scores, step.champion.number)


def with_delay(warehouse: Warehouse, timing: TimingResults, delay: Step, mapped: list[Step]) -> TimingResults:
    from timescore_core.timing.delay.comparison import Delay

    lags, genes, times = (warehouse.table(delay, name) for name in ("delay", "delay_genes", "delay_by_time"))
    tables = [warehouse.table(step, "delay_physioscores", origin=True) for step in mapped if step.has_rows]
    parts = {p["compendium"][0]: p[COLUMNS.names()] for t in tables for p in t.partition_by("compendium")}
    return replace(timing, delay=Delay(lags, genes, delay.record["notes"], times), delay_tissues=parts)
