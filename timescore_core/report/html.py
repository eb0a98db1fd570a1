"""Templates, and tables as a page shows them. Every value is escaped on its way into a page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

MAX_ROWS = 2000
MAX_CELL = 300  # characters

_BANNER = re.compile(rb'<aside id="banner">.*?</aside>', re.DOTALL)
_TEMPLATES = Environment(
    loader=PackageLoader("timescore_core.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> bytes:
    text = _TEMPLATES.get_template(template).render(version=version("timescore"), **values)
    return text.encode(errors="replace")


def with_banner(page: bytes, links: Mapping[str, str], out_of_date: str | None = None) -> bytes:
    """A finished page, headed by links to its neighbours and, if it is out of date, by the reason."""
    banner = render("banner.html", links=links, out_of_date=out_of_date)
    return _BANNER.sub(b"", page).replace(b"<body>", b"<body>" + banner, 1)


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    total: int  # rows, of which only the first are shown

    @classmethod
    def of(cls, title: str, table: pl.DataFrame, caption: str = "", limit: int = MAX_ROWS) -> Self:
        rows = [[cell_text(value) for value in row] for row in table.head(limit).iter_rows()]
        return cls(title, caption, table.columns, [t.is_numeric() for t in table.dtypes], rows, table.height)


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{4 if abs(value) >= 10 else 3}g}"
    text = str(value)
    return text if len(text) <= MAX_CELL else f"{text[:MAX_CELL]}…"
