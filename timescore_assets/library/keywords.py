"""One signature serves a function and its command: each keyword is a flag."""

import inspect
from collections.abc import Callable
from dataclasses import Field, dataclass, fields
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

from timescore_core.errors import TimescoreError, suggestion
from timescore_core.options import as_typed

T = TypeVar("T")


@dataclass(frozen=True)
class Flag:
    help: str
    metavar: str | None = None
    kind: Any = Path  # as it is typed on the command line


Place: TypeAlias = str | PathLike[str]
Data = Annotated[Any, Flag("A file, a folder or a GEO accession.", "DATASET")]
Several = Annotated[
    Any, Flag("Files, folders or GEO accessions. Several are several labs.", "DATASET...", list[Path])
]
ProjectFolder = Annotated[Place | None, Flag("The project's folder. Default: the current one.", "DIR")]
Out = Annotated[Any, Flag("Write the table here, not to the screen.", "FILE")]
ReportTarget = Annotated[Place | None, Flag("Write a report and its figures here.", "DIR|FILE.html")]


def takes(*classes: type) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Give a function a keyword for each field of the classes. Those that were set arrive as `given`."""
    options = {field.name: field for cls in reversed(classes) for field in fields(cls)}
    names = dict.fromkeys(field.name for cls in classes for field in fields(cls))

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        own = {name: p for name, p in inspect.signature(function).parameters.items() if name != "given"}

        @wraps(function)
        def with_keywords(*arguments: Any, **keywords: Any) -> T:
            if unknown := keywords.keys() - own.keys() - names.keys():
                raise TimescoreError(
                    f"There is no option '{min(unknown)}'. {suggestion(min(unknown), [*own, *names])}"
                )
            values = {name: keywords.pop(name, None) for name in names if name not in own}
            given = {
                n: _typed(options[n], v) for n, v in values.items() if v is not None and not _is_empty(v)
            }
            return function(*arguments, given=given, **keywords)

        every = [*own.values(), *(_keyword(options[name]) for name in names if name not in own)]
        described = (f"{p.name}: {get_args(p.annotation)[1].help}" for p in every)
        with_keywords.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *described])
        with_keywords.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        return with_keywords

    return decorate


def _is_empty(value: Any) -> bool:
    return isinstance(value, list) and not value


def _typed(field: Field[Any], value: Any) -> Any:
    """A sample sheet may be a table."""
    return value if hasattr(value, "columns") else as_typed(field.name, value, field.type)


def _keyword(field: Field[Any]) -> inspect.Parameter:
    kind: Any = list[str] if field.type == tuple[str, ...] else field.type
    usual = "yes" if field.default is True else field.default
    default = "" if usual is False or usual in (None, ()) else f" Default: {usual}."
    annotation: Any = Annotated[
        kind | None, Flag(field.metadata["help"] + default, field.metadata["metavar"], kind)
    ]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
