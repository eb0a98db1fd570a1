"""Which of several references fits a cohort best."""

from collections.abc import Mapping

import polars as pl

ALIKE = 0.05  # in mean correlation: references of one lineage differ by this much through their genes alone

_COLUMNS = pl.Schema(
    {"reference": pl.String, "dated_share": pl.Float64, "has_intervals": pl.Boolean}
    | dict.fromkeys(("median_correlation", "mean_correlation", "error_days"), pl.Float64)
)


def rank_references(
    scores: Mapping[str, pl.DataFrame], errors: Mapping[str, float | None] = {}
) -> pl.DataFrame:
    """By how well the samples correlate with each, and among those that fit alike by validated error.

    `errors` are in days. One that dates no sample comes last, and is never `best`.
    """
    rows = [
        (
            name,
            table["predicted_time"].count() / table.height,
            table["calibrated_on"].count() > 0,
            table["correlation"].median(),
            table["correlation"].fill_null(0).mean(),  # a sample that cannot be compared is no evidence
            errors.get(name),
        )
        for name, table in sorted(scores.items())
    ]
    dates, fit = pl.col("dated_share") > 0, pl.col("mean_correlation")
    table = pl.DataFrame(rows, schema=_COLUMNS, orient="row")
    shortfall = ((fit.max().over(dates) - fit) / ALIKE).floor()
    ranked = table.sort(
        ~dates, shortfall, "error_days", ~pl.col("has_intervals"), -fit, nulls_last=True, maintain_order=True
    )
    return ranked.with_columns(best=(pl.int_range(pl.len()) == 0) & dates)


def describe_best(ranking: pl.DataFrame, scores: pl.DataFrame) -> str:
    """A cohort's result in a sentence or two, from its scores on the first reference of the ranking."""
    dated = scores["predicted_time"].count()
    if not dated:
        return f"No reference dates any of its {scores.height:,} samples."
    text = f"{dated:,} of {scores.height:,} samples are dated on {ranking['reference'][0]}"
    text += ", which fits best." if ranking.height > 1 else "."
    at_ends = scores["status"].is_in(["at_start", "at_end"]).sum()
    return f"{text} At an end of it, and possibly beyond: {at_ends:,}." if at_ends else text
