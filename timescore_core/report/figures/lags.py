"""Delayed or different: each condition's lag, and how many genes differ beyond it."""

import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.report.labels import name_ticks, shorten, title
from timescore_core.report.plate import Plate
from timescore_core.report.style import BLUE, GREY, INK, canvas, house_style
from timescore_core.timing.delay.comparison import FDR, Delay

MAX_CONDITIONS = 40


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
        left.hlines(rows["row"], rows["lower"].to_numpy(), rows["upper"].to_numpy(), color=BLUE)
        left.plot(rows["lag"].to_numpy(), rows["row"], "o", color=BLUE, markersize=4.5)
        left.axvline(0, color=INK, linewidth=0.6, zorder=0)
    bars = right.barh(rows["row"], rows["genes_different"].fill_null(0), 0.6, color=GREY)
    counts = ["not tested" if count is None else f"{count:,}" for count in rows["genes_different"]]
    right.bar_label(bars, counts, padding=2, fontsize=6.5)
    for row in rows.filter(pl.col("lag").is_null())["row"] if has_lags else ():
        left.text(0.02, row, "not estimable", transform=left.get_yaxis_transform(), va="center", color=GREY)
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
        f"(a) Each condition's lag behind {baseline}, with its 90% interval. A negative lag is a lead. (b) "
        f"Genes that differ once each sample's predicted time is accounted for (adjusted p < {FDR:g})."
    )
    if delay.table.height > MAX_CONDITIONS:
        caption += f" The {MAX_CONDITIONS} largest lags of {delay.table.height} are shown."
    return Plate(figure, delay.table, caption)
