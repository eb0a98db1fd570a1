"""Verdicts for a person at a terminal. A pipe or a file gets every column instead."""

import polars as pl

from timescore_assets.project.names import one_line


def verdict_lines(verdicts: pl.DataFrame) -> list[str]:
    """The main columns, rounded and lined up."""
    brief = verdicts.select(
        "sample_id",
        "verdict",
        "identity",
        pl.col("purity").round(2).cast(pl.Decimal(scale=2)),
        pl.col("pluripotent").round(3).cast(pl.Decimal(scale=3)),
        pl.col("predicted_time", "lower", "upper").round(1),
        "reasons",
    )
    rows = [brief.columns, *([*map(one_line, row)] for row in brief.cast(pl.String).fill_null("").rows())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
