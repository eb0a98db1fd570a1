"""Which of several references fits a cohort best."""

from collections.abc import Mapping

import polars as pl

_CRITERIA = {"dated_share": pl.Float64, "has_intervals": pl.Boolean, "median_correlation": pl.Float64}


def rank_references(scores: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """By each criterion in turn. None is `best` if none dates a sample."""
    rows = [
        (
            name,
            table["predicted_time"].count() / table.height,
            table["calibrated_on"].count() > 0,
            table["correlation"].median(),
        )
        for name, table in sorted(scores.items())
    ]
    ranked = pl.DataFrame(rows, schema={"reference": pl.String, **_CRITERIA}, orient="row").sort(
        *_CRITERIA, descending=True, nulls_last=True, maintain_order=True
    )
    return ranked.with_columns(best=(pl.int_range(pl.len()) == 0) & (pl.col("dated_share") > 0))
