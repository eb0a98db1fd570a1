"""`timescore map`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.cli.models import model_folder
from timescore_assets.cli.options import OutFile, Project, dataset_settings, show_notes, takes
from timescore_assets.cli.outputs import before_report, require_safe, show_table
from timescore_assets.cli.reports import ReportTarget, name_of, report_cohort
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_study
from timescore_core.errors import TimescoreError
from timescore_core.options import make_options
from timescore_core.physiospace.options import MapOptions
from timescore_core.readers.options import ReadOptions


@takes(MapOptions, ReadOptions, SourceOptions)
def map(
    compendium: Annotated[
        str, typer.Option(help="A compendium folder or registered name.", metavar="DIR|NAME")
    ],
    given: Settings,
    dataset: Annotated[
        Path | None, typer.Argument(help="A file, a folder or a GEO accession.", metavar="DATASET")
    ] = None,
    up: Annotated[
        Path | None, typer.Option(help="Raised genes, one a line, in place of DATASET.", metavar="FILE")
    ] = None,
    down: Annotated[Path | None, typer.Option(help="Lowered genes, to go with --up.", metavar="FILE")] = None,
    out: OutFile = None,
    drivers_out: Annotated[
        Path | None, typer.Option(help="Write the genes behind the top scores here.", metavar="FILE")
    ] = None,
    report: ReportTarget = None,
    project: Project = Path(),
) -> None:
    """Map each group's change from the baseline onto tissue signatures."""
    from timescore_core.physiospace.compendia.compendium import Compendium
    from timescore_core.physiospace.mapping import map_gene_lists, map_study

    settings = dataset_settings(dataset, given) if dataset else given
    require_safe([dataset, up, down], settings, [out, drivers_out])
    if (up is None, down is None) != (dataset is not None,) * 2:
        raise TimescoreError("Give either a DATASET, or gene lists with both --up and --down.")
    options, folder = make_options(MapOptions, settings), model_folder("compendium", compendium, project)
    space = Compendium.load(folder)
    if up and down:
        scores = map_gene_lists(_genes(up), _genes(down), space, options)
    elif dataset:
        scores = map_study(load_study(dataset, settings), space, options)
    with before_report([dataset, up, down], settings, report):
        show_table(scores.table, out)
        if drivers_out:
            show_table(scores.drivers, drivers_out)
        show_notes(scores.notes)
    if report:
        from timescore_core.report.results import CohortResults, TissueResults

        results = CohortResults(
            tissues={name_of(Path(compendium)): TissueResults(space, scores)}, mapping=options
        )
        report_cohort(
            report,
            dataset or Path("gene lists"),
            results,
            dict.fromkeys(results.tissues, folder / "compendium.npz"),
        )


def _genes(path: Path) -> list[str]:
    """The first cell of each row. A heading matches no gene, so it does no harm."""
    from timescore_core.readers.formats.text import read_rows

    return [row.partition("\t")[0].strip() for row in read_rows(path)]
