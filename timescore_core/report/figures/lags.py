"""Delayed or different: each condition's lag, and how many genes differ beyond it."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from timescore_core.errors import TimescoreError
from timescore_core.report.figures.marks import time_axis
from timescore_core.report.labels import name_ticks, shorten, title
from timescore_core.report.plate import Plate
from timescore_core.report.style import BLUE, GREY, INK, NARROW, WIDE, canvas, house_style
from timescore_core.timing.delay.comparison import Delay
from timescore_core.timing.delay.differences import FDR

MAX_CONDITIONS, MAX_COURSES = 40, 6
_BOUNDS = "A triangle is a bound: the lag may be any further in the way that it points."


@house_style()
def lags(delay: Delay, baseline: str = "the baseline") -> Plate:
    """Each condition's lag with its interval, beside its number of differing genes."""
    largest = delay.table.sort(pl.col("lag").abs(), descending=True, nulls_last=True, maintain_order=True)
    rows = largest.head(MAX_CONDITIONS).sort("lag", "contrast", nulls_last=True).with_row_index("row")
    figure, has_lags = canvas(0.9 + 0.17 * max(rows.height, 2)), rows["lag"].count() > 0
    if not (has_lags or rows["genes_different"].count()):
        raise TimescoreError("No lag can be estimated, and no genes were tested.")
    left, right = (
        figure.subplots(1, 2, sharey=True, width_ratios=(1.7, 1)) if has_lags else [figure.subplots()] * 2
    )
    if has_lags:
        _intervals(left, rows, "row", upright=False)
        left.axvline(0, color=INK, linewidth=0.6, zorder=0)
    bars = right.barh(rows["row"], rows["genes_different"].fill_null(0), 0.6, color=GREY)
    counts = ["not tested" if count is None else f"{count:,}" for count in rows["genes_different"]]
    right.bar_label(bars, counts, padding=2, fontsize=6.5)
    for row, pattern in rows["row", "pattern"].rows() if has_lags else ():
        words = _words(pattern) or ("not estimable" if rows["lag"][row] is None else "")
        left.text(1.02, row, words, transform=left.get_yaxis_transform(), va="center", fontsize=6.5)
    name_ticks(left.yaxis, rows["contrast"].to_list(), MAX_CONDITIONS)
    left.set(
        xlabel=f"Lag behind {shorten(baseline, 20)} ({rows['time_unit'][0]})", ylim=(rows.height - 0.4, -0.6)
    )
    right.set(
        xlabel="Genes that differ",
        xlim=(0, 1.3 * rows["genes_different"].fill_null(0).to_numpy().max(initial=4)),
    )
    right.locator_params("x", nbins=4, integer=True)
    if not has_lags:
        caption = f"Genes that differ from {baseline} (adjusted p < {FDR:g}). No lag can be estimated."
        return Plate(figure, delay.table, caption)
    title(left, "a", "Delayed?")
    title(right, "b", "Different?")
    caption = (
        f"(a) Each condition's mean lag behind {baseline}, with its 90% interval and its pattern. A negative "
        f"lag is a lead. {_BOUNDS} "
        f"(b) Genes that differ once each sample's predicted time is accounted for (adjusted p < {FDR:g})."
    )
    if delay.table.height > MAX_CONDITIONS:
        caption += f" The {MAX_CONDITIONS} largest lags of {delay.table.height} are shown."
    return Plate(figure, delay.table, caption)


@house_style()
def by_time(delay: Delay, baseline: str = "the baseline") -> Plate:
    """Each condition's stage beside the baseline's, above its lag, at each recorded time."""
    dated = delay.table.join(
        delay.by_time.drop_nulls("condition_time"), "contrast", "semi", maintain_order="left"
    )
    on_time = pl.col("pattern").fill_null("on_time") == "on_time"
    shown = dated.sort(on_time, -pl.col("lag").abs(), maintain_order=True).head(MAX_COURSES)
    if shown.is_empty():
        raise TimescoreError("No condition has dated samples.")
    figure, unit = canvas(3.8, WIDE if shown.height > 1 else NARROW), shown["time_unit"][0]
    panels = figure.subplots(2, shown.height, sharex=True, sharey="row", squeeze=False)
    for (stage, lag), row in zip(panels.T, shown.iter_rows(named=True), strict=True):
        times = delay.by_time.filter(contrast=row["contrast"])
        for column, colour in (("baseline_time", GREY), ("condition_time", BLUE)):
            points = times["observed_time", column].drop_nulls().to_numpy()
            stage.plot(*points.T, "o-", color=colour, markersize=3)
        if row["arrested_at"] is not None:
            stage.axhline(row["arrested_at"], color=BLUE, linewidth=0.6, linestyle=":")
        name = shorten(row["contrast"], 90 // max(shown.height, 3))
        stage.set_title(f"{name}\n{_words(row['pattern'])}", fontsize=7.5)
        _intervals(lag, times, "observed_time", upright=True)
        lag.axhline(0, color=INK, linewidth=0.6, zorder=0)
        time_axis(lag, bins=4)
    panels[0, 0].set_ylabel(f"Predicted time ({unit})")
    panels[1, 0].set_ylabel(f"Lag ({unit})")
    figure.supxlabel(f"Recorded time ({unit})", fontsize=panels[1, 0].yaxis.label.get_fontsize())
    caption = (
        f"Above, the mean predicted time of each condition (blue) and of {baseline} (grey); a dotted line is "
        f"the stage of an arrest. Below, the lag with its 90% interval. {_BOUNDS}"
    )
    if dated.height > MAX_COURSES:
        caption += f" Of {dated.height} conditions {MAX_COURSES} are shown, those furthest out of step."
    return Plate(figure, delay.by_time, caption)


def _intervals(axes: Axes, rows: pl.DataFrame, along: str, upright: bool) -> None:
    places, lags, lower, upper = rows[along, "lag", "lower", "upper"].cast(pl.Float64).to_numpy().T
    (axes.vlines if upright else axes.hlines)(places, np.fmin(lower, lags), np.fmax(upper, lags), color=BLUE)
    sides = np.isnan(upper).astype(int) - np.isnan(lower)
    for side, marker in zip((-1, 0, 1), "vo^" if upright else "<o>", strict=True):
        points = places[sides == side], lags[sides == side]
        axes.plot(*(points if upright else points[::-1]), marker, color=BLUE, markersize=4.5)


def _words(pattern: str | None) -> str:
    return (pattern or "").replace("_", " ")
