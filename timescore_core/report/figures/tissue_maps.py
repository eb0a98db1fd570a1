"""PhysioScores as heatmaps: figure 5 of the PhysioSpace paper."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from timescore_core.errors import TimescoreError
from timescore_core.physiospace.compendia.clustering import cluster_signatures
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.scoring.scores import RESCALED_GENES, PhysioScores
from timescore_core.report.contrasts import SCORE_AXIS, baseline_name, change, compared_with, evidence
from timescore_core.report.figures.signatures import tree
from timescore_core.report.labels import name_ticks, shorten
from timescore_core.report.plate import Plate
from timescore_core.report.style import INK, SIGNED_COLOURS, canvas, house_style

MAX_SIGNATURES, MAX_NAMED, MAX_MARKED = 60, 36, 60
UNTESTED, NO_EVIDENCE = 0.4, "#DDDDDD"
SIDE_BY_SIDE = 8  # signatures of each compendium


@house_style()
def clustered(scores: PhysioScores, compendium: Compendium) -> Plate:
    """Every contrast on every signature, with like signatures together."""
    table = scores.table
    names, contrasts = (
        strongest(table, MAX_SIGNATURES),
        table["contrast"].unique(maintain_order=True).to_list(),
    )
    columns = [compendium.signatures.index(name) for name in names]
    width = min(0.25 * max(len(contrasts), 2), 3.9)
    figure = canvas(0.85 + _label_height(contrasts) + 0.125 * max(len(names), 8), width + 3.3)
    branches, axes = figure.subplots(1, 2, width_ratios=(0.6, width))
    order = tree(branches, cluster_signatures(compendium.values[:, columns]))
    branches.set_axis_off()
    limit = _limit(table, "score")
    image = _cells(axes, table, "score", [names[i] for i in order], contrasts, limit)
    axes.tick_params(labelleft=False, labelright=True)
    _name_contrasts(axes, table, contrasts)
    figure.colorbar(image, ax=axes, label=SCORE_AXIS, shrink=min(1, 14 / len(names)), aspect=14)
    caption = f"Red: {change(table)} goes towards the tissue; blue: away from it. {_marks(table)}"
    if len(names) < len(compendium.signatures):
        caption += f" Of {len(compendium.signatures):,} signatures, the {len(names)} strongest are shown."
    return Plate(figure, table, caption)


@house_style()
def side_by_side(scores: Mapping[str, PhysioScores]) -> Plate:
    """Each compendium's strongest signatures, on one colour scale."""
    table = pl.concat(s.table.with_columns(compendium=pl.lit(name)) for name, s in scores.items())
    if table["rescaled_score"].is_null().all():
        raise TimescoreError("These scores have no common scale.")
    contrasts = table["contrast"].unique(maintain_order=True).to_list()
    names = {name: strongest(s.table, SIDE_BY_SIDE) for name, s in scores.items()}
    rows = [len(chosen) for chosen in names.values()]
    height = 0.65 + _label_height(contrasts) + 0.135 * sum(rows) + 0.3 * len(rows)
    figure = canvas(height, min(0.25 * max(len(contrasts), 5), 4.3) + 2.9)
    panels = figure.subplots(len(rows), 1, height_ratios=rows, squeeze=False)[:, 0]
    limit = _limit(table, "rescaled_score")
    for axes, (name, chosen) in zip(panels, names.items(), strict=True):
        image = _cells(axes, scores[name].table, "rescaled_score", chosen, contrasts, limit)
        axes.set_title(shorten(name, 24), fontweight="bold")
        axes.set_xticks([])
    _name_contrasts(panels[-1], table, contrasts)
    figure.colorbar(
        image, ax=list(panels), label="Rescaled PhysioScore", shrink=min(1, 14 / sum(rows)), aspect=14
    )
    caption = (
        f"The strongest signatures of each compendium, for {change(table)}. Scores grow with the "
        f"number of shared genes, so they are rescaled to {RESCALED_GENES:,} genes, which makes them roughly "
        "comparable. "
    )
    return Plate(figure, table, caption + _marks(table))


def strongest(table: pl.DataFrame, count: int) -> list[str]:
    """The signatures that reach the highest scores, and for a quarter of the places the lowest."""
    score = pl.col("score") * pl.when(~pl.col("significant")).then(1e-6).otherwise(1)  # noise comes last
    reach = table.group_by("signature").agg(high=score.max(), low=score.min()).sort("signature")
    highest = reach.sort("high", descending=True, nulls_last=True, maintain_order=True)
    rest = highest[count - count // 4 :].sort("low", nulls_last=True, maintain_order=True)
    return [*highest["signature"][: count - count // 4], *rest["signature"][: count // 4].reverse()]


def _limit(table: pl.DataFrame, column: str) -> float:
    """Full colour is kept for significant scores. Untested ones reach under half of it."""
    largest = float(np.nanmax(table[column].abs().to_numpy(), initial=1))
    return largest if table["significant"].any() else largest / UNTESTED


def _cells(
    axes: Axes, table: pl.DataFrame, column: str, signatures: list[str], contrasts: list[str], limit: float
) -> AxesImage:
    places = (
        pl.col(name).replace_strict(names, range(len(names)), default=None)
        for name, names in (("signature", signatures), ("contrast", contrasts))
    )
    # A score that failed its test is grey, however large.
    untested = pl.col(column).clip(-UNTESTED * limit, UNTESTED * limit)
    shown = pl.when("significant").then(column).when(pl.col("significant").is_null()).then(untested)
    cells = table.with_columns(*places, shown.alias(column)).drop_nulls("signature")
    axes.set_facecolor(NO_EVIDENCE)
    values = np.full((len(signatures), len(contrasts)), np.nan)
    values[cells["signature"].to_numpy(), cells["contrast"].to_numpy()] = cells[column].to_numpy()
    image = axes.imshow(
        values, cmap=SIGNED_COLOURS, vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
    )
    if len(contrasts) <= MAX_MARKED:
        marked = cells.filter("significant")
        colours = np.where(np.abs(marked[column].to_numpy()) > 0.55 * limit, "white", INK)
        axes.scatter(marked["contrast"], marked["signature"], s=4, c=colours, linewidths=0)
    name_ticks(axes.yaxis, signatures, MAX_SIGNATURES)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return image


def _name_contrasts(axes: Axes, table: pl.DataFrame, contrasts: list[str]) -> None:
    name_ticks(axes.xaxis, contrasts, MAX_NAMED if _label_height(contrasts) else 18, width=24)
    axes.tick_params("x", rotation=90 if _label_height(contrasts) else 0)
    unit, baseline = table["time_unit"][0], baseline_name(table)
    label = [f"Time ({unit})"] if unit else []
    axes.set_xlabel("\n".join([*label, compared_with(table, shorten(baseline, 20))] if baseline else label))


def _label_height(contrasts: list[str]) -> float:
    """Inches for upright labels, or none if they are short enough to lie flat."""
    longest = max(len(name.encode()) for name in contrasts)
    return 0 if longest <= 2 else 0.06 * min(longest, 24)


def _marks(table: pl.DataFrame) -> str:
    if table["contrast"].n_unique() > MAX_MARKED and table["significant"].any():
        return "Grey scores are not significant."
    grey = " Grey ones are not." if table["significant"].any() and not table["significant"].all() else ""
    return evidence(table, "Dotted scores") + grey
