"""`timescore score`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.models import REFERENCE_HELP, is_ready, model_folder
from timescore_assets.cli.options import Dataset, OutFile, Project, dating_settings, show_notes, takes
from timescore_assets.cli.outputs import before_report, require_safe, show_table
from timescore_assets.cli.reports import ReportTarget, report_scores
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_chunks
from timescore_core.errors import TimescoreError
from timescore_core.options import make_options
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import ScoreOptions


@takes(ScoreOptions, ReadOptions, SourceOptions)
def score(
    dataset: Dataset,
    given: Settings,
    reference: Annotated[str | None, typer.Option(help=REFERENCE_HELP, metavar="DIR|NAME")] = None,
    compendium: Annotated[
        str | None, typer.Option(help="Judge the lineage and mixtures by its cell types.", metavar="DIR|NAME")
    ] = None,
    out: OutFile = None,
    report: ReportTarget = None,
    project: Project = Path(),
) -> None:
    """Date each sample on a reference."""
    from timescore_core.timing.reference.model import Reference
    from timescore_core.timing.scoring.scores import score_chunks

    if reference is None:
        raise TimescoreError(
            "Name a reference with --reference: a folder from 'timescore fit', or a ready one, such as "
            "cardiac. 'timescore catalogue' lists them, and 'timescore check' chooses one for each sample."
        )
    settings = dating_settings(dataset, given)
    require_safe([dataset], settings, [out])
    options = make_options(ScoreOptions, settings)
    chunks, folder = load_chunks(dataset, settings), model_folder("reference", reference, project)
    model, lineage = Reference.load(folder), None
    if compendium is None and is_ready(folder):
        compendium = "cultures"
    if compendium:
        from timescore_core.checking.contents import Lineage
        from timescore_core.physiospace.compendia.compendium import Compendium

        lineage = Lineage.of(
            model, Compendium.load(model_folder("compendium", compendium, project)).require_profiles()
        )
    scores = score_chunks(chunks, model, options, contents=lineage)
    with before_report([dataset], settings, report):
        show_table(scores.table, out)
        show_notes(scores.notes)
    if report:
        report_scores(report, dataset, settings, scores, reference, folder)
