"""`timescore signatures`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import dataset_settings, show_notes, takes
from timescore_assets.cli.outputs import require_safe
from timescore_assets.cli.reports import report_compendium
from timescore_assets.project.settings import ReportOptions, Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_assets.sources.parts import pooled_atlases, shared_settings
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
    from timescore_core.physiospace.compendia.building import build_compendium
    from timescore_core.storage import save_model, to_tsv

    settings = [dataset_settings(dataset, given) for dataset in datasets]
    for dataset, own in zip(datasets, settings, strict=True):
        require_safe([dataset], own, model=(out, "compendium"))
    parts = {str(path): (load_study(path, own), own) for path, own in zip(datasets, settings, strict=True)}
    shared = shared_settings(parts, given)
    if len(parts) > 1:
        compendium = build_compendium(*pooled_atlases(parts, given))
    else:
        studies = {name: study for name, (study, _) in parts.items()}
        compendium = build_compendium(studies, make_options(SignatureOptions, settings[0]))
    save_model(out, "compendium", compendium.files() | {"signatures.tsv": to_tsv(compendium.table())})
    size = f"{len(compendium.signatures):,} signatures over {len(compendium.genes):,} genes"
    show_notes([*compendium.notes, f"Wrote {size} to {out}."])
    if make_options(ReportOptions, shared).report:
        report_compendium(out, datasets, compendium)
