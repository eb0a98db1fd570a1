"""`dataset.toml`: one flat table whose keys are the fields of the options classes."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from timescore_assets.sources import SourceOptions
from timescore_core.errors import TimescoreError, suggestion
from timescore_core.physiospace.options import MapOptions, SignatureOptions
from timescore_core.readers.options import ReadOptions
from timescore_core.timing.options import DelayOptions, FitOptions

T = TypeVar("T")
Kind: TypeAlias = Literal["reference", "compendium", "cohort"]
Settings: TypeAlias = dict[str, Any]

SETTINGS_FILE = "dataset.toml"
OPTIONS: dict[Kind, tuple[type, ...]] = {
    "reference": (SourceOptions, ReadOptions, FitOptions),
    "compendium": (SourceOptions, ReadOptions, SignatureOptions),
    "cohort": (SourceOptions, ReadOptions, DelayOptions, MapOptions),
}


def read_settings(dataset: Path, kind: Kind | None = None) -> Settings:
    """A data set's checked settings, with absolute paths. With no kind, any kind's keys are allowed."""
    path = dataset / SETTINGS_FILE
    if not path.is_file():
        return {}
    try:
        typed = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        settings = check_settings(typed, kind)
    except ValueError as error:
        raise TimescoreError(f"{path}: {error}") from error
    return {key: (dataset / v).absolute() if isinstance(v, Path) else v for key, v in settings.items()}


def check_settings(typed: Mapping[str, Any], kind: Kind | None = None) -> Settings:
    """The values in their fields' types. An unknown key or a value out of range is refused."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    classes = OPTIONS[kind] if kind else [cls for classes in OPTIONS.values() for cls in classes]
    types = {field.name: field.type for cls in classes for field in fields(cls)}
    settings = {}
    for key, value in typed.items():
        name = key.lower().replace("-", "_")
        if name not in types:
            raise TimescoreError(f"There is no option '{key}'. {suggestion(name, types)}")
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


def write_settings(dataset: Path, settings: Mapping[str, Any]) -> None:
    import tomli_w

    plain = {key: v.as_posix() if isinstance(v, Path) else v for key, v in settings.items()}
    (dataset / SETTINGS_FILE).write_text(tomli_w.dumps(plain), encoding="utf-8")
