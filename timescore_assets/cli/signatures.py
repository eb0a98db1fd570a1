"""`timescore signatures`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import dataset_settings, show_notes, takes
from timescore_assets.cli.outputs import require_safe
from timescore_assets.cli.reports import report_compendium
from timescore_assets.project.settings import ReportOptions, Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_core.options import make_options
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.readers.options import ReadOptions


@takes(SignatureOptions, ReadOptions, SourceOptions, ReportOptions)
def signatures(
    datasets: Annotated[
        list[Path], typer.Argument(help="Files or folders. Several are several labs.", metavar="DATASET...")
    ],
    out: Annotated[Path, typer.Option(help="The compendium folder to write.", metavar="DIR")],
    given: Settings,
) -> None:
    """Build a compendium of cell types from one atlas or several."""
    from timescore_core.physiospace.compendia.building import build_compendium, with_cell_types
    from timescore_core.storage import save_model, to_tsv

    settings = [dataset_settings(dataset, given) for dataset in datasets]
    for dataset, own in zip(datasets, settings, strict=True):
        require_safe([dataset], own, model=(out, "compendium"))
    studies = {
        str(dataset): load_study(dataset, own) for dataset, own in zip(datasets, settings, strict=True)
    }
    shared = {key: value for own in reversed(settings) for key, value in own.items()}
    if len(studies) > 1:  # each data set's own dataset.toml says which samples and which column
        studies = {
            name: with_cell_types(s, make_options(SignatureOptions, own))
            for (name, s), own in zip(studies.items(), settings, strict=False)
        }
        shared |= {"only": (), "by": "cell_type"}
    compendium = build_compendium(studies, make_options(SignatureOptions, shared))
    save_model(out, "compendium", compendium.files() | {"signatures.tsv": to_tsv(compendium.table())})
    size = f"{len(compendium.signatures):,} signatures over {len(compendium.genes):,} genes"
    show_notes([*compendium.notes, f"Wrote {size} to {out}."])
    if make_options(ReportOptions, shared).report:
        report_compendium(out, datasets, compendium)
