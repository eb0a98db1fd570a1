"""`dataset.toml`: one flat table whose keys are the fields of the options classes."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from timescore_core.errors import TimescoreError, suggestion
from timescore_core.options import option
from timescore_core.physiospace.options import MapOptions, SignatureOptions
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.text import read_lines
from timescore_core.report.options import EnrichmentOptions
from timescore_core.timing.options import DelayOptions, FitOptions

T = TypeVar("T")
Kind: TypeAlias = Literal["reference", "compendium", "cohort"]
Settings: TypeAlias = dict[str, Any]

SETTINGS_FILE = "dataset.toml"
ACCESSION = re.compile(r"GSE\d+", re.IGNORECASE)


@dataclass(frozen=True)
class SourceOptions:
    url: str | None = option(None, "Address of the expression file.", "URL")
    sha256: str | None = option(None, "Checksum of the file at that address.", "HEX")
    geo: str | None = option(None, "GEO series accession.", "GSE")
    file: str | None = option(None, "Which file holds the expression, where there are several.", "NAME")

    def __post_init__(self) -> None:
        if self.geo is not None and not ACCESSION.fullmatch(self.geo):
            raise TimescoreError(f"'geo' is '{self.geo}', but must be a series accession such as GSE122380.")
        if self.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", self.sha256):
            raise TimescoreError(f"'sha256' is '{self.sha256}', but must be 64 hexadecimal digits.")
        if self.url and self.geo:
            raise TimescoreError("Give 'url' or 'geo', not both.")
        if self.sha256 and not self.url:
            raise TimescoreError("'sha256' is the checksum of the file at 'url', which is missing.")


@dataclass(frozen=True)
class ReportOptions:
    report: bool = option(True, "Draw the data set's report. Default: as timescore.toml says, or yes.")


OPTIONS: dict[Kind, tuple[type, ...]] = {
    "reference": (SourceOptions, ReadOptions, FitOptions, EnrichmentOptions, ReportOptions),
    "compendium": (SourceOptions, ReadOptions, SignatureOptions, ReportOptions),
    "cohort": (SourceOptions, ReadOptions, DelayOptions, MapOptions, ReportOptions),
}


def read_settings(dataset: Path, kind: Kind | None = None) -> Settings:
    """A data set's checked settings, with absolute paths. With no kind, any kind's keys are allowed."""
    # Windows editors add .txt to the name, and hide it.
    names = (SETTINGS_FILE, f"{SETTINGS_FILE}.txt")
    found = [path for path in dataset.glob("[dD]*") if path.name.casefold() in names]
    if not found:
        return {}
    path = min(found, key=lambda path: (path.name != SETTINGS_FILE, path.name))
    try:
        settings = check_settings(_parse("\n".join(read_lines(path)) if path.stat().st_size else ""), kind)
    except ValueError as error:
        raise TimescoreError(f"{path}: {error}") from error
    return {key: (dataset / v).absolute() if isinstance(v, Path) else v for key, v in settings.items()}


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1 if at else -1]
        advice = 'Write each setting as name = "value", with plain spaces and straight quotes.'
        if "\\" in line:
            advice = "Put a pattern or a Windows path in single quotes, which keep its backslashes."
        raise TimescoreError(f"{error}: {line[:80]!r}. {advice}") from error


def check_settings(typed: Mapping[str, Any], kind: Kind | None = None) -> Settings:
    """The values in their fields' types. An unknown key or a value out of range is refused."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    classes = OPTIONS[kind] if kind else [cls for classes in OPTIONS.values() for cls in classes]
    types: dict[str, Any] = {field.name: field.type for cls in classes for field in fields(cls)}
    settings = {}
    for key, value in typed.items():
        name = key.lower().replace("-", "_")
        if name not in types:
            raise TimescoreError(f"There is no option '{key}'. {suggestion(name, types)}")
        if name in settings:
            raise TimescoreError(f"'{name}' is set twice.")
        if isinstance(value, str) and (not value.strip() or re.search(r"[\x00-\x1f]", value)):
            raise TimescoreError(
                f"'{key}' is {value!r}. Give it a value, in single quotes if it has backslashes."
            )
        if isinstance(value, bool) and types[name] not in (bool, bool | None):
            raise TimescoreError(f"'{key}' is {str(value).lower()}, but is not a yes-or-no option.")
        if isinstance(value, str) and "Literal" in str(types[name]):
            value = value.strip().casefold()
        if types[name] == tuple[str, ...] and isinstance(value, str):
            value = [value]
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(
                types[name], config=ConfigDict(coerce_numbers_to_str=True)
            )
            settings[name] = adapter.validate_python(value)
        except ValidationError as error:
            raise TimescoreError(f"'{key}' is {value!r}. {error.errors()[0]['msg']}.") from error
    for cls in OPTIONS[kind] if kind else ():
        make_options(cls, settings)
    return settings


def make_options(cls: type[T], settings: Mapping[str, Any]) -> T:
    """One options class, filled from the settings that are its own."""
    names = [field.name for field in fields(cls)]  # type: ignore[arg-type]
    return cls(**{name: settings[name] for name in names if name in settings})


def with_implied(settings: Mapping[str, Any]) -> Settings:
    """Fold changes and ready-made signatures are read as signed values."""
    is_signed = settings.get("fold_changes") or settings.get("ready_made")
    return {**settings, "signed": True} if is_signed else dict(settings)


def holds_changes(settings: Mapping[str, Any]) -> bool:
    """Such values can correlate with a late timepoint, and yet are no sample that could be dated."""
    return bool(with_implied(settings).get("signed"))


def write_settings(dataset: Path, settings: Mapping[str, Any]) -> None:
    import tomli_w

    plain = {key: v.as_posix() if isinstance(v, Path) else v for key, v in settings.items()}
    (dataset / SETTINGS_FILE).write_text(tomli_w.dumps(plain), encoding="utf-8")
