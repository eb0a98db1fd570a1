"""Copies a data set into a project, whole and checked, or not at all."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from timescore_assets.project.datasets import find_datasets, stem
from timescore_assets.project.layout import Project
from timescore_assets.project.names import FOLDERS
from timescore_assets.project.settings import (
    ACCESSION,
    Kind,
    Settings,
    check_settings,
    read_settings,
    write_settings,
)
from timescore_assets.sources.loading import load_chunks
from timescore_core.errors import TimescoreError
from timescore_core.readers.folders import files_in, is_hidden, sort_files
from timescore_core.storage import staged
from timescore_core.study import Study

_NOT_EXPRESSION = ("normalized", "gene_sets")  # files that the readers do not know to pass over


def add_dataset(
    project: Project, kind: Kind, source: str, name: str | None, given: Settings
) -> tuple[Path, tuple[str, ...]]:
    """The data set's new folder, and the notes of reading it."""
    origin = Path(source)
    usual_name, settings = _recognise(source, kind)
    settings = check_settings(settings | given, kind)
    target = project.data / FOLDERS[kind] / _free_name(project, kind, name or usual_name)
    with staged(target) as draft:
        draft.mkdir()
        copies = _copy_source(origin, draft) if origin.exists() else {}
        for key, value in settings.items():
            if isinstance(value, Path):
                settings[key] = copies.get(value.resolve()) or _copy_named(key, value, draft)
        if origin.is_file():  # in a folder, its name alone might make it look like a sample sheet
            settings.setdefault("file", origin.name)
        elif named := [draft / settings[key] for key in _NOT_EXPRESSION if key in settings]:
            expression = sort_files(target.name, files_in(draft), None, named).expression
            if len(expression) == 1:
                settings.setdefault("file", expression[0].name)
        write_settings(draft, settings)
        try:
            notes = _check(draft, project, kind)
        except TimescoreError as error:
            raise TimescoreError(str(error).replace(str(draft), source)) from error
    return target, notes


def _recognise(source: str, kind: Kind) -> tuple[str, Settings]:
    origin = Path(source)
    if origin.exists():
        return origin.resolve().name if origin.is_dir() else stem(origin.name), read_settings(origin, kind)
    if ACCESSION.fullmatch(source):
        return source.upper(), {"geo": source.upper()}
    if source.startswith(("http://", "https://")):
        return stem(Path(urlsplit(source).path).name), {"url": source}
    raise TimescoreError(
        f"There is no file or folder {source}, and it is not a GEO accession such as GSE122380."
    )


def _free_name(project: Project, kind: Kind, name: str) -> str:
    if not name.strip() or is_hidden(name) or not name.isprintable() or {"/", "\\"} & set(name):
        raise TimescoreError(f"{name!r} cannot be the name of a folder. Choose another with --name.")
    taken = {
        text.casefold() for known, path in find_datasets(project, kind).items() for text in (known, path.name)
    }
    if name.casefold() in taken:
        raise TimescoreError(f"The project already has a {kind} '{name}'. Choose another name with --name.")
    return name


def _copy_source(origin: Path, draft: Path) -> dict[Path, Path]:
    """The files that a reader could use, so not reads or alignments. Gives each one's place."""
    base = origin if origin.is_dir() else origin.parent
    places = {file: file.relative_to(base) for file in (files_in(origin) if origin.is_dir() else [origin])}
    for file, place in places.items():
        (draft / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, draft / place)
    return {file.resolve(): place for file, place in places.items()}


def _copy_named(key: str, file: Path, draft: Path) -> Path:
    """A file that an option names comes along, so that the project can be moved."""
    place = Path(file.name if not (draft / file.name).exists() else f"{key}_{file.name}")
    shutil.copyfile(file, draft / place)
    return place


def _check(draft: Path, project: Project, kind: Kind) -> tuple[str, ...]:
    settings = read_settings(draft, kind)
    sheets = []
    for chunk in load_chunks(draft, settings, project.state / "downloads"):
        sheets.append(chunk.samples)
    sheet = Study.of_sheet(pl.concat(sheets, how="diagonal"), chunk.units)
    _check_sheet(sheet.only(settings.get("only", ())), settings)
    return chunk.notes


def _check_sheet(sheet: Study, settings: Settings) -> None:
    named = [settings[key] for key in ("time", "group", "by") if key in settings]
    for column in (*named, *settings.get("covariate", ())):
        sheet.column(column)
    if "by" in settings and "baseline" in settings:
        sheet.label(settings["by"], settings["baseline"])
