"""`timescore fit`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import Dataset, dataset_settings, show_notes, takes
from timescore_assets.cli.progress import progress
from timescore_assets.settings import Settings, make_options
from timescore_assets.sources import SourceOptions, load_study
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import FitOptions


@takes(FitOptions, ReadOptions, SourceOptions)
def fit(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(help="The reference folder to write.", metavar="DIR")],
    given: Settings,
    report: Annotated[bool, typer.Option(help="Write report.html and its figures.")] = True,
) -> None:
    """Fit and validate a reference on a time course."""
    from timescore_core.storage import staged_model
    from timescore_core.timing.fit import fit_reference

    settings = dataset_settings(dataset, given)
    options = make_options(FitOptions, settings)
    study = load_study(dataset, settings)
    with staged_model(out, "reference") as draft:
        with progress("Selecting genes and fitting the trajectory", "Folds") as advance:
            fitted = fit_reference(study, options, progress=advance)
        fitted.save(draft)
    show_notes(fitted.notes)
