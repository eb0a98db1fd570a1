"""Copies a data set or a ready model into a project, whole and checked, or not at all."""

import filecmp
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from timescore_assets.catalogue.cache import built, cached
from timescore_assets.catalogue.entries import entries, find_entry
from timescore_assets.project.datasets import find_datasets, stem
from timescore_assets.project.layout import Project
from timescore_assets.project.names import FOLDERS
from timescore_assets.project.parts import find_parts, is_ready_model
from timescore_assets.project.settings import (
    ACCESSION,
    SETTINGS_FILE,
    Kind,
    Settings,
    check_settings,
    read_settings,
    write_settings,
)
from timescore_assets.sources.loading import load_chunks, load_part
from timescore_core import Compendium, Fit, Standard
from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.files.storage import staged
from timescore_core.readers.folders import files_in, is_hidden, sort_files
from timescore_core.studies.study import Study

_NOT_EXPRESSION = ("normalized", "gene_sets")  # files that the readers do not know to pass over
_MODEL_FILES = {
    "reference": (
        "reference.json",
        "reference.npz",
        "genes.parquet",
        "held_out.parquet",
        "held_out_labs.parquet",
    ),
    "compendium": ("compendium.json", "compendium.npz"),
    "standard": ("standard.json", "standard.npz"),
}


def add_dataset(
    project: Project, kind: Kind, source: str, name: str | None, given: Settings, to: str | None = None
) -> tuple[Path, tuple[str, ...]]:
    """The data set's new folder, and the notes of reading it. With `to`, it joins that model's data sets."""
    origin = Path(source)
    entry = None if origin.exists() else find_entry(kind, source)
    if entry or is_ready_model(origin, kind):
        if unused := [*sorted(given.keys() - {"report", "gene_sets"}), *(["to"] if to else [])]:
            raise TimescoreError(
                f"{source} is fitted already, so --{unused[0].replace('_', '-')} cannot apply."
            )
        name = name or (entry.name if entry else origin.resolve().name)
        target = project.data / FOLDERS[kind] / name
        if entry and not given and is_ready_model(target, kind) and _is_copy(target, cached(entry), kind):
            return target, ("The project has it already.",)
        _free_name(project, kind, name)
        return target, _install(built(entry) if entry else origin, kind, target, given)
    usual_name, settings = _recognise(source, kind)
    settings = check_settings(settings | given, kind)
    if "like" in settings and settings["like"] not in (standards := find_datasets(project, "standard")):
        advice = (
            suggestion(settings["like"], standards) if standards else "Add one with 'timescore add standard'."
        )
        raise TimescoreError(f"The project has no standard '{settings['like']}'. {advice}")
    name = name or usual_name
    target = (
        _new_part(project, kind, to, name)
        if to
        else project.data / FOLDERS[kind] / _free_name(project, kind, name)
    )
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


def _is_copy(own: Path, model: Path | None, kind: Kind) -> bool:
    names = (f"{kind}.json", f"{kind}.npz")
    return model is not None and all(filecmp.cmp(own / name, model / name, shallow=False) for name in names)


def _install(model: Path, kind: Kind, target: Path, settings: Settings) -> tuple[str, ...]:
    """A copy, so that the project's dates do not change with the catalogue or the colleague's folder."""
    with staged(target) as draft:
        draft.mkdir()
        for name in _MODEL_FILES[kind]:
            if (model / name).is_file():
                shutil.copyfile(model / name, draft / name)
        named = {
            key: _copy_named(key, value, draft) for key, value in settings.items() if isinstance(value, Path)
        }
        write_settings(draft, settings | named)
        try:
            notes = (
                Fit.load(draft).validation.notes[:1]
                if kind == "reference"
                else (Compendium if kind == "compendium" else Standard).load(draft).notes[-1:]
            )
        except TimescoreError as error:
            raise TimescoreError(str(error).replace(str(draft), str(model))) from error
    return notes


def _new_part(project: Project, kind: Kind, model: str, name: str) -> Path:
    known = find_datasets(project, kind)
    if kind == "cohort":
        raise TimescoreError("A cohort is one data set. Add this one as a cohort of its own.")
    if model not in known:
        raise TimescoreError(f"The project has no {kind} '{model}'. {suggestion(model, known)}")
    if not known[model].is_dir() or is_ready_model(known[model], kind):
        raise TimescoreError(f"The {kind} '{model}' is not a folder of data, so no data set can join it.")
    _require_folder_name(name)
    if name.casefold() in {model.casefold(), *(path.name.casefold() for path in known[model].iterdir())}:
        raise TimescoreError(f"The {kind} '{model}' already has a '{name}'. Choose another name with --name.")
    return known[model] / name


def _recognise(source: str, kind: Kind) -> tuple[str, Settings]:
    origin = Path(source)
    if origin.exists():
        return origin.resolve().name if origin.is_dir() else stem(origin.name), read_settings(origin, kind)
    if ACCESSION.fullmatch(source):
        return source.upper(), {"geo": source.upper()}
    if source.startswith(("http://", "https://")):
        return stem(Path(urlsplit(source).path).name), {"url": source}
    ready = [name for name, entry in entries().items() if entry.kind == kind]
    raise TimescoreError(
        f"There is no file or folder {source}, and it is not a GEO accession such as GSE122380."
        + (f" The catalogue has {listing(ready)}." if ready else "")
    )


def _require_folder_name(name: str) -> None:
    if not name.strip() or is_hidden(name) or not name.isprintable() or {"/", "\\"} & set(name):
        raise TimescoreError(f"{name!r} cannot be the name of a folder. Choose another with --name.")


def _free_name(project: Project, kind: Kind, name: str) -> str:
    _require_folder_name(name)
    taken = {
        text.casefold() for known, path in find_datasets(project, kind).items() for text in (known, path.name)
    }
    if name.casefold() in taken:
        raise TimescoreError(f"The project already has a {kind} '{name}'. Choose another name with --name.")
    return name


def _copy_source(origin: Path, draft: Path) -> dict[Path, Path]:
    """The files that a reader could use, so not reads or alignments. Gives each one's place."""
    base = origin if origin.is_dir() else origin.parent
    places = {file: file.relative_to(base) for file in (_wanted(origin) if origin.is_dir() else [origin])}
    for file, place in places.items():
        (draft / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, draft / place)
    return {file.resolve(): place for file, place in places.items()}


def _wanted(folder: Path) -> list[Path]:
    """Each of several data sets keeps its own settings."""
    return [*files_in(folder), *folder.glob(f"[!.]*/{SETTINGS_FILE}")]


def _copy_named(key: str, file: Path, draft: Path) -> Path:
    """A file that an option names comes along, so that the project can be moved."""
    place = Path(file.name if not (draft / file.name).exists() else f"{key}_{file.name}")
    shutil.copyfile(file, draft / place)
    return place


def _check(draft: Path, project: Project, kind: Kind) -> tuple[str, ...]:
    settings = read_settings(draft, kind)
    if parts := find_parts(draft, kind, settings):
        studies = {
            part: load_part(part, parts, read_settings(part, kind), project.state / "downloads")
            for part in parts
        }
        for part, study in studies.items():
            _check_sheet(study, read_settings(part, kind))
        return (f"It holds {len(parts)} data sets: {listing(part.name for part in parts)}.",)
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
