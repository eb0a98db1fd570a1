"""Each culture's genome, and its programmes of stress or of the germ layers."""

import numpy as np
import polars as pl
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from timescore_core.errors import TimescoreError
from timescore_core.health.dosage import ARMS
from timescore_core.report.labels import name_ticks
from timescore_core.report.plate import Plate
from timescore_core.report.style import BLUE, INK, SIGNED_COLOURS, SILVER, VERMILION, canvas, house_style

MAX_CULTURES = 48
_ROW = 2.6  # copies, from one culture's line to the next
_PLACES = (*(arm for arm in ARMS if arm not in ("13p", "14p", "15p", "21p", "22p", "Xp", "Xq")), "X")


@house_style()
def genomes(arms: pl.DataFrame) -> Plate:
    """From the table `chromosomes`. Those with a finding come first."""
    shown, names, cut = _first(
        arms, pl.col("change").is_not_null(), "No culture's chromosomes could be read."
    )
    chromosomes = np.array([arm.rstrip("pq") for arm in _PLACES])
    starts = np.arange(len(_PLACES)) + 0.4 * np.cumsum(chromosomes != np.roll(chromosomes, 1))
    left = shown["arm"].replace_strict(_PLACES, starts, return_dtype=pl.Float64).to_numpy()
    base = -_ROW * shown["row"].to_numpy()
    reach, level = (
        shown["detection_limit"].clip(0, 1.2).to_numpy(),
        shown["extra_copies"].clip(-1.2, 1.2).to_numpy(),
    )

    figure = canvas(0.9 + 0.24 * len(names))
    axes = figure.subplots()
    corners = [(left, base - reach), (left + 1, base - reach), (left + 1, base + reach), (left, base + reach)]
    bands = Path.make_compound_path_from_polys(np.transpose(corners, (2, 0, 1)))
    axes.add_artist(PathPatch(bands, facecolor="#E3E6EA", linewidth=0))
    # Each kind is one line with gaps, which is drawn many times faster than a line an arm.
    ends = np.array([(left, left + 1, left * np.nan), (base + level,) * 3]).transpose(0, 2, 1)
    signs = shown["change"].str.head(1).fill_null("").to_numpy()
    for sign, colour in (("", INK), ("+", VERMILION), ("-", BLUE)):
        own = ends[:, signs == sign].reshape(2, -1)
        axes.plot(*own, color=colour, linewidth=2.6 if sign else 0.8, solid_capstyle="butt")
    labels = list(dict.fromkeys(chromosomes.tolist()))
    axes.set_xticks([starts[chromosomes == name].mean() + 0.5 for name in labels], labels, fontsize=6)
    name_ticks(axes.yaxis, names, MAX_CULTURES, at=np.unique(base)[::-1])
    axes.set(xlim=(0, starts[-1] + 1.2), ylim=(-_ROW * (len(names) - 0.5), _ROW / 2), xlabel="Chromosome")
    axes.tick_params(length=0, labeltop=len(names) > 12)
    axes.spines[:].set_visible(False)
    caption = (
        "Each line is one arm's dosage, by the expression of its genes. Orange is a gain and blue a loss. "
        "An arm with no line was not read, nor is the X of naive stem cells. "
        "The grey band is the detection limit: a gain within it may go unseen, "
        "as do smaller regions and balanced changes, so a flat genome does not replace a karyotype."
    )
    return Plate(figure, shown.drop("row"), caption + cut)


@house_style()
def programme_map(scores: pl.DataFrame, limit: float) -> Plate:
    """From the table `stress` or `germ_layers`. Those with a raised programme come first."""
    shown, names, cut = _first(scores, pl.col("raised"), "No culture's programmes could be read.")
    kinds = shown["programme"].unique(maintain_order=True).to_list()
    values, columns = np.full((len(kinds), len(names)), np.nan), shown["row"].to_numpy()
    rows = shown["programme"].replace_strict(kinds, range(len(kinds)), return_dtype=pl.Int64).to_numpy()
    values[rows, columns] = shown["score"]

    figure = canvas(1.5 + 0.2 * len(kinds))
    axes, reach, is_raised = figure.subplots(), max(2 * limit, 1), shown["raised"].to_numpy()
    axes.set_facecolor(SILVER)
    image = axes.imshow(values, SIGNED_COLOURS, vmin=-reach, vmax=reach, aspect="auto", interpolation="none")
    axes.scatter(columns[is_raised], rows[is_raised], s=8, c="white", edgecolors=INK, linewidths=0.5)
    figure.colorbar(image, label="SDs above normal", pad=0.02, aspect=10, extend="both")
    name_ticks(axes.yaxis, [kind.replace("_", " ") for kind in kinds], len(kinds))
    name_ticks(axes.xaxis, names, MAX_CULTURES, width=22)
    axes.tick_params(length=0)
    axes.tick_params("x", labelrotation=90)
    axes.spines[:].set_visible(False)
    against = " or ".join(shown["against"].unique(maintain_order=True).replace("standard", "the standard"))
    caption = (
        f"Against the cultures of {against}. A dot is over the limit of {limit:g} SDs, and grey was not read."
    )
    return Plate(figure, shown.drop("row"), caption + cut)


def _first(table: pl.DataFrame, is_found: pl.Expr, why_not: str) -> tuple[pl.DataFrame, list[str], str]:
    """The rows that fit into a figure, each with its culture's `row`; their names; and what was left out."""
    if table.is_empty():
        raise TimescoreError(why_not)
    ranked = table.group_by("sample_id", maintain_order=True).agg(found=is_found.any())
    first = ranked.sort("found", descending=True, maintain_order=True).head(MAX_CULTURES)
    first = first.select("sample_id", row=pl.int_range(pl.len()))
    cut = f" Only {first.height} of {ranked.height:,} are drawn, those with a finding first."
    shown = first.join(table, "sample_id", maintain_order="left_right")
    return shown, first["sample_id"].to_list(), cut if first.height < ranked.height else ""
