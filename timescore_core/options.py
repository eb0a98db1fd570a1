"""Options are frozen dataclasses. Each field is a keyword, a command flag and a `dataset.toml` key."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

from timescore_core.errors import TimescoreError

T = TypeVar("T")
TimeUnit: TypeAlias = Literal["days", "hours"]


def option(default: T, help: str, metavar: str | None = None) -> T:
    """A dataclass field that carries its own help text."""
    return field(default=default, metadata={"help": help, "metavar": metavar})


def require_between(name: str, value: float, low: float, high: float) -> None:
    """Refuse an option outside `low` to `high`, both included."""
    if not low <= value <= high:
        raise TimescoreError(f"'{name}' is {value:g}, but must lie between {low:g} and {high:g}.")


@dataclass(frozen=True)
class TimeOptions:
    time: str | None = option(None, "Column of times. Default: day_numeric, day or time.", "COL")
    time_unit: TimeUnit | None = option(None, "Unit of times typed as bare numbers.")


@dataclass(frozen=True)
class ContrastOptions(TimeOptions):
    by: str | None = option(None, "Column naming each sample's condition.", "COL")
    baseline: str | None = option(None, "The condition that the others are compared with.", "VALUE")
    group: str | None = option(None, "Column naming the cell line or pair.", "COL")
    only: tuple[str, ...] = option((), "Compare only these samples. Repeatable.", "COL=VALUE")
