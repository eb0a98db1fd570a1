"""`timescore fit`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import Dataset, dataset_settings, show_notes, takes
from timescore_assets.cli.outputs import require_safe
from timescore_assets.cli.progress import progress
from timescore_assets.cli.reports import report_reference
from timescore_assets.project.settings import ReportOptions, Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_core.options import make_options
from timescore_core.readers.options import ReadOptions
from timescore_core.report.options import EnrichmentOptions
from timescore_core.timing.options import FitOptions


@takes(FitOptions, ReadOptions, SourceOptions, ReportOptions, EnrichmentOptions)
def fit(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(help="The reference folder to write.", metavar="DIR")],
    given: Settings,
) -> None:
    """Fit and validate a reference on a time course."""
    from timescore_core.library import fit_reference
    from timescore_core.readers.dataset import read_study

    settings = dataset_settings(dataset, given)
    require_safe([dataset], settings, model=(out, "reference"))
    options = make_options(FitOptions, settings)
    report, gene_sets = make_options(ReportOptions, settings).report, settings.get("gene_sets")
    if report and gene_sets:
        from timescore_core.genes.ontology import read_gmt

        read_gmt(gene_sets, load_study(dataset, settings).genes)  # a wrong file is refused before the fit
    with progress("Selecting genes and fitting the trajectory", "Folds") as advance:
        # Read here and again for the report, so that a large study is not held twice during the fit.
        fitted = fit_reference(load_study(dataset, settings), options, progress=advance)
    fitted.save(out)
    show_notes(fitted.notes)
    if report:
        supplied = options.normalized and read_study(options.normalized, ReadOptions(units="log"))
        report_reference(out, dataset, fitted, supplied or load_study(dataset, settings), gene_sets)
