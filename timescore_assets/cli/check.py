"""`timescore check`."""

import sys
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from timescore_assets.catalogue.ready import ready_references
from timescore_assets.cli.models import model_folder
from timescore_assets.cli.options import Dataset, OutFile, Project, dating_settings, show_notes, takes
from timescore_assets.cli.outputs import require_safe, show_table
from timescore_assets.cli.reports import ReportTarget, name_of, report_cohort
from timescore_assets.cli.screen import verdict_lines
from timescore_assets.project.config import read_config
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_chunks
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.errors import TimescoreError
from timescore_core.options import ContrastOptions, make_options
from timescore_core.options_file import read_toml, typed_options
from timescore_core.readers.options import ReadOptions


@takes(CheckOptions, ContrastOptions, Criteria, ReadOptions, SourceOptions)
def check(
    dataset: Dataset,
    given: Settings,
    criteria: Annotated[Path | None, typer.Option(help="A TOML file of criteria.", metavar="FILE")] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(help="Date on this, not on the catalogue's. Repeatable.", metavar="DIR|NAME"),
    ] = None,
    compendium: Annotated[
        str, typer.Option(help="The cell types to look for.", metavar="DIR|NAME")
    ] = "cultures",
    composition: Annotated[
        Path | None, typer.Option(help="Write every type's share here.", metavar="FILE")
    ] = None,
    out: OutFile = None,
    report: ReportTarget = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 3 unless every culture passes.")
    ] = False,
    project: Project = Path(),
) -> None:
    """Say what each culture is, how far along, and whether it can be used."""
    from timescore_core.checking.batch import check as check_batch
    from timescore_core.checking.dating import NamedReference
    from timescore_core.physiospace.compendia.compendium import Compendium
    from timescore_core.timing.reference.model import Reference

    settings = read_config(project).criteria | dating_settings(dataset, given) | _from_file(criteria) | given
    require_safe([dataset, criteria], settings, [out, composition], report)
    options, held_to = make_options(CheckOptions, settings), make_options(Criteria, settings)
    chunks = load_chunks(dataset, settings)
    first = next(chunks)  # a file that cannot be read is refused before anything is downloaded
    if "by" in given or "baseline" in given:
        first.column(settings.get("by", "condition"))
    folders = {name_of(Path(name)): model_folder("reference", name, project) for name in reference or ()}
    references = [NamedReference(name, partial(Reference.load, folder)) for name, folder in folders.items()]
    cell_types = Compendium.load(types_folder := model_folder("compendium", compendium, project))
    checked = check_batch(
        chain([first], chunks), cell_types, references or ready_references(cell_types), options, held_to
    )
    if composition:
        show_table(checked.composition, composition)
    if out is None and sys.stdout.isatty():
        print(*verdict_lines(checked.table), "For every column, add --out FILE.", sep="\n")
    else:
        show_table(checked.table, out)
    show_notes([*checked.notes, checked.headline])
    if report or "baseline" in given:
        from timescore_assets.cli.batch_results import batch_results

        name = name_of(Path(compendium))
        results, used = batch_results(dataset, settings, checked, folders, cell_types, name)
        if report:
            models = {f"compendium {name}": types_folder / "compendium.npz"} | used
            report_cohort(report, dataset, replace(results, notes=first.notes), models)
    if strict and checked.counts["pass"] < checked.table.height:
        raise typer.Exit(3)


def _from_file(path: Path | None) -> Settings:
    try:
        typed = typed_options(read_toml(path), [Criteria]) if path else {}
        Criteria(**typed)
    except TimescoreError as error:
        raise TimescoreError(f"{path}: {error}") from error
    return typed
