"""The reports, drawn from stored results. Matplotlib is imported only when one is."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from timescore_assets.assets.datasets import supplied_matrix
from timescore_assets.assets.task import Task
from timescore_assets.outputs import FILES, Output
from timescore_assets.plan import method_version
from timescore_assets.project import Project
from timescore_assets.resources.registry import MODEL, own_version
from timescore_assets.settings import make_options
from timescore_assets.steps import Step
from timescore_assets.studies import stored_study
from timescore_core.physiospace.compendium import Compendium
from timescore_core.physiospace.options import MapOptions
from timescore_core.timing.fit import Fit

if TYPE_CHECKING:
    from timescore_core.report.page import Report


def reference_report(project: Project, step: Step, folder: Path) -> Output:
    from timescore_core.report.reference import write_reference_report

    fit = Fit.load(step.need("model").folder / MODEL)
    study = supplied_matrix(project, step.dataset) or stored_study(step.need("raw_tables"))
    gene_sets = step.dataset.settings.get("gene_sets")
    provenance = _provenance(project, step)
    report = write_reference_report(folder / FILES, step.dataset.name, fit, study, provenance, gene_sets)
    _log_to_run(project, step, report)
    return _drawn(report)


def compendium_report(project: Project, step: Step, folder: Path) -> Output:
    from timescore_core.report.compendium import write_compendium_report

    compendium = Compendium.load(step.need("model").folder / MODEL)
    report = write_compendium_report(
        folder / FILES, step.dataset.name, compendium, _provenance(project, step)
    )
    _log_to_run(project, step, report)
    return _drawn(report)


def cohort_report(project: Project, step: Step, folder: Path) -> Output:
    from timescore_assets.assets.cohort_results import cohort_results
    from timescore_core.report.cohort import write_cohort_report

    results = replace(cohort_results(project, step), mapping=make_options(MapOptions, step.dataset.settings))
    return _drawn(write_cohort_report(folder / FILES, step.dataset.name, results, _provenance(project, step)))


def _provenance(project: Project, step: Step) -> dict[str, str]:
    models = step.upstream("model")
    versions = {"Model version": str(own_version(project, models[0]).number)} if models else {}
    inputs = {
        f"SHA-256 of {name}": sha256 for name, sha256 in step.need("raw_tables").record["inputs"].items()
    }
    return {"Timescore": method_version(), **versions, **inputs}


def _log_to_run(project: Project, step: Step, report: "Report") -> None:
    from timescore_assets.resources.tracking import connected

    run_id = own_version(project, step.need("model")).run_id
    with connected(project) as client:
        client.log_artifact(run_id, str(report.path))
        for name in report.figures:
            client.log_artifact(run_id, str(report.path.parent / "figures" / f"{name}.png"), "figures")


def _drawn(report: "Report") -> Output:
    count = len(report.figures)
    return Output(f"{count} figures.", facts={"figures": count}, notes=report.notes, plots=report.figures)


_DESCRIPTION = "report.html and its figures, drawn from the stored results."
REFERENCE_REPORT = Task(reference_report, _DESCRIPTION)
COMPENDIUM_REPORT = Task(compendium_report, _DESCRIPTION)
COHORT_REPORT = Task(cohort_report, _DESCRIPTION)
