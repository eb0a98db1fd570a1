"""The README's figures, taken from the tables that the other benchmarks wrote."""

import re
from statistics import median

from benchmarks.publish import DOCS, publish

README = DOCS.parent / "README.md"


def main():
    for name, text in headlines().items():
        publish(README, name, text)


def headlines():
    gains, verdicts = _rows("health.md", "gains"), _rows("verdicts.md", "verdicts")
    standard = {name: row["In view / set aside"] for name, row in _rows("standard.md", "accuracy").items()}
    return {
        "identity": _rows("composition.md", "identity")["All"]["Named rightly"],
        "stem_cells": _rows("composition.md", "stem_cells")["Detected"]["1%"],
        "gains": " / ".join(row["1/2"] for name, row in gains.items() if name.startswith("No standard")),
        "dates": "{} days for endoderm, {} for cardiac and {} for neural".format(
            *map(_typical_error, ("endoderm", "cardiac", "neural"))
        ),
        "good": _rounded(verdicts["Good"]["`pass`"]),
        "spoiled": _rounded(verdicts["With 40% of another lineage"]["`pass`"]),
        "like": standard["Good ones pass"],
        "unlike": standard["With 3% of unknown cells: flagged"],
    }


def _rows(page, name):
    """By their first cell, each with its cells by their heading."""
    text = (DOCS / page).read_text(encoding="utf-8").split(f"<!-- {name} -->")[1].split("<!--")[0]
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in text.strip().splitlines()
    )
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def _typical_error(lineage):
    studies = (row for row in _rows("accuracy.md", "labs").values() if row["Lineage"] == lineage)
    return f"{median(float(row['Of one culture']) for row in studies):.1f}"


def _rounded(percents):
    return re.sub(r"[\d.]+", lambda number: f"{float(number[0]):.0f}", percents)
