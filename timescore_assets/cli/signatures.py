"""`timescore signatures`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.options import Dataset, dataset_settings, show_notes, takes
from timescore_assets.cli.outputs import require_safe
from timescore_assets.cli.reports import report_compendium
from timescore_assets.project.settings import ReportOptions, Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_core.options import make_options
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.readers.options import ReadOptions


@takes(SignatureOptions, ReadOptions, SourceOptions, ReportOptions)
def signatures(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(help="The compendium folder to write.", metavar="DIR")],
    given: Settings,
) -> None:
    """Build a compendium of tissue signatures from an atlas."""
    from timescore_core.physiospace.compendia.building import build_compendium
    from timescore_core.storage import save_model, to_tsv

    settings = dataset_settings(dataset, given)
    options = make_options(SignatureOptions, settings)
    require_safe([dataset], settings, model=(out, "compendium"))
    compendium = build_compendium(load_study(dataset, settings), options)
    save_model(out, "compendium", compendium.files() | {"signatures.tsv": to_tsv(compendium.table())})
    size = f"{len(compendium.signatures):,} signatures over {len(compendium.genes):,} genes"
    show_notes([*compendium.notes, f"Wrote {size} to {out}."])
    if make_options(ReportOptions, settings).report:
        report_compendium(out, dataset, compendium)
