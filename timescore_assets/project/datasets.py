"""The data sets in a project's `data/`, known by their settings and checksums."""

import os
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from timescore_assets.project.checksums import StillWriting, checksums
from timescore_assets.project.layout import Project
from timescore_assets.project.names import FOLDERS, printable, slug
from timescore_assets.project.parts import find_parts, is_ready_model
from timescore_assets.project.settings import SETTINGS_FILE, Kind, Settings, read_settings, with_implied
from timescore_core.errors import TimescoreError, described
from timescore_core.readers.folders import is_hidden, is_ignored, visible_files

_PARTIAL = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


@dataclass(frozen=True, eq=False)
class Part:
    """One of the several data sets of a model."""

    path: Path
    settings: Settings  # its own


@dataclass(frozen=True, eq=False)
class Dataset:
    kind: Kind
    name: str
    path: Path
    settings: Settings = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)  # by file name, or by the key that names the file
    changed_at: float = 0.0
    wants_report: bool = False
    problem: str | None = None  # why it cannot be read
    arriving: str | None = None  # why it is not whole yet
    is_ready: bool = False  # it is a fitted model, and has no data
    parts: dict[str, Part] = field(default_factory=dict)  # by name, when it has several
    files: tuple[Path, ...] = ()  # all that were looked at

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def results_folder(self) -> str:
        return f"{FOLDERS[self.kind]}/{self.name}"

    @property
    def report(self) -> str:
        return f"{self.results_folder}/report.html"

    @property
    def is_remote(self) -> bool:
        every = (self.settings, *(part.settings for part in self.parts.values()))
        return any("url" in settings or "geo" in settings for settings in every)

    def inputs(self, *classes: type) -> dict[str, str]:
        """The checksums of its own files, and of those that the settings of these options classes name."""
        unused = {_named_by(name) for name in self.settings.keys() - self.chosen(*classes).keys()}
        return {label: value for label, value in self.checksums.items() if label not in unused}

    def chosen(self, *classes: type) -> dict[str, Any]:
        """The settings of these options classes, with a file's checksum in place of its path."""
        names = _names(classes) & self.settings.keys()
        return {name: self.checksums.get(_named_by(name), self.settings[name]) for name in sorted(names)}


def find_datasets(project: Project, kind: Kind) -> dict[str, Path]:
    """By name: a folder's own, or a lone file's without its extension."""
    folder = project.data / FOLDERS[kind]
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name) if folder.is_dir() else []
    stems = {
        entry.name: entry.name if _is_folder(entry) else stem(entry.name)
        for entry in entries
        if not is_hidden(entry.name)
        and (_is_folder(entry) or not (is_ignored(entry.name) or entry.name.endswith((*_PARTIAL, "~"))))
    }
    uses = Counter(stems.values())
    return {printable(short if uses[short] == 1 else full): folder / full for full, short in stems.items()}


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link may loop, which only Path takes for an answer."""
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def stem(file_name: str) -> str:
    path = Path(file_name)
    return Path(path.stem).stem if path.suffix.lower() in _COMPRESSED else path.stem


def scan_dataset(project: Project, kind: Kind, name: str, path: Path) -> Dataset:
    """Reads `dataset.toml`, and of the other files only those that changed since the last scan."""
    changed_at = 0.0
    try:
        files = _files(path)
        changed_at = max(file.stat().st_ctime for file in (path, *files.values()))
        if not files:
            return Dataset(kind, name, path, arriving="Its folder holds no data yet.")
        if partial := [label for label in files if label.endswith(_PARTIAL)]:
            raise StillWriting(partial[0])
        settings = (project.config.criteria if kind in ("cohort", "standard") else {}) | with_implied(
            read_settings(path, kind)
        )
        own = [files.pop(SETTINGS_FILE, path), path]
        files |= {_named_by(key): value for key, value in settings.items() if isinstance(value, Path)}
        parts = {
            printable(part.name if part != path else name): Part(
                part, with_implied(read_settings(part, kind))
            )
            for part in find_parts(path, kind, settings)
        }
        if (path / name).is_dir() and path in find_parts(path, kind, settings):
            raise TimescoreError(
                f"Its subfolder '{name}' has its own name. Rename that, since each is a lab."
            )
        for label, part in parts.items():
            named = {key: value for key, value in part.settings.items() if isinstance(value, Path)}
            files |= {f"{label}/{_named_by(key)}": value for key, value in named.items() if part.path != path}
        found = checksums(files, project.state / "checksums" / FOLDERS[kind] / f"{slug(name)}.json")
    except StillWriting as file:
        return Dataset(kind, name, path, arriving=f"{printable(str(file))} is still being copied.")
    except (TimescoreError, OSError) as error:
        return Dataset(kind, name, path, {}, {}, changed_at, project.config.report, explain(project, error))
    report, is_ready = settings.get("report", project.config.report), is_ready_model(path, kind)
    about: dict[str, Any] = {"is_ready": is_ready, "parts": parts, "files": (*own, *files.values())}
    return Dataset(kind, name, path, settings, found, changed_at, report, **about)


def explain(project: Project, error: Exception) -> str:
    """An error as a message that stays true when the project is moved."""
    return described(error).replace(f"{project.root}{os.sep}", "").encode(errors="replace").decode()


def _files(dataset: Path) -> dict[str, Path]:
    """Those that a reader could look at, and those whose names say that they are unfinished."""
    if not dataset.is_dir():
        return {printable(dataset.name): dataset}
    models = [f"{kind}.json" for kind in FOLDERS if is_ready_model(dataset, kind)]
    return {
        printable(path.relative_to(dataset).as_posix()): path
        for path in visible_files(dataset)
        if not is_ignored(path.name) or path.name in (SETTINGS_FILE, *models) or path.name.endswith(_PARTIAL)
    }


@cache
def _names(classes: tuple[type, ...]) -> set[str]:
    return {option.name for cls in classes for option in fields(cls)}


def _named_by(key: str) -> str:
    return f"{SETTINGS_FILE}: {key}"
