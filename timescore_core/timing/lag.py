"""How far one condition runs behind another, with lines as the replicates."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtrit

from timescore_core.timing.clock import LEVEL


@dataclass(frozen=True)
class Lag:
    lag: float | None  # positive when behind the baseline
    lower: float | None
    upper: float | None
    groups: int
    reason: str | None = None  # why a figure is missing


def estimate_lag(samples: pl.DataFrame, paired: bool) -> Lag:
    """`samples` has the score columns, `unit` (the replicate) and `treated`.

    A sample's lead is its predicted less its recorded time. Leads are centred at each recorded time, because
    a lab's pace differs from the reference's by stage, and averaged to one value a unit and condition.
    """
    if samples["observed_time"].is_null().all():
        samples = samples.with_columns(observed_time=0.0)
    inside = pl.col("predicted_time").is_not_null() & pl.col("status").is_in(["ok", "ambiguous"])
    inside &= pl.col("lower").is_null() == pl.col("upper").is_null()
    samples = samples.drop_nulls("observed_time").with_columns(inside=inside)
    both = pl.col("treated").n_unique().over("observed_time") == 2
    matched = samples.select(both.any()).item()
    # Where most samples are beyond an end, the few that are not would understate the lag.
    samples = samples.filter(pl.col("inside").mean().over("observed_time", "treated") > 0.5).filter("inside")
    samples = samples.with_columns(lead=pl.col("predicted_time") - pl.col("observed_time"))
    if matched:
        samples = samples.filter(both)
        centres = samples.group_by("observed_time", "treated").agg(centre=pl.col("lead").mean())
        centres = centres.group_by("observed_time").agg(pl.col("centre").mean())
        samples = samples.join(centres, "observed_time").with_columns(lead=pl.col("lead") - pl.col("centre"))
    leads = samples.group_by("unit", "treated").agg(pl.col("lead").mean()).sort("unit")
    if paired:
        leads = leads.filter(pl.len().over("unit") == 2)
    baseline, treated = (leads.filter(pl.col("treated") == flag)["lead"].to_numpy() for flag in (False, True))
    if not len(baseline) or not len(treated):
        return Lag(None, None, None, 0, "too many samples are undated, or at an end of the reference")

    lag, groups = float(baseline.mean() - treated.mean()), leads["unit"].n_unique()
    parts = [baseline - treated] if paired else [baseline, treated]
    if min(map(len, parts)) < 2:
        return Lag(lag, None, None, groups, "an interval needs two replicates of each condition")
    variances = np.array([max(part.var(ddof=1), 1e-12) / len(part) for part in parts])
    df = variances.sum() ** 2 / np.sum(variances**2 / [len(part) - 1 for part in parts])  # Welch's
    margin = float(stdtrit(df, (1 + LEVEL) / 2) * np.sqrt(variances.sum()))
    return Lag(lag, lag - margin, lag + margin, groups)
