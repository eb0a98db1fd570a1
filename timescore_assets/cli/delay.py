"""`timescore delay`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.models import ReferenceName, model_folder
from timescore_assets.cli.options import (
    Dataset,
    OutFile,
    Project,
    dating_settings,
    show_notes,
    takes,
)
from timescore_assets.cli.outputs import require_safe, show_table
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_core.options import make_options
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import DelayOptions


@takes(DelayOptions, ReadOptions, SourceOptions)
def delay(
    dataset: Dataset,
    reference: ReferenceName,
    given: Settings,
    compendium: Annotated[
        str | None, typer.Option(help="Name the tissue that the differences point to.", metavar="DIR|NAME")
    ] = None,
    genes: Annotated[Path | None, typer.Option(help="Write each gene's test here.", metavar="FILE")] = None,
    out: OutFile = None,
    project: Project = Path(),
) -> None:
    """Give each condition's lag behind the baseline, and the genes that differ beyond it."""
    from timescore_core.physiospace.compendia.compendium import Compendium
    from timescore_core.timing.delay.comparison import estimate_delay
    from timescore_core.timing.reference.model import Reference

    settings = dating_settings(dataset, given)
    require_safe([dataset], settings, [out, genes])
    options = make_options(DelayOptions, settings)
    model = Reference.load(model_folder("reference", reference, project))
    tissues = Compendium.load(model_folder("compendium", compendium, project)) if compendium else None
    found = estimate_delay(load_study(dataset, settings), model, options)
    table = found.table
    if tissues and found.genes.height:
        from timescore_core.library import map_fold_changes
        from timescore_core.physiospace.options import MapOptions

        table = found.with_tissues(map_fold_changes(found.fold_changes, tissues, MapOptions()).table)
    if genes:
        show_table(found.genes, genes)
    show_table(table, out)
    show_notes(found.notes)
