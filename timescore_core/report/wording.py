"""Phrases that several reports and legends share."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from timescore_core.timing.fit import Fit
from timescore_core.timing.reference import Reference

_CALIBRATION = {
    "lines": "The 90% intervals are calibrated on the reference's held-out lines.",
    "replicates": (
        "The 90% intervals are calibrated on the reference's replicates only, "
        "so they understate the error for a new line or batch."
    ),
    None: "There are no intervals, because the reference has too few replicates to calibrate them.",
}
_SCALES = {
    "counts": "variance-stabilised counts",
    "linear": "log2 expression",
    "log": "log expression",
    "supplied": "supplied normalised values",
}
_TESTS = {
    "counts": "a negative binomial likelihood-ratio test for time (Love et al. 2014)",
    "supplied": "a test for time",
}
SCORE_AXIS = "PhysioScore (signed log10 p)"
UNVALIDATED = "The reference is unvalidated: its error on held-out samples was not measured."


def calibration(reference: Reference) -> str:
    return _CALIBRATION[reference.calibrated_on]


def cautions(reference: Reference) -> list[str]:
    """What a reader must know before trusting this reference's times."""
    found = [] if reference.validated else [UNVALIDATED]
    return found if reference.calibrated_on == "lines" else [*found, calibration(reference)]


def held_out_limit(fit: Fit) -> str:
    """A sentence, after a space, if validation held out replicates and not whole lines."""
    if fit.validation.held_out["held_out"].str.contains(r"^replicate \d+$").all():
        return " Only replicates were held out, so the error for a new line or batch may be far larger."
    return ""


def scale_name(reference: Reference) -> str:
    return _SCALES[reference.scale.kind]


def gene_rules(reference: Reference) -> dict[str, str]:
    """The filters that were in force, by the column of `genes.tsv` that each sets."""
    limits, rules = reference.filters, {}
    if reference.scale.kind != "log" and limits["min_cpm"] > 0:
        rules["expressed"] = f"a mean of at least {limits['min_cpm']:g} CPM at some timepoint"
    if limits["max_padj"] < 1:
        test = _TESTS.get(reference.scale.kind, "a moderated F-test for time")
        rules["significant"] = f"an adjusted p below {limits['max_padj']:g} in {test}"
    return rules | {"selected": f"a range of at least {limits['min_range']:g} between timepoint means"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def contrast_name(row: Mapping[str, Any], column: str = "contrast") -> str:
    """`day 7` for a timepoint that is labelled `7`. `row` is one of a table of PhysioScores."""
    label, unit = str(row[column]), row["time_unit"]
    return f"{unit.removesuffix('s')} {label}" if unit and re.fullmatch(r"-?[\d.,]+", label) else label


def against(physioscores: pl.DataFrame) -> str:
    first = physioscores.row(0, named=True)
    return "of each group" if first["baseline"] is None else f"from {contrast_name(first, 'baseline')}"


def contrast_axis(physioscores: pl.DataFrame) -> str:
    unit = physioscores["time_unit"][0]
    return f"Time ({unit})" if unit else ""


def span(reference: Reference) -> str:
    return f"{reference.times[0]:g} to {reference.times[-1]:g} {reference.time_unit}"
