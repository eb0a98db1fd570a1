"""PhysioScores as bars and lines: figures 4 and 6 of the PhysioSpace paper."""

import re
from math import ceil

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from timescore_core.errors import TimescoreError
from timescore_core.report.contrasts import (
    SCORE_AXIS,
    baseline_name,
    change,
    compared_with,
    contrast_name,
    evidence,
    surest,
)
from timescore_core.report.figures import marks
from timescore_core.report.figures.tissue_maps import strongest
from timescore_core.report.labels import distinct, label_points, name_ticks, shorten
from timescore_core.report.plate import Plate
from timescore_core.report.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    NARROW,
    VERMILION,
    WIDE,
    canvas,
    house_style,
)

PANELS, HIGHEST, LOWEST, LINES = 6, 7, 4, 6
_OUTLINES = {True: ("Significant", "-"), False: ("Not significant", "-"), None: ("Not tested", "--")}
_HOLLOW = ~pl.col("significant").fill_null(False)  # only a significant score is drawn filled
_PLURIPOTENT = re.compile(r"(?<![a-z])(h?esc?|h?i?psc?|h?ips)s?(?![a-z])|pluripoten|embryonic.stem", re.I)


@house_style()
def ranked(table: pl.DataFrame) -> Plate:
    """Each contrast's highest and lowest signatures. `table` is that of `PhysioScores`."""
    table = table.drop_nulls("score")
    contrasts, timed = table["contrast"].unique(maintain_order=True), table["time"].null_count() == 0
    spread = np.linspace(0, len(contrasts) - 1, min(len(contrasts), PANELS)).round().astype(np.intp)
    shown = contrasts[spread] if timed else contrasts.filter(contrasts.is_in(surest(table, PANELS)))
    bars, grid = min(table["signature"].n_unique(), HIGHEST + LOWEST), (ceil(len(shown) / 2), len(shown[:2]))
    figure = canvas(grid[0] * (0.5 + 0.125 * max(bars, 3)) + 0.45, WIDE if len(shown) > 1 else NARROW)
    low, high = table["score"].to_numpy().min(initial=0), table["score"].to_numpy().max(initial=1)
    panels = []
    for place, contrast in enumerate(shown, 1):
        rows = table.filter(contrast=contrast).sort("score", descending=True, maintain_order=True)
        panels.append(pl.concat([rows.head(HIGHEST), rows[HIGHEST:].tail(LOWEST)]))
        axes = figure.add_subplot(*grid, place)
        _bars(axes, panels[-1])
        axes.set_xlim(low - 0.03 * (high - low), high + 0.03 * (high - low))
    drawn, baseline = pl.concat(panels), baseline_name(table)
    figure.supxlabel(f"{SCORE_AXIS}, {compared_with(table, shorten(baseline))}" if baseline else SCORE_AXIS)
    key = [
        Patch(facecolor=INK if significant else "none", edgecolor=GREY, lw=0.7, ls=dashes, label=label)
        for significant, (label, dashes) in _OUTLINES.items()
        if significant in drawn["significant"].to_list()
    ]
    figure.legend(handles=key, loc="outside upper right", ncols=len(key))
    caption = f"The highest and lowest scores. {evidence(drawn, 'Solid bars')}"
    if len(shown) < len(contrasts):
        which = "evenly spread in time" if timed else "chosen by adjusted p and then by score"
        caption += f" Of {len(contrasts):,} contrasts, {len(shown)} are shown, {which}."
    return Plate(figure, drawn, caption)


def _bars(axes: Axes, rows: pl.DataFrame) -> None:
    bars = axes.barh(range(rows.height), rows["score"], 0.7, linewidth=0.7)
    for bar, (score, significant) in zip(bars, rows["score", "significant"].rows(), strict=True):
        colour = (VERMILION if score > 0 else BLUE) if significant else GREY
        bar.set(facecolor=colour if significant else "none", edgecolor=colour, ls=_OUTLINES[significant][1])
    axes.axvline(0, color=INK, linewidth=0.6)
    name_ticks(axes.yaxis, rows["signature"].to_list(), rows.height)
    axes.set_ylim(rows.height - 0.4, -0.6)
    axes.set_title(shorten(contrast_name(rows.row(0, named=True)), 24), fontweight="bold")
    axes.locator_params("x", nbins=5)


@house_style()
def over_time(table: pl.DataFrame) -> Plate:
    """The strongest signatures along a time series."""
    if table["time"].drop_nulls().n_unique() < 2:
        raise TimescoreError("The contrasts are not a series of timepoints.")
    names, figure, handles = strongest(table, LINES), canvas(3.4, NARROW), []
    table = table.filter(pl.col("signature").is_in(names)).sort("signature", "time")
    axes = figure.subplots()
    for name, label, colour, marker in zip(names, distinct(names), COLOURS, MARKERS, strict=False):
        rows = table.filter(pl.col("signature") == name)
        handles += axes.plot(rows["time"], rows["score"].to_numpy(), color=colour, marker=marker, label=label)
        unsure = rows.filter(_HOLLOW)
        axes.plot(unsure["time"], unsure["score"].to_numpy(), marker, color=colour, markerfacecolor="white")
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.set(xlabel=f"Recorded time ({table['time_unit'][0]})", ylabel=SCORE_AXIS)
    marks.time_axis(axes)
    marks.legend(figure, handles, 2)
    caption = f"The signatures with the highest scores, and the lowest, for {change(table)}."
    return Plate(figure, table, f"{caption} {evidence(table, 'Filled points')}")


@house_style()
def lineage_against_pluripotency(table: pl.DataFrame) -> Plate:
    """The leading tissue's score against that of stem cells. A time series leads with its last top score."""
    names = sorted(name for name in table["signature"].unique() if is_pluripotent(name))
    if not names:
        raise TimescoreError("No signature is named like pluripotent cells (ESC, iPSC or pluripotent).")
    table = table.drop_nulls("score")
    stem = table.filter(pl.col("signature").is_in(names)).sort(pl.col("score").abs())["signature"][-1]
    others = table.filter(~pl.col("signature").is_in(names), pl.col("score") > 0).sort("time", "score")
    if (others := others.filter(pl.col("significant").fill_null(True))).is_empty():
        raise TimescoreError("No tissue has a positive score that holds up to a test.")
    lineage = others["signature"][-1]
    pluripotency = table.filter(pl.col("signature") == stem).select("contrast", pluripotency_score="score")
    rows = table.filter(pl.col("signature") == lineage).join(pluripotency, "contrast", maintain_order="left")
    points, figure = rows.select("pluripotency_score", "score").to_numpy(), canvas(3.4, NARROW)
    axes, timed = figure.subplots(), rows["time"].null_count() == 0
    if timed:
        axes.plot(*points.T, color=GREY, linewidth=0.7, zorder=1)
    fills = np.where(rows.select(_HOLLOW).to_series(), "white", BLUE)
    look = marks.dots(len(points), c=fills, edgecolors=BLUE, linewidths=0.7, zorder=2)
    axes.scatter(points[:, 0], points[:, 1], **look)
    axes.axhline(0, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    axes.axvline(0, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    axes.set(
        xlabel=f"Pluripotency: PhysioScore of {shorten(stem)}",
        ylabel=f"Lineage: PhysioScore of {shorten(lineage, 22)}",
    )
    axes.margins(0.12)
    if len(points) <= 40:
        labels = distinct([contrast_name(row) for row in rows.iter_rows(named=True)], 18)
        label_points(axes, points, labels, joined=timed)
    caption = (
        f"A point is {change(table)} in one group{', joined in order of time' if timed else ''}. "
        "Differentiation moves left, as pluripotency is lost, and up, as a lineage is gained. Of the "
        f"signatures that are not pluripotent, {lineage} scores highest{' in the end' if timed else ''}, and "
        f"it need not be the true lineage. {evidence(rows, 'The lineage scores of filled points')}"
    )
    table = rows.select("contrast", "time", "pluripotency_score", lineage_score="score", lineage="signature")
    return Plate(figure, table.with_columns(pluripotency=pl.lit(stem)), caption)


def is_pluripotent(signature: str) -> bool:
    """By its name. An `ESC-derived mesoderm` is no longer pluripotent."""
    return bool(_PLURIPOTENT.search(signature.casefold().rpartition("derived")[2]))
