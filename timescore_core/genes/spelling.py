"""Gene ids as files spell them: versions, joined ids, and symbols that a spreadsheet turned into dates."""

import re
from collections.abc import Sequence

import polars as pl

from timescore_core.errors import listing

# StringTie's `MSTRG.7|TP53`, RefSeq's `gene-TP53`, TCGA's `TP53|7157`, DepMap's `TP53 (7157)`, `TP53__chr17`
_AROUND_SYMBOL = r"^(?:M?STRG\.[0-9]+\||GENE-(?:[^|]+\|)?)|(?:\|[0-9]+| \([0-9]+\)|__CHR[0-9A-Z_]+)$"
_MONTH = r"(?:MAR|MRZ|SEPT?|DEC|DEZ)"
_DATE = (
    rf"^(?:\d\d?[-. /]+{_MONTH}(?:[-. /]+\d+)?|{_MONTH}[-. /]+\d\d?"
    r"|\d{4}-(?:03|09|12)-\d\d(?:[ T][0:.]+)?)$"
)
_MONTHS = {"MAR": 3, "MRZ": 3, "SEP": 9, "DEC": 12, "DEZ": 12}

# 1-Mar and 2-Mar are absent: each was two genes, MARC1 or MARCH1 and MARC2 or MARCH2.
_SYMBOL_OF_DATE = {
    **{(3, day): f"MARCHF{day}" for day in range(3, 12)},
    **{(9, day): f"SEPTIN{day}" for day in range(1, 15)},
    (9, 13): "SEPTIN7P2",
    (9, 15): "SELENOF",
    (12, 1): "DELEC1",
}


def plain_ids(ids: Sequence[str] | pl.Series) -> pl.Series:
    """Upper-case ids. An Ensembl id loses its version and what is joined to it; a date becomes a symbol."""
    text = pl.Series("key", ids, dtype=pl.String).str.strip_chars().str.to_uppercase()
    plain = text.str.extract(r"ENS[A-Z]*[GT][0-9]{11}", 0).fill_null(text.str.replace_all(_AROUND_SYMBOL, ""))
    repaired = {date: _symbol(date) or date for date in plain.filter(plain.str.contains(_DATE))}
    return plain.replace(repaired) if repaired else plain


def date_notes(ids: Sequence[str]) -> list[str]:
    text = pl.Series(ids, dtype=pl.String)
    dates = {date: _symbol(date.upper()) for date in text.filter(text.str.contains(f"(?i){_DATE}"))}
    notes = []
    if repaired := [f"{date} as {symbol}" for date, symbol in dates.items() if symbol]:
        notes.append(
            f"{len(repaired)} gene symbols that a spreadsheet turned into dates are matched by their "
            f"symbols: {listing(repaired, 4)}."
        )
    if ambiguous := [date for date, symbol in dates.items() if not symbol]:
        notes.append(
            f"Ambiguous dates in place of gene symbols are matched to no gene: {listing(ambiguous)} "
            "(1-Mar was MARC1 or MARCH1, and 2-Mar was MARC2 or MARCH2)."
        )
    return notes


def _symbol(date: str) -> str | None:
    numbers = [int(number) for number in re.findall(r"\d+", date)]
    if month := re.search(_MONTH, date):
        return _SYMBOL_OF_DATE.get((_MONTHS[month[0][:3]], numbers[0]))
    return _SYMBOL_OF_DATE.get((numbers[1], numbers[2]))
