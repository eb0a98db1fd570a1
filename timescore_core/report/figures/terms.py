"""One panel of enriched gene sets."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from timescore_core.genes.enrichment import FDR, MAX_SET, MIN_SET, GeneSets, enrich, leading_terms
from timescore_core.report.labels import shorten
from timescore_core.report.style import GREY

TERMS = 6


def term_bars(
    axes: Axes, chosen: Sequence[str], universe: Sequence[str], sets: GeneSets, colour: str
) -> pl.DataFrame:
    """Draw the leading terms, and give every significant one."""
    found = enrich(chosen, universe, sets)
    shown = leading_terms(found).head(TERMS)
    axes.set(ylim=(TERMS - 0.4, -0.6), yticks=[], xlabel="\N{MINUS SIGN}log10 adjusted p")
    axes.barh(range(shown.height), -np.log10(shown["padj"].to_numpy() + 1e-300), color=to_rgba(colour, 0.3))
    for row, (term, hits, size) in enumerate(shown.select("term", "hits", "set_size").iter_rows()):
        text = f"{shorten(term, 44 if term.isupper() else 62)} ({hits}/{size})"
        axes.text(0.01, row, text, transform=axes.get_yaxis_transform(), va="center", fontsize=6.5)
    if shown.is_empty():
        axes.text(0.5, 0.5, "No term is enriched", transform=axes.transAxes, ha="center", color=GREY)
        axes.set(xticks=[], xlabel="")
    return found.filter(pl.col("padj") < FDR).with_columns(pl.col("genes").list.join(","))


def terms_caption(sets: GeneSets, universe: str) -> str:
    return (
        f"Terms are tested against {universe} (hypergeometric test, sets of {MIN_SET} to {MAX_SET} genes, "
        f"Benjamini-Hochberg adjusted p < {FDR:g}), and near-duplicates are collapsed. In brackets: the "
        f"term's genes among those chosen, of its genes among those tested. Gene sets: {sets.source}."
    )
