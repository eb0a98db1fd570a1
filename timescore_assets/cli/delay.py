"""`timescore delay`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from timescore_assets.cli.models import ReferenceName, is_ready, model_folder, registered_folder
from timescore_assets.cli.options import Dataset, OutFile, Project, dating_settings, show_notes, takes
from timescore_assets.cli.outputs import before_report, require_safe, show_table
from timescore_assets.cli.progress import progress
from timescore_assets.cli.reports import ReportTarget, load_model, name_of, report_cohort
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_core.errors import TimescoreError
from timescore_core.options import make_options
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import DelayOptions

if TYPE_CHECKING:
    from timescore_core.physiospace.compendia.compendium import Compendium


@takes(DelayOptions, ReadOptions, SourceOptions)
def delay(
    dataset: Dataset,
    reference: ReferenceName,
    given: Settings,
    compendium: Annotated[
        str | None,
        typer.Option(help="Tell other cell types from a lag, and name their tissue.", metavar="DIR|NAME"),
    ] = None,
    genes: Annotated[Path | None, typer.Option(help="Write each gene's test here.", metavar="FILE")] = None,
    by_time: Annotated[
        Path | None, typer.Option(help="Write each recorded time's lag here.", metavar="FILE")
    ] = None,
    out: OutFile = None,
    report: ReportTarget = None,
    project: Project = Path(),
) -> None:
    """Say whether each condition is behind its baseline, slower or stuck, and which genes differ besides."""
    from timescore_core.checking.conditions import compare_conditions
    from timescore_core.physiospace.compendia.compendium import Compendium
    from timescore_core.report.delays import leads_and_lags
    from timescore_core.timing.reference.model import Reference

    settings = dating_settings(dataset, given)
    require_safe([dataset], settings, [out, genes, by_time])
    options = make_options(DelayOptions, settings)
    if not (genes or report):  # nothing else shows shrunken fold changes, and PyDESeq2 is slow to load
        options = replace(options, shrink=0)
    study = load_study(dataset, settings)
    model = Reference.load(folder := model_folder("reference", reference, project))
    tissues = Compendium.load(model_folder("compendium", compendium, project)) if compendium else None
    at_hand = [tissues] if tissues else _at_hand(folder, project)
    profiles = next((one.profiles for one in at_hand if one.profiles), None)
    with progress("Dating the samples and comparing the conditions", "Conditions") as advance:
        found = compare_conditions(study, model, options, profiles, advance)
    table, mapped = found.table, {}
    if compendium and tissues and found.genes.height:
        from timescore_core.library import map_fold_changes
        from timescore_core.physiospace.options import MapOptions

        mapped[name_of(Path(compendium))] = map_fold_changes(found.fold_changes, tissues, MapOptions()).table
        table = found.with_tissues(*mapped.values())
    by = study.column(str(options.by)).name
    baseline = study.label(by, str(options.baseline))
    with before_report([dataset], settings, report):
        for written, path in ((found.genes, genes), (found.by_time, by_time)):
            if path:
                show_table(written, path)
        show_table(table, out)
        show_notes([*found.notes, *leads_and_lags(found, baseline)])
    if report:
        from timescore_core.report.results import CohortResults, TimingResults

        name = name_of(Path(reference))
        timing = TimingResults(load_model(folder), found.scores, delay=found, delay_tissues=mapped)
        results = CohortResults({name: timing}, samples=study.samples, by=by, baseline=baseline)
        report_cohort(report, dataset, results, {name: folder / "reference.npz"})


def _at_hand(reference: Path, project: Path) -> Iterator["Compendium"]:
    """The catalogue's compendium for one of its references, or else the project's own."""
    from timescore_core.physiospace.compendia.compendium import Compendium

    if is_ready(reference):
        yield Compendium.load(model_folder("compendium", "cultures", project))
    elif (project / ".timescore").is_dir():
        from timescore_assets.project import datasets, layout

        for name in datasets.find_datasets(layout.Project.open(project), "compendium"):
            try:
                folder = registered_folder(project, "compendium", name)
            except TimescoreError:  # it has not been run yet
                continue
            show_notes([f"Using the project's compendium '{name}'."])
            yield Compendium.load(folder)
