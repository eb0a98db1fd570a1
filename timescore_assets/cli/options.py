"""Flags made from the options classes, and the arguments and output that commands share."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import Field, fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from timescore_assets.project.settings import Settings, holds_changes, read_settings
from timescore_core.errors import TimescoreError

Dataset = Annotated[Path, typer.Argument(help="A file, a folder or a GEO accession.", metavar="DATASET")]
Project = Annotated[Path, typer.Option(help="The project's folder.", metavar="DIR")]
OutFile = Annotated[
    Path | None, typer.Option(help="Write the table here, not to the screen.", metavar="FILE")
]


def takes(*classes: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command one flag for each field of the classes. Those that the user typed arrive as `given`."""
    flags: dict[str, inspect.Parameter] = {}
    for field in (field for cls in classes for field in fields(cls)):
        flags.setdefault(field.name, _flag(field))

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in flags}
            given = {
                k: tuple(v) if isinstance(v, list) else v for k, v in typed.items() if v not in (None, [])
            }
            command(given=given, **arguments)

        own = [p for name, p in inspect.signature(command).parameters.items() if name != "given"]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *flags.values())]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate


def _flag(field: Field[Any]) -> inspect.Parameter:
    kind: Any = list[str] if field.type == tuple[str, ...] else field.type
    default = "" if field.default in (None, ()) or kind is bool else f" Default: {field.default}."
    flag = typer.Option(help=field.metadata["help"] + default, metavar=field.metadata["metavar"])
    annotation: Any = Annotated[kind | None, flag]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def dataset_settings(dataset: Path, given: Settings) -> Settings:
    """The data set's own `dataset.toml`, overridden by the flags."""
    return read_settings(dataset) | given


def dating_settings(dataset: Path, given: Settings) -> Settings:
    settings = dataset_settings(dataset, given)
    if holds_changes(settings):
        raise TimescoreError(f"{dataset} is marked as changes, which have no date. Use 'timescore map'.")
    return settings


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
