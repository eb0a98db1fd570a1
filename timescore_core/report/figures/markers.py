"""A target's marker genes in the cultures, beside the compendium's cultures and tissues."""

import re
from itertools import groupby

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from timescore_core.cell_types.in_compendium import compendium_types
from timescore_core.cell_types.markers import Evidence
from timescore_core.cell_types.tree import CellType
from timescore_core.checking.checked import Checked
from timescore_core.composition.profiles import TISSUES
from timescore_core.numerics.arrays import Floats
from timescore_core.report.figures import marks
from timescore_core.report.labels import distinct, shorten
from timescore_core.report.plate import Plate
from timescore_core.report.style import SIGNED_COLOURS, SILVER, canvas, house_style

MAX_PROFILES = 3  # of each kind
_DECADES = 2  # either side of a marker's level
_KINDS = {
    "Public cultures": "",
    **TISSUES,
}


@house_style()
def heat_map(checked: Checked, target: CellType, cultures: pl.DataFrame) -> Plate:
    """A row a gene, and a column a culture or, where they are many, a condition and day."""
    columns, names, kind = marks.in_rows(cultures)
    found = checked.markers.join(columns.select("sample_id", "row"), "sample_id", maintain_order="left")
    genes = found.select("target", "gene", "role").unique(maintain_order=True)
    values = _decades(*(found[name].to_numpy() for name in ("amount", "expected")))
    means = found.with_columns(x=pl.Series(values).fill_nan(None)).pivot(
        "row", index=genes.columns, values="x", aggregate_function="mean"
    )
    blocks = {"This batch": (names, means.select(map(str, range(len(names)))).to_numpy())}
    blocks |= _compendium(checked, target, genes)

    figure = canvas(2.3 + 0.115 * genes.height)
    widths = [max(len(labels), 1.5) for labels, _ in blocks.values()]
    panels = figure.subplots(1, len(blocks), width_ratios=widths, squeeze=False)[0]
    for axes, (title, (labels, block)) in zip(panels, blocks.items(), strict=True):
        axes.set_facecolor(SILVER)
        image = axes.imshow(
            block, SIGNED_COLOURS, vmin=-_DECADES, vmax=_DECADES, aspect="auto", interpolation="none"
        )
        axes.set_xticks(range(len(labels)), distinct(labels, 34), rotation=90)
        axes.set_title(title.replace(" ", "\n"), loc="center", fontsize=7)
        axes.set_yticks([])
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[0].set_yticks(range(genes.height), [shorten(gene, 14) for gene in genes["gene"]], style="italic")
    _name_groups(list(panels), genes)
    key = figure.colorbar(image, ax=panels[-1], label="Times the marker's level", fraction=0.2, aspect=25)
    key.set_ticks(
        range(-_DECADES, _DECADES + 1), labels=[f"{10.0**n:g}" for n in range(-_DECADES, _DECADES + 1)]
    )
    column = "one culture" if kind == "culture" else f"the mean of the cultures of one {kind}"
    caption = (
        f"A column of this batch is {column}. Red is above the marker's level, and blue is below it. The "
        "target's markers that must be on should be red, and those that must be off blue. Finer kinds of it "
        "need not hold. Mature and immature markers are red in adult and in fetal cells. A grey gene is not "
        "in the table. The other columns are the compendium's profiles of this lineage with the most of "
        "these markers."
    )
    return Plate(figure, found.drop("row"), caption)


def _decades(amounts: Floats, levels: Floats) -> Floats:
    """A level that is a multiple of a silent gene is taken as 1 per million."""
    ratios = amounts / np.where(levels > 0, levels, 1)
    return np.asarray(np.log10(ratios.clip(10**-_DECADES, 10**_DECADES)))


def _compendium(
    checked: Checked, target: CellType, genes: pl.DataFrame
) -> dict[str, tuple[list[str], Floats]]:
    """The profiles of the target's lineage, by kind. A lab has one culture, so that several labs are seen."""
    profiles, types = checked.models.profiles, checked.types
    readings, known = Evidence.of_compendium(profiles, types).readings, compendium_types(types, profiles)
    shown = [readings[name] for name in genes["target"].unique(maintain_order=True)]
    values = np.vstack([_decades(reading.amounts, reading.levels) for reading in shown])
    likeness = np.nan_to_num(values[(genes["role"] == "on").to_numpy()]).sum(axis=0)
    chosen: dict[str, dict[object, int]] = {kind: {} for kind in _KINDS}
    for place in np.argsort(-likeness, kind="stable").tolist():
        if types.is_a(known[profiles.cell_types[place]], types.lineage(target)):
            stage = profiles.stages[place]
            kind = next(kind for kind in reversed(_KINDS) if re.search(_KINDS[kind], stage, re.IGNORECASE))
            chosen[kind].setdefault(place if _KINDS[kind] else profiles.labs[place], place)
    best = {kind: list(places.values())[:MAX_PROFILES] for kind, places in chosen.items() if places}
    return {
        kind: (
            [f"{profiles.stages[p] or profiles.cell_types[p]} ({profiles.labs[p]})" for p in at],
            values[:, at],
        )
        for kind, at in best.items()
    }


def _name_groups(panels: list[Axes], genes: pl.DataFrame) -> None:
    """Each type's markers of one role are set apart by a line, and named on the left."""
    first, places, labels = 0, [], []
    for (target, role), members in groupby(genes["target", "role"].rows()):
        count = len(list(members))
        places.append(first + (count - 1) / 2)
        labels.append(f"{shorten(target.replace('_', ' '), 30)}: {role}" if role == "on" else role)
        for axes in panels if first else ():
            axes.axhline(first - 0.5, color="white", linewidth=2.5 if role == "on" else 1)
        first += count
    side = panels[0].secondary_yaxis("left")
    side.set_yticks(places, labels, fontweight="bold")
    side.tick_params(length=0, pad=46)
    side.spines[:].set_visible(False)
