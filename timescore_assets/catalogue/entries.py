"""The catalogue's recipes."""

import tomllib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from csv import DictReader
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from timescore_assets.project.names import fingerprint
from timescore_assets.project.settings import Kind
from timescore_core.cell_types.reading import cell_types
from timescore_core.files.own_files import file_sha256

HERE = Path(__file__).parent
SPARE = 0.2  # the share of its sources that an entry can do without


@dataclass(frozen=True)
class Entry:
    name: str
    kind: Kind
    revision: int
    about: str
    options: Mapping[str, Any] = field(default_factory=dict)
    compendium: str | None = None  # the entry that judges a reference's lineage
    only: Sequence[str] = ()  # COL=VALUE: any of a column's values, in every column
    lost: tuple[str, ...] = ()  # the sources that it does without

    @cached_property
    def sheets(self) -> dict[str, list[dict[str, str]]]:
        """The rows that it takes, of each source that has some."""
        wanted = defaultdict(set)
        for column, value in (condition.split("=") for condition in self.only):
            wanted[column].add(value)
        found = {
            name: [row for row in rows if all(row.get(c) in wanted[c] for c in wanted)]
            for name, rows in _sheets(HERE).items()
        }
        return {name: rows for name, rows in found.items() if rows and name not in self.lost}

    @property
    def folders(self) -> dict[str, Path]:
        return {source: source_folder(source) for source in self.sheets}

    def values(self, column: str) -> set[str]:
        return {row.get(column, "") for rows in self.sheets.values() for row in rows} - {""}

    @property
    def credits(self) -> list[str]:
        texts = ((folder / "credit.txt").read_text(encoding="utf-8") for folder in self.folders.values())
        return sorted({text.strip() for text in texts})

    @property
    def fingerprint(self) -> str:
        """Of all that decides the model: the recipe, and the method's `revision`."""
        files = [checksum for folder in self.folders.values() for checksum in checksums(folder)]
        judge = self.compendium and entries()[self.compendium].fingerprint
        return fingerprint(asdict(self) | {"about": None}, files, judge)

    def without(self, sources: Collection[str]) -> "Entry":
        return _with_precursors(replace(self, lost=tuple(sorted(sources)))) if sources else self

    @property
    def lacking(self) -> tuple[str, ...]:
        """A compendium's types that only its lost sources have."""
        if self.kind != "compendium" or not self.lost:
            return ()
        return tuple(sorted(replace(self, lost=()).values("cell_type") - self.values("cell_type")))

    def can_spare(self, sources: Collection[str]) -> bool:
        """Few may go, and not the last of a reference's own course, or of a type that others arise from."""
        rest, types = self.without(sources), cell_types()
        if len(rest.sheets) < (1 - SPARE) * len(self.sheets):
            return False
        if self.kind == "reference":
            return rest.values("course") == self.values("course")
        left = filter(None, map(types.find, rest.values("cell_type")))
        return not {earlier.name for one in left for earlier in types.earlier(one)} & set(rest.lacking)


@cache
def _sheets(home: Path) -> dict[str, list[dict[str, str]]]:
    texts = {p.parent.name: p.read_text(encoding="utf-8") for p in sorted(home.glob("sources/*/samples.tsv"))}
    return {name: list(DictReader(text.splitlines(), delimiter="\t")) for name, text in texts.items()}


def source_folder(name: str) -> Path:
    return HERE / "sources" / name


def checksums(source: Path) -> list[str]:
    """They cover its public file too, whose checksum is in dataset.toml."""
    return [file_sha256(source / name) for name in ("dataset.toml", "samples.tsv")]


@cache
def entries() -> dict[str, Entry]:
    recipes = tomllib.loads((HERE / "entries.toml").read_text(encoding="utf-8"))
    return {name: _with_precursors(Entry(name, **recipe)) for name, recipe in recipes.items()}


def _with_precursors(entry: Entry) -> Entry:
    """A compendium's types arise from one another as the cell types say."""
    if entry.kind != "compendium":
        return entry
    names = entry.values("cell_type")
    pairs = [f"{later}={earlier}" for later, earlier in cell_types().precursors(names).items()]
    return replace(entry, options={**entry.options, "precursor": pairs})


def find_entry(kind: Kind, name: str) -> Entry | None:
    entry = entries().get(name.casefold())
    return entry if entry and entry.kind == kind else None
