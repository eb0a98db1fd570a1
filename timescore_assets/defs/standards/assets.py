"""The assets of each standard."""

from pathlib import Path

from timescore_assets.defs.reading import raw_tables_of
from timescore_assets.defs.reporting import REPORT, model_report
from timescore_assets.registry.models import Registry
from timescore_assets.sources.parts import inherited, made_standard
from timescore_assets.store.declarations import AssetGroup, Output
from timescore_assets.store.steps import MODEL, Step
from timescore_assets.store.warehouse import Warehouse
from timescore_core.checking.models import Models, NamedCompendium, best_compendium
from timescore_core.checking.options import Criteria
from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.standard.model import Standard
from timescore_core.standard.options import StandardOptions
from timescore_core.standard.sensitivity import sensitivity

standards = AssetGroup("standard")
raw_tables = raw_tables_of(standards)


@standards.asset(code_version="2", settings=(StandardOptions, Criteria), champions=("compendium",))
def members(step: Step, folder: Path, raw_tables: Step, warehouse: Warehouse, registry: Registry) -> Output:
    """The cultures, checked and frozen, with limits from leaving out each line or batch."""
    dataset = step.dataset
    parts = (
        warehouse.parts(raw_tables) if dataset.parts else {dataset.name: (warehouse.study(raw_tables), {})}
    )
    known = [
        NamedCompendium(v.model[1], Compendium.load(registry.folder(v)), v.number) for v in step.champions
    ]
    models = Models.of(best_compendium(known, next(iter(parts.values()))[0]))
    made = made_standard(parts, inherited(dataset), models)
    made.save(folder)
    return Output(made.headline, facts={"members": made.members.height}, notes=made.notes)


@standards.asset(code_version="1", registers=True, tool="mlflow")
def model(step: Step, folder: Path, members: list[Step], registry: Registry) -> Output:
    """The standard, or a ready one, as an MLflow model version."""
    from timescore_assets.registry.registration import register
    from timescore_assets.registry.runs import Run, parameters

    if not (members or step.dataset.is_ready):
        raise TimescoreError("Its cultures cannot be checked until the project's compendium is made.")
    made = Standard.load(members[0].folder if members else step.dataset.path)
    made.save(folder / MODEL)
    limits = sensitivity(made).drop("day").row(-1, named=True) | {"members": made.members.height}
    run = Run(step.dataset.name, parameters(step, StandardOptions) if members else {}, limits)
    version = register(registry, step, folder / MODEL, run)
    headline = f"{made.headline} Registered as version {version.number}."
    return Output(headline, {"standard_members": made.table}, {"version": version.number})


@standards.asset(code_version="1", **REPORT)
def report(step: Step, folder: Path, model: Step, registry: Registry) -> Output:
    """report.html, drawn from the stored standard."""
    from timescore_core.report.standard import write_standard_report

    return model_report(step, folder, model, registry, Standard.load, write_standard_report)
