"""How the contrasts of a table of PhysioScores are named, chosen and qualified."""

import re
from collections.abc import Mapping
from math import ceil
from typing import Any

import polars as pl

SCORE_AXIS = "PhysioScore (not a p-value)"


def contrast_name(row: Mapping[str, Any], column: str = "contrast") -> str:
    """`day 7` for a timepoint that is labelled `7`."""
    label, unit = str(row[column]), row["time_unit"]
    return f"{unit.removesuffix('s')} {label}" if unit and re.fullmatch(r"-?[\d.,]+", label) else label


def baseline_name(table: pl.DataFrame) -> str | None:
    first = table.row(0, named=True)
    return None if first["baseline"] is None else contrast_name(first, "baseline")


def is_relative(table: pl.DataFrame) -> bool:
    """Whether each group was compared with the others, and not with a baseline."""
    from timescore_core.physiospace.scoring.scores import OTHERS

    return bool((table["baseline"] == OTHERS).any())


def compared_with(table: pl.DataFrame, name: str) -> str:
    """For an axis. `name` is the baseline's, shortened to fit."""
    return "relative to the others" if is_relative(table) else f"against {name}"


def change(table: pl.DataFrame) -> str:
    if is_relative(table):
        return "the difference relative to the others"
    return f"the change from {baseline}" if (baseline := baseline_name(table)) else "the change"


def across_contrasts(table: pl.DataFrame, fdr: float) -> pl.DataFrame:
    """A score that passes its own contrast's test, but not an adjustment over all of them, becomes `weak`.

    Among many contrasts some pass by chance, and a page that shows them all would single those out.
    """
    from timescore_core.counts.fdr import benjamini_hochberg

    if table["contrast"].n_unique() < 2 or not table["significant"].any():
        return table.with_columns(weak=False)
    weak = pl.col("significant").fill_null(False) & pl.Series(
        benjamini_hochberg(table["pvalue"].to_numpy()) > fdr
    )
    return table.with_columns(weak=weak, significant=pl.col("significant") & ~weak)


def surest(table: pl.DataFrame, count: int) -> list[str]:
    """The contrasts with the lowest adjusted p. A score's size says little, so it only breaks ties."""
    best = table.group_by("contrast").agg(pl.min("padj"), -pl.max("score"))
    return best.sort("padj", "score", "contrast", nulls_last=True)["contrast"].head(count).to_list()


def evidence(table: pl.DataFrame, marked: str) -> str:
    """What a legend says of these scores' tests. `marked` names the significant ones, as `Dotted scores`."""
    tested, significant = table.drop_nulls("padj"), table.filter("significant")["padj"].to_numpy()
    if tested.is_empty():
        return "There was no permutation test, so the scores only rank the tissues, and may be noise."
    sentence = "None of these scores is significant by permutation, so they may be noise."
    if len(significant):
        bound = ceil(round(1000 * significant.max(), 6)) / 1000
        sentence = f"{marked} are significant by permutation (adjusted p at most {bound:g})."
    untested = table["contrast"].n_unique() - tested["contrast"].n_unique()
    return f"{sentence} Contrasts with no test: {untested:,}." if untested else sentence
