"""The reports of the one-off commands. Each is written after the results, and loads matplotlib only then."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from timescore_assets.cli.options import show_notes
from timescore_assets.project.settings import Settings
from timescore_assets.sources.loading import load_chunks
from timescore_core.own_files import file_sha256

if TYPE_CHECKING:
    from timescore_core.physiospace.compendia.compendium import Compendium
    from timescore_core.report.page import Report
    from timescore_core.report.results import CohortResults
    from timescore_core.study import Study
    from timescore_core.timing.fit import Fit
    from timescore_core.timing.reference.model import Reference
    from timescore_core.timing.scoring.scores import Scores

ReportTarget = Annotated[
    Path | None, typer.Option(help="Write a report and its figures here.", metavar="DIR|FILE.html")
]


def report_reference(
    out: Path, datasets: list[Path], fit: "Fit", study: "Study", gene_sets: Path | None
) -> None:
    gc.disable()  # the command ends with its report, and collecting would add a tenth to it
    from timescore_core.report.reference import write_reference_report

    provenance = {"Data": ", ".join(map(name_of, datasets))}
    _announce(write_reference_report(out, name_of(out), fit, study, provenance, gene_sets))


def report_compendium(out: Path, datasets: list[Path], compendium: "Compendium") -> None:
    gc.disable()
    from timescore_core.report.compendium import write_compendium_report

    _announce(
        write_compendium_report(out, name_of(out), compendium, {"Data": ", ".join(map(name_of, datasets))})
    )


def report_scores(
    target: Path, dataset: Path, settings: Settings, scores: "Scores", reference: str, folder: Path
) -> None:
    import polars as pl

    from timescore_core.report.results import CohortResults, TimingResults
    from timescore_core.timing.scoring.deviations import deviating_genes

    timing = TimingResults(load_model(folder), scores.table, notes=scores.notes)
    deviations, sheets = [], []
    for chunk in load_chunks(dataset, settings):
        deviations.append(deviating_genes(chunk, timing.reference, scores.table))
        sheets.append(chunk.samples)
    timings = {name_of(Path(reference)): replace(timing, deviations=pl.concat(deviations))}
    results = CohortResults(timings, samples=pl.concat(sheets), by=settings.get("by"))
    report_cohort(target, dataset, results, dict.fromkeys(timings, folder / "reference.npz"))


def report_cohort(target: Path, dataset: Path, results: "CohortResults", models: dict[str, Path]) -> None:
    gc.disable()
    from timescore_core.report.cohort import write_cohort_report

    provenance = {f"SHA-256 of {name}, {file.name}": file_sha256(file) for name, file in models.items()}
    _announce(write_cohort_report(target, name_of(dataset), results, provenance))


def name_of(path: Path) -> str:
    return path.resolve().name


def load_model(folder: Path) -> "Fit | Reference":
    from timescore_core.timing.fit import Fit
    from timescore_core.timing.reference.model import Reference

    return Fit.load(folder) if (folder / "held_out.parquet").exists() else Reference.load(folder)


def _announce(report: "Report") -> None:
    show_notes([*report.notes, f"The report is {report.path}."])
