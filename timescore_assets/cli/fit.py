"""`timescore fit`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import dataset_settings, show_notes, takes
from timescore_assets.cli.outputs import require_safe
from timescore_assets.cli.progress import progress
from timescore_assets.cli.reports import name_of, report_reference
from timescore_assets.project.datasets import stem
from timescore_assets.project.settings import ReportOptions, Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_assets.sources.parts import pooled_course, shared_settings
from timescore_core.errors import TimescoreError
from timescore_core.options import make_options
from timescore_core.readers.options import ReadOptions
from timescore_core.report.options import EnrichmentOptions
from timescore_core.study import Study
from timescore_core.timing.options import FitOptions

_KEPT_VALUES = 20_000_000


@takes(FitOptions, ReadOptions, SourceOptions, ReportOptions, EnrichmentOptions)
def fit(
    datasets: Annotated[
        list[Path],
        typer.Argument(
            help="Files, folders or GEO accessions. Several are several labs.", metavar="DATASET..."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The reference folder to write.", metavar="DIR")],
    given: Settings,
) -> None:
    """Fit and validate a reference on the time course of one lab or several."""
    from timescore_core.library import fit_reference
    from timescore_core.readers.dataset import read_study

    for dataset in datasets:
        require_safe([dataset], dataset_settings(dataset, given), model=(out, "reference"))
    study, options, settings = _course(datasets, given)
    report, gene_sets = make_options(ReportOptions, settings).report, settings.get("gene_sets")
    if report and gene_sets:
        from timescore_core.genes.ontology import read_gmt

        read_gmt(gene_sets, study().genes)  # a wrong file is refused before the fit
    with progress("Selecting genes and fitting the trajectory", "Folds") as advance:
        fitted = fit_reference(study(), options, progress=advance)
    fitted.save(out)
    show_notes(fitted.notes)
    if report:
        supplied = options.normalized and read_study(options.normalized, ReadOptions(units="log"))
        report_reference(out, datasets, fitted, supplied or study(), gene_sets)


def _course(datasets: list[Path], given: Settings) -> tuple[Callable[[], Study], FitOptions, Settings]:
    """A large study is read each time it is needed, so that it is not held twice during the fit."""
    if len(datasets) == 1:
        settings, kept = dataset_settings(datasets[0], given), list[Study]()

        def read() -> Study:
            study = kept[0] if kept else load_study(datasets[0], settings)
            kept[:] = [study] if study.values.size <= _KEPT_VALUES else []
            return study

        return read, make_options(FitOptions, settings), settings
    if len({dataset.resolve() for dataset in datasets}) < len(datasets):
        raise TimescoreError("A data set is named twice, and would count as two labs. Name each once.")
    names = [name_of(path) if path.is_dir() else stem(path.name) for path in datasets]
    names = names if len(set(names)) == len(names) else list(map(str, datasets))
    parts = {}
    for name, dataset in zip(names, datasets, strict=True):
        settings = dataset_settings(dataset, given)
        parts[name] = load_study(dataset, settings), settings
    pooled, options = pooled_course(parts, given)
    return lambda: pooled, options, shared_settings(parts, given)
