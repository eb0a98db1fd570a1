"""The assets of each compendium."""

from pathlib import Path
from typing import Any

import polars as pl

from timescore_assets.defs.reading import raw_tables_of
from timescore_assets.defs.reporting import REPORT, model_report
from timescore_assets.project.names import slug
from timescore_assets.registry.models import Registry
from timescore_assets.sources.parts import inherited, pooled_atlases
from timescore_assets.store.declarations import AssetGroup, Output
from timescore_assets.store.steps import MODEL, Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.studies.study import Study

compendia = AssetGroup("compendium")
raw_tables = raw_tables_of(compendia)


@compendia.asset(code_version="8", settings=(SignatureOptions,), figure="dendrogram")
def signatures(step: Step, folder: Path, raw_tables: Step, warehouse: Warehouse) -> Output:
    """One signature a tissue, high for the genes that mark it, and the profiles for a composition."""
    from timescore_core.physiospace.compendia.building import build_compendium

    compendium = build_compendium(*_atlases(raw_tables, warehouse))
    compendium.save(folder)
    long = [
        pl.DataFrame({"signature": column.name, "gene_id": compendium.genes, "value": column})
        for column in compendium.table().drop("gene_id")
    ]
    facts = _facts(compendium)
    headline = f"{facts['signatures']:,} signatures of {facts['genes']:,} genes."
    return Output(headline, {"signatures": pl.concat(long)}, facts, compendium.notes)


@compendia.asset(code_version="1", registers=True, tool="mlflow")
def model(step: Step, folder: Path, signatures: list[Step], registry: Registry) -> Output:
    """The signatures, or a ready compendium, as an MLflow model version."""
    from timescore_assets.registry.registration import register
    from timescore_assets.registry.runs import Run, parameters

    compendium = Compendium.load(signatures[0].folder if signatures else step.dataset.path)
    compendium.save(folder / MODEL)
    run = Run(step.dataset.name, parameters(step, SignatureOptions) if signatures else {}, _facts(compendium))
    version = register(registry, step, folder / MODEL, run)
    return Output(f"Registered as version {version.number}.", facts={"version": version.number})


@compendia.asset(code_version="1", settings=(SignatureOptions,), peers=raw_tables)
def tissue_naming(step: Step, model: Step, warehouse: Warehouse, registry: Registry) -> Output:
    """How well the signatures name the tissues of the other atlases."""
    from timescore_assets.registry.runs import log_metrics
    from timescore_core.physiospace.tissue_naming import name_tissues, naming_accuracy

    compendium, named, notes = Compendium.load(model.folder / MODEL), {}, []
    for atlas in step.peers:
        try:
            studies, options = _atlases(atlas, warehouse)
            named[atlas.dataset.name] = pl.concat(
                name_tissues(compendium, s, options) for s in studies.values()
            )
        except TimescoreError as error:
            notes.append(f"Not tried on {atlas.dataset.name}: {error}")
    if not named:
        return Output("There is no other atlas that it can be tried on.", notes=notes)
    table = pl.concat(table.with_columns(atlas=pl.lit(name)) for name, table in named.items())
    metrics = {f"naming_accuracy.{slug(name)}": naming_accuracy(table) for name, table in named.items()}
    metrics["naming_accuracy"] = naming_accuracy(table)
    with registry.connected() as client:
        log_metrics(client, registry.own_version(model).run_id, metrics)
    judged = table["agrees"].drop_nulls()
    headline = f"Names {judged.sum()} of the {len(judged)} tissues that it shares with other atlases."
    return Output(headline, {"tissue_naming": table}, metrics, notes)


@compendia.asset(code_version="2", **REPORT)
def report(step: Step, folder: Path, model: Step, registry: Registry) -> Output:
    """report.html and its figures, drawn from the stored results."""
    from timescore_core.report.compendium import write_compendium_report

    return model_report(step, folder, model, registry, Compendium.load, write_compendium_report)


def _atlases(tables: Step, warehouse: Warehouse) -> tuple[dict[str, Study], SignatureOptions]:
    if tables.dataset.parts:
        return pooled_atlases(warehouse.parts(tables), inherited(tables.dataset))
    return {tables.dataset.name: warehouse.study(tables)}, tables.options(SignatureOptions)


def _facts(compendium: Compendium) -> dict[str, Any]:
    accuracy = compendium.profiles.accuracy if compendium.profiles else {}
    sizes = {"signatures": len(compendium.signatures), "genes": len(compendium.genes)}
    return sizes | {name: value for name, value in accuracy.items() if name != "held_out"}
