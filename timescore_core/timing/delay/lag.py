"""How far one condition runs behind another, with lines as the replicates."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import stdtrit

from timescore_core.arrays import Floats
from timescore_core.timing.reference.settings import IntervalSettings

LAB_PACE = 0.5  # how much faster or slower than the reference's a lab's protocol may run


@dataclass(frozen=True)
class Lag:
    lag: float | None = None  # positive when behind the baseline
    lower: float | None = None
    upper: float | None = None
    groups: int = 0
    reason: str | None = None  # why a figure is missing, or the interval wide


def estimate_lag(samples: pl.DataFrame, timepoints: Floats, paired: bool, intervals: IntervalSettings) -> Lag:
    """`samples` has the score columns, `unit` (the replicate) and `treated`."""
    if samples["observed_time"].is_null().all():
        samples = samples.with_columns(observed_time=0.0)
    samples = samples.drop_nulls("observed_time")
    if samples["treated"].n_unique() < 2:
        return Lag(reason="only one of the conditions has recorded times")
    leads = _leads(samples)
    by_unit = leads.group_by("unit", "treated").agg(pl.col("lead").mean()).sort("unit")
    if paired:
        by_unit = by_unit.filter(pl.len().over("unit") == 2)
    baseline, treated = (
        by_unit.filter(pl.col("treated") == flag)["lead"].to_numpy() for flag in (False, True)
    )
    if not len(baseline) or not len(treated):
        return Lag(
            reason="at the times to compare, too many samples are undated or at an end of the reference"
        )

    lag, groups = float(baseline.mean() - treated.mean()), by_unit["unit"].n_unique()
    parts = [baseline - treated] if paired else [baseline, treated]
    if min(map(len, parts)) < 2:
        return Lag(lag, groups=groups, reason="an interval needs two replicates of each condition")
    gap = 0.0 if _share_a_time(leads) else float(np.ptp(_by_condition(leads, "observed_time")))
    margins = _welch_margin(parts, intervals.level), _pace_margin(leads, timepoints, intervals.pace)
    margin = float(np.linalg.norm([*margins, LAB_PACE * gap]))
    reason = (
        "the conditions share no recorded time, so the lab's own pace widens the interval" if gap else None
    )
    return Lag(lag, lag - margin, lag + margin, groups, reason)


def _leads(samples: pl.DataFrame) -> pl.DataFrame:
    """Predicted less recorded time, centred at each recorded time, since a lab's pace differs by stage."""
    matched = _share_a_time(samples)
    inside = (pl.col("status") == "ok") | (pl.col("lower").is_not_null() & pl.col("upper").is_not_null())
    # Where most samples are beyond an end, the few that are not would understate the lag.
    samples = samples.filter(inside & (inside.mean().over("observed_time", "treated") > 0.5))
    samples = samples.with_columns(lead=pl.col("predicted_time") - pl.col("observed_time"))
    if not matched:
        return samples
    means = samples.group_by("observed_time", "treated").agg(centre=pl.col("lead").mean())
    centres = (
        means.filter(pl.len().over("observed_time") == 2).group_by("observed_time").agg(pl.mean("centre"))
    )
    return samples.join(centres, "observed_time").with_columns(lead=pl.col("lead") - pl.col("centre"))


def _share_a_time(samples: pl.DataFrame) -> bool:
    return bool(samples.select((pl.col("treated").n_unique().over("observed_time") == 2).any()).item())


def _by_condition(samples: pl.DataFrame, column: str) -> Floats:
    return samples.group_by("treated").agg(pl.mean(column))[column].to_numpy()


def _welch_margin(parts: list[Floats], level: float) -> float:
    variances = np.array([max(part.var(ddof=1), 1e-12) / len(part) for part in parts])
    df = variances.sum() ** 2 / np.sum(variances**2 / [len(part) - 1 for part in parts])
    return float(stdtrit(df, (1 + level) / 2) * np.sqrt(variances.sum()))


def _pace_margin(leads: pl.DataFrame, timepoints: Floats, pace: float) -> float:
    """Uneven pace between timepoints misplaces all replicates alike. Only further stages average it out."""
    times = leads["predicted_time"].to_numpy()
    steps = np.diff(timepoints)[np.searchsorted(timepoints[1:-1], times)]
    return float(pace * steps.mean() * np.sqrt(2 / leads["observed_time"].n_unique()))
