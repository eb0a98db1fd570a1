"""`timescore score`."""

from pathlib import Path

from timescore_assets.cli.models import ReferenceName, model_folder
from timescore_assets.cli.options import Dataset, OutFile, Project, dating_settings, show_notes, takes
from timescore_assets.cli.outputs import before_report, require_safe, show_table
from timescore_assets.cli.reports import ReportTarget, report_scores
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_chunks
from timescore_core.options import make_options
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import ScoreOptions


@takes(ScoreOptions, ReadOptions, SourceOptions)
def score(
    dataset: Dataset,
    reference: ReferenceName,
    given: Settings,
    out: OutFile = None,
    report: ReportTarget = None,
    project: Project = Path(),
) -> None:
    """Date each sample on a reference."""
    from timescore_core.timing.reference.model import Reference
    from timescore_core.timing.scoring.scores import score_chunks

    settings = dating_settings(dataset, given)
    require_safe([dataset], settings, [out])
    options = make_options(ScoreOptions, settings)
    chunks, folder = load_chunks(dataset, settings), model_folder("reference", reference, project)
    scores = score_chunks(chunks, Reference.load(folder), options)
    with before_report([dataset], settings, report):
        show_table(scores.table, out)
        show_notes(scores.notes)
    if report:
        report_scores(report, dataset, settings, scores, reference, folder)
