"""The top of a cohort's report: the counts, what is wrong with whom, and one table of the cultures."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from timescore_core.checking.verdicts import percent
from timescore_core.composition.profiles import UNEXPLAINED, UNKNOWN, pluripotent_among
from timescore_core.report import answer
from timescore_core.report.cultures import TONES
from timescore_core.report.html import MAX_ROWS, cell_text
from timescore_core.report.palette import OTHER, drawn_shares, is_dark
from timescore_core.report.results import CohortResults


@dataclass(frozen=True)
class Segment:
    name: str
    share: float
    colour: int  # its place in the key


def summary(cultures: pl.DataFrame, is_checked: bool, sentences: Sequence[str]) -> dict[str, Any]:
    faults = answer.faults(cultures) if cultures.height > 1 else []  # a lone culture's row says it all
    return {
        "tally": answer.tally(cultures, is_checked),
        "tones": TONES,
        "sentences": sentences,
        "faults": faults[: answer.MAX_FAULTS],
        "others": sum(fault.count for fault in faults[answer.MAX_FAULTS :]),
    }


def table(cultures: pl.DataFrame, results: CohortResults) -> dict[str, Any]:
    """A column that is empty for every culture is left out."""
    shown, bars, colours = cultures.head(MAX_ROWS), defaultdict(list), dict[str, str]()
    if results.verdicts:
        composition = results.verdicts.checked.composition.join(shown, "sample_id", "semi")
        shares, colours = drawn_shares(composition)
        places = {name: place for place, name in enumerate(colours)}
        last = pl.col("cell_type").replace_strict({OTHER: 1, UNEXPLAINED: 2}, default=0)
        visible = shares.filter(pl.col("fraction") >= 0.005).sort(last, -pl.col("fraction"))
        for sample, name, share in visible.iter_rows():
            bars[sample].append(Segment(name, share, places[name]))
    units = cultures["time_unit"].unique()
    unit = units[0].removesuffix("s") if len(units) == 1 else None
    rows, group = [], tuple[object, ...]()
    for row in shown.iter_rows(named=True):
        previous, group = group, (row["verdict"], row["condition"], row["observed_time"])
        rows.append(row | _cells(row, unit) | {"bar": bars[row["sample_id"]], "opens": group != previous})
    return {
        "rows": rows,
        "total": cultures.height,
        "has": {name for name in cultures.columns if cultures[name].count()},
        "is_checked": bool(results.verdicts),
        "unit": unit or "time",
        "colours": [(name, colour, is_dark(colour)) for name, colour in colours.items()],
        "tones": TONES,
        "percent": percent,
        "text": cell_text,
    }


def _cells(row: dict[str, Any], unit: str | None) -> dict[str, Any]:
    recorded, own_unit = row["observed_time"], "" if unit else f"{row['time_unit'][:-1]} "
    return {
        "recorded": "" if recorded is None else f"{own_unit}{recorded:g}",
        "date": "" if row["predicted_time"] is None else answer.date_text(row, with_unit=not unit),
        "stem_cells": _stem_cells(row),
    }


def _stem_cells(row: dict[str, Any]) -> str:
    """A share that cannot be told from none is given by its upper bound, which needs a known type."""
    if row["pluripotent"] is None:
        return ""
    if row["pluripotent_lower"] > 0 or pluripotent_among((row["identity"],)):
        return percent(row["pluripotent"])
    if row["pluripotent"] >= 0.01:
        return f"perhaps {percent(row['pluripotent'])}"
    if row["identity"] == UNKNOWN:
        return "unclear"
    steps = 1000 if row["pluripotent_upper"] < 0.1 else 100  # a bound is rounded up
    return f"under {percent(max(math.ceil(row['pluripotent_upper'] * steps), 1) / steps)}"
