"""A TOML file of options: one flat table, whose keys are the fields of options classes."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from timescore_core.errors import TimescoreError, suggestion
from timescore_core.readers.formats.text import read_lines


def read_toml(path: Path) -> dict[str, Any]:
    text = "\n".join(read_lines(path)) if path.stat().st_size else ""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1 if at else -1]
        advice = 'Write name = 0.5, name = true or name = "text", with plain spaces and straight quotes.'
        if "\\" in line:
            advice = "Put a pattern or a Windows path in single quotes, which keep its backslashes."
        raise TimescoreError(f"{error}: {line[:80]!r}. {advice}") from error


def typed_options(typed: Mapping[str, Any], classes: Iterable[type]) -> dict[str, Any]:
    """The values in their fields' types. An unknown key is refused."""
    if not typed:  # as for most commands, which then never load Pydantic
        return {}
    from pydantic import ValidationError

    types: dict[str, Any] = {field.name: field.type for cls in classes for field in fields(cls)}
    settings = {}
    for key, value in typed.items():
        name = key.lower().replace("-", "_")
        if isinstance(value, dict) and name not in types:
            raise TimescoreError(f"Write each setting as a line of its own, with no [{key}] above it.")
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
        if types[name] == tuple[str, ...] and isinstance(value, str | int):
            value = [value]
        try:
            settings[name] = _validator(types[name])(value)
        except ValidationError as error:
            raise TimescoreError(f"'{key}' is {value!r}. {error.errors()[0]['msg']}.") from error
    return settings


@cache
def _validator(kind: Any) -> Callable[[Any], Any]:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validate_python
