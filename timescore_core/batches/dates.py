"""When a batch was made, if its sample sheet says."""

import re
from contextlib import suppress
from datetime import date, datetime

import polars as pl

from timescore_core.study import plain_spelling

_NAME = re.compile(r"(.*[_.-]|harvest|run|batch|collection|sample|seq|sequencing)?date([_.-].*)?")
_OF_A_PERSON = re.compile(r"birth|death|diagnosis|consent")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d?)[-/.]?(\d\d?)([ T].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})( .*)?")
_WITH_MONTH_NAMES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")


def date_columns(sheet: pl.DataFrame) -> list[str]:
    """Those named like `date` or `Harvest date`. One named plainly comes first."""
    names = {name: plain_spelling(name) for name in sheet.columns}
    found = [
        name for name, plain in names.items() if _NAME.fullmatch(plain) and not _OF_A_PERSON.search(plain)
    ]
    return sorted(found, key=lambda name: names[name] != "date")


def batch_date(sheet: pl.DataFrame) -> tuple[date | None, list[str]]:
    """The latest date of the first column that can be read, and a note on each before it that cannot."""
    notes = []
    for name in date_columns(sheet):
        texts = sheet[name].drop_nulls().str.strip_chars().unique().sort()
        found = {text: _read(text) for text in texts if text}
        if unread := [text for text, day in found.items() if day is None]:
            notes.append(
                f"Column '{name}' does not date the batch: '{unread[0]}' is not clearly one date. "
                "Write dates as 2025-03-14."
            )
        elif found:
            return max(filter(None, found.values())), notes
    return None, notes


def _read(text: str) -> date | None:
    """`03/04/2025` is not read, since it is March in some countries and April in others."""
    with suppress(ValueError):
        if (parts := _YEAR_FIRST.fullmatch(text)) and len(text) >= len("20250314"):
            return date(*map(int, parts.groups()[:3]))
        if parts := _YEAR_LAST.fullmatch(text):
            first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
            if parts[2] == "." or first > 12 or first == second:
                return date(year, second, first)
            return date(year, first, second) if second > 12 else None
    for form in _WITH_MONTH_NAMES:
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), form).date()
    return None
