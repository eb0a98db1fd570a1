"""Which of several references fits a cohort best."""

from collections.abc import Mapping

import polars as pl

_COLUMNS = {"reference": pl.String, "dated_share": pl.Float64, "median_correlation": pl.Float64}


def rank_references(scores: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """By the share of samples dated, then by their correlation. None is `best` if none dates a sample."""
    rows = [
        (name, table["predicted_time"].count() / table.height, table["correlation"].median())
        for name, table in sorted(scores.items())
    ]
    ranked = pl.DataFrame(rows, schema=_COLUMNS, orient="row").sort(
        "dated_share", "median_correlation", descending=True, nulls_last=True, maintain_order=True
    )
    return ranked.with_columns(best=(pl.int_range(pl.len()) == 0) & (pl.col("dated_share") > 0))
