"""Options are frozen dataclasses. Each field is at once a keyword, a command flag and a `dataset.toml` key."""

from dataclasses import field
from typing import TypeVar

from timescore_core.errors import TimescoreError

T = TypeVar("T")


def option(default: T, help: str, metavar: str | None = None) -> T:
    """A dataclass field that carries its own help text."""
    return field(default=default, metadata={"help": help, "metavar": metavar})


def require_between(name: str, value: float, low: float, high: float) -> None:
    """Refuse an option outside `low` to `high`, both included."""
    if not low <= value <= high:
        raise TimescoreError(f"'{name}' is {value:g}, but must lie between {low:g} and {high:g}.")
