"""The assets of a compendium: from an atlas to registered tissue signatures."""

from pathlib import Path

import polars as pl

from timescore_assets.assets.datasets import RAW_TABLES
from timescore_assets.assets.reports import COMPENDIUM_REPORT
from timescore_assets.assets.task import Task
from timescore_assets.names import slug
from timescore_assets.outputs import Output
from timescore_assets.project import Project
from timescore_assets.resources.registry import MODEL, own_version
from timescore_assets.settings import make_options
from timescore_assets.steps import Step
from timescore_assets.studies import stored_study
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendium import Compendium
from timescore_core.physiospace.naming import name_tissues, naming_accuracy
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.physiospace.signatures import build_compendium


def signatures(project: Project, step: Step, folder: Path) -> Output:
    options = make_options(SignatureOptions, step.dataset.settings)
    compendium = build_compendium(stored_study(step.need("raw_tables")), options)
    compendium.save(folder)
    columns = compendium.table().drop("gene_id")
    long = [
        pl.DataFrame({"signature": column.name, "gene_id": compendium.genes, "value": column})
        for column in columns
    ]
    facts = {"signatures": len(compendium.signatures), "genes": len(compendium.genes)}
    headline = f"{facts['signatures']:,} signatures of {facts['genes']:,} genes."
    return Output(headline, {"signatures": pl.concat(long)}, facts, compendium.notes)


def model(project: Project, step: Step, folder: Path) -> Output:
    from timescore_assets.resources.registration import register
    from timescore_assets.resources.runs import Run, parameters

    built = step.need("signatures")
    Compendium.load(built.folder).save(folder / MODEL)
    run = Run(step.dataset.name, parameters(step, SignatureOptions), built.record["facts"])
    version = register(project, step, folder / MODEL, run, lambda other: False)
    return Output(f"Registered as version {version.number}.", facts={"version": version.number})


def tissue_naming(project: Project, step: Step, folder: Path) -> Output:
    from timescore_assets.resources.runs import log_metrics
    from timescore_assets.resources.tracking import connected

    compendium = Compendium.load(step.need("model").folder / MODEL)
    named, notes = {}, []
    for atlas in step.atlases:
        options = make_options(SignatureOptions, atlas.dataset.settings)
        try:
            named[atlas.dataset.name] = name_tissues(compendium, stored_study(atlas), options)
        except TimescoreError as error:
            notes.append(f"Not tried on {atlas.dataset.name}: {error}")
    if not named:
        return Output("There is no other atlas that it can be tried on.", notes=notes)
    table = pl.concat(table.with_columns(atlas=pl.lit(name)) for name, table in named.items())
    metrics = {f"naming_accuracy.{slug(name)}": naming_accuracy(table) for name, table in named.items()}
    metrics["naming_accuracy"] = naming_accuracy(table)
    with connected(project) as client:
        log_metrics(client, own_version(project, step.need("model")).run_id, metrics)
    judged = table["agrees"].drop_nulls()
    headline = f"Names {judged.sum()} of the {len(judged)} tissues that it shares with other atlases."
    return Output(headline, {"tissue_naming": table}, metrics, notes)


TASKS = {
    "raw_tables": RAW_TABLES,
    "signatures": Task(signatures, "One signature a tissue, high for the genes that mark it."),
    "model": Task(model, "The signatures as an MLflow model version."),
    "tissue_naming": Task(tissue_naming, "How well the signatures name the tissues of the other atlases."),
    "report": COMPENDIUM_REPORT,
}
