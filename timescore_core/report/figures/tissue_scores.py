"""PhysioScores as bars and lines: figures 4 and 6 of the PhysioSpace paper."""

import re
from math import ceil

import numpy as np
import polars as pl
from matplotlib.colors import to_rgba

from timescore_core.errors import TimescoreError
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
from timescore_core.report.wording import SCORE_AXIS, against, contrast_name

PANELS, HIGHEST, LOWEST, LINES = 6, 7, 4, 6
_PLURIPOTENT = re.compile(r"(?<![a-z])(h?esc?|h?i?psc?|h?ips)s?(?![a-z])|pluripoten|embryonic.stem", re.I)


@house_style()
def ranked(table: pl.DataFrame) -> Plate:
    """Each contrast's highest and lowest signatures. `table` is that of `PhysioScores`."""
    table = table.drop_nulls("score")
    contrasts = table.group_by("contrast", maintain_order=True).agg(pl.max("score"), pl.first("time"))
    timed = contrasts["time"].null_count() == 0
    spread = np.linspace(0, contrasts.height - 1, min(contrasts.height, PANELS)).round().astype(np.intp)
    shown = (
        contrasts[spread]
        if timed
        else contrasts.filter(pl.col("score").rank("ordinal", descending=True) <= PANELS)
    )
    columns, bars = min(shown.height, 2), min(table["signature"].n_unique(), HIGHEST + LOWEST)
    figure = canvas(
        ceil(shown.height / 2) * (0.5 + 0.125 * max(bars, 3)) + 0.2, WIDE if columns == 2 else NARROW
    )
    limits, tables = (
        np.array([min(table["score"].to_numpy().min(), 0), max(table["score"].to_numpy().max(), 1)]),
        [],
    )
    for place, contrast in enumerate(shown["contrast"], 1):
        rows = table.filter(pl.col("contrast") == contrast).sort(
            "score", descending=True, maintain_order=True
        )
        rows = pl.concat([rows.head(HIGHEST), rows[HIGHEST:].tail(LOWEST)])
        edges = [VERMILION if score > 0 else BLUE for score in rows["score"]]
        fills = [
            to_rgba(c, {True: 1, None: 0.3, False: 0}[s])
            for c, s in zip(edges, rows["significant"], strict=True)
        ]
        axes = figure.add_subplot(ceil(shown.height / 2), columns, place)
        axes.barh(range(rows.height), rows["score"], 0.7, color=fills, edgecolor=edges, linewidth=0.7)
        axes.axvline(0, color=INK, linewidth=0.6)
        name_ticks(axes.yaxis, rows["signature"].to_list(), bars)
        axes.set(xlim=limits + np.ptp(limits) * np.array([-0.03, 0.03]), ylim=(rows.height - 0.4, -0.6))
        axes.set_title(shorten(contrast_name(rows.row(0, named=True)), 24), fontweight="bold")
        axes.locator_params("x", nbins=5)
        tables.append(rows)
    figure.supxlabel(SCORE_AXIS)
    caption = (
        "The highest and lowest scores. Filled bars are significant by permutation, after adjustment; empty "
        "ones are not; pale ones had no test, and may be noise however long they are."
    )
    if shown.height < contrasts.height:
        which = "evenly spread in time" if timed else "those with the highest scores"
        caption += f" Of {contrasts.height:,} contrasts, {shown.height} are shown, {which}."
    return Plate(figure, pl.concat(tables), caption)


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
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.set(xlabel=f"Recorded time ({table['time_unit'][0]})", ylabel=SCORE_AXIS)
    marks.time_axis(axes)
    marks.legend(figure, handles, 2)
    return Plate(
        figure, table, f"The signatures that rise and fall furthest, for the change {against(table)}."
    )


@house_style()
def lineage_against_pluripotency(table: pl.DataFrame) -> Plate:
    """The leading tissue's score against that of stem cells. A time series leads with its last top score."""
    names = sorted(name for name in table["signature"].unique() if is_pluripotent(name))
    if not names:
        raise TimescoreError("No signature is named like pluripotent cells (ESC, iPSC or pluripotent).")
    table = table.drop_nulls("score")
    stem = table.filter(pl.col("signature").is_in(names)).sort(pl.col("score").abs())["signature"][-1]
    others = table.filter(~pl.col("signature").is_in(names), pl.col("score") > 0).sort("time", "score")
    if others.is_empty():
        raise TimescoreError("No tissue has a positive score.")
    lineage = others["signature"][-1]
    pluripotency = table.filter(pl.col("signature") == stem).select("contrast", pluripotency_score="score")
    rows = table.filter(pl.col("signature") == lineage).join(pluripotency, "contrast", maintain_order="left")
    points, figure = rows.select("pluripotency_score", "score").to_numpy(), canvas(3.4, NARROW)
    axes, timed = figure.subplots(), rows["time"].null_count() == 0
    if timed:
        axes.plot(*points.T, color=GREY, linewidth=0.7, zorder=1)
    axes.scatter(points[:, 0], points[:, 1], color=BLUE, zorder=2, **marks.dots(len(points)))
    axes.axhline(0, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    axes.axvline(0, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    axes.set(
        xlabel=f"Pluripotency: PhysioScore of {shorten(stem)}",
        ylabel=f"Lineage: PhysioScore of {shorten(lineage, 22)}",
    )
    axes.margins(0.12)
    if len(points) <= 40:
        label_points(axes, points, distinct([contrast_name(row) for row in rows.iter_rows(named=True)], 18))
    caption = (
        f"A point is a contrast {against(table)}{', joined in order of time' if timed else ''}. "
        "Differentiation moves left, as pluripotency is lost, and up, as the lineage is gained. "
        "The lineage is the compendium's top signature, which need not be the true one."
    )
    table = rows.select("contrast", "time", "pluripotency_score", lineage_score="score", lineage="signature")
    return Plate(figure, table.with_columns(pluripotency=pl.lit(stem)), caption)


def is_pluripotent(signature: str) -> bool:
    """By its name. An `ESC-derived mesoderm` is no longer pluripotent."""
    return bool(_PLURIPOTENT.search(signature.casefold().rpartition("derived")[2]))
