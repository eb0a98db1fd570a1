"""Samples far off their own cohort's trend, whose labels may have been swapped."""

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.errors import listing

MIN_SAMPLES = 4
ROBUST_SDS = 4
SPAN_SHARE = 0.2  # of the cohort's range of predicted times


def possible_swaps(scores: pl.DataFrame) -> pl.DataFrame:
    """The trend is the best non-decreasing line of medians, so a lab's own pace is no fault.

    A sample is listed when the trend lies outside its interval, and further from it than both 4 robust SDs
    and a fifth of the cohort's range.
    """
    dated = scores.drop_nulls(["observed_time", "predicted_time"]).sort("observed_time", "sample_id")
    columns = ["sample_id", "observed_time", "predicted_time", "cohort_trend", "time_unit"]
    if dated.height < MIN_SAMPLES or dated["observed_time"].n_unique() < 2:
        return dated.with_columns(cohort_trend="predicted_time").select(columns).clear()
    predicted = dated["predicted_time"].to_numpy()
    trend = _rising_medians(dated["observed_time"].to_numpy(), predicted)
    off = np.abs(predicted - trend)
    far = off > max(ROBUST_SDS * 1.4826 * float(np.median(off)), SPAN_SHARE * float(np.ptp(predicted)))
    outside = (pl.col("cohort_trend") < pl.col("lower")) | (pl.col("cohort_trend") > pl.col("upper"))
    listed = pl.Series(far) & (outside | pl.col("calibrated_on").is_null())
    return dated.with_columns(cohort_trend=trend).filter(listed).select(columns)


def swap_notes(scores: pl.DataFrame, by: str | None = None) -> list[str]:
    """One note or none. A sample that keeps to the trend of its own condition, in column `by`, is no swap."""
    swapped = possible_swaps(scores)
    if by and swapped.height:
        swapped = swapped.join(
            pl.concat(map(possible_swaps, scores.partition_by(by))),
            "sample_id",
            "semi",
            maintain_order="left",
        )
    names = swapped["sample_id"].to_list()
    return [f"Far off the cohort's own trend, so possibly swapped labels: {listing(names)}."] if names else []


def _rising_medians(times: Floats, values: Floats) -> Floats:
    """Pool adjacent violators, over sorted times."""
    pools: list[Floats] = []
    for pool in np.split(values, np.flatnonzero(np.diff(times)) + 1):
        while pools and np.median(pools[-1]) > np.median(pool):
            pool = np.concatenate([pools.pop(), pool])
        pools.append(pool)
    return np.concatenate([np.full(len(pool), np.median(pool)) for pool in pools])
