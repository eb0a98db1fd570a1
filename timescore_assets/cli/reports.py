"""The reports of the one-off commands. Each is written after the results, and loads matplotlib only then."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from timescore_assets.cli.options import show_notes
from timescore_assets.settings import Settings
from timescore_assets.sources import load_chunks
from timescore_core.own_files import file_sha256

if TYPE_CHECKING:
    from timescore_core.physiospace.compendium import Compendium
    from timescore_core.physiospace.options import MapOptions
    from timescore_core.physiospace.scores import PhysioScores
    from timescore_core.report.page import Report
    from timescore_core.report.results import CohortResults
    from timescore_core.study import Study
    from timescore_core.timing.fit import Fit
    from timescore_core.timing.scoring import Scores

ReportTarget = Annotated[
    Path | None, typer.Option(help="Write a report and its figures here.", metavar="DIR|FILE.html")
]


def report_reference(out: Path, dataset: Path, fit: "Fit", study: "Study", gene_sets: Path | None) -> None:
    from timescore_core.report.reference import write_reference_report

    _announce(write_reference_report(out, _name(out), fit, study, {"Data": _name(dataset)}, gene_sets))


def report_compendium(out: Path, dataset: Path, compendium: "Compendium") -> None:
    from timescore_core.report.compendium import write_compendium_report

    _announce(write_compendium_report(out, _name(out), compendium, {"Data": _name(dataset)}))


def report_scores(
    target: Path, dataset: Path, settings: Settings, scores: "Scores", reference: str, folder: Path
) -> None:
    import polars as pl

    from timescore_core.report.results import CohortResults, TimingResults
    from timescore_core.timing.deviations import deviating_genes
    from timescore_core.timing.fit import Fit
    from timescore_core.timing.reference import Reference

    model = Fit.load(folder) if (folder / "held_out.parquet").exists() else Reference.load(folder)
    timing = TimingResults(model, scores.table, notes=scores.notes)
    deviations, sheets, by = [], [], None
    for chunk in load_chunks(dataset, settings):
        deviations.append(deviating_genes(chunk, timing.reference, scores.table))
        sheets.append(chunk.samples)
        by = chunk.find_column(settings.get("by", "condition"))
    timings = {_name(Path(reference)): replace(timing, deviations=pl.concat(deviations))}
    results = CohortResults(timings, samples=pl.concat(sheets), by=by)
    _report_cohort(target, dataset, results, _checksum(folder / "reference.npz"))


def report_physioscores(
    target: Path,
    dataset: Path,
    scores: "PhysioScores",
    name: str,
    compendium: "Compendium",
    options: "MapOptions",
    folder: Path,
) -> None:
    from timescore_core.report.results import CohortResults, TissueResults

    tissues = {_name(Path(name)): TissueResults(compendium, scores)}
    checksum = _checksum(folder / "compendium.npz")
    _report_cohort(target, dataset, CohortResults(tissues=tissues, mapping=options), checksum)


def _checksum(model: Path) -> dict[str, str]:
    return {f"SHA-256 of {model.name}": file_sha256(model)}


def _report_cohort(
    target: Path, dataset: Path, results: "CohortResults", provenance: Mapping[str, str]
) -> None:
    from timescore_core.report.cohort import write_cohort_report

    _announce(write_cohort_report(target, _name(dataset), results, provenance))


def _name(path: Path) -> str:
    return path.resolve().name


def _announce(report: "Report") -> None:
    show_notes([*report.notes, f"The report is {report.path}."])
