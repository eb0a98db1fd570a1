"""The colours of cell types, alike in the table's bars and in the figures."""

from collections.abc import Sequence

import polars as pl

from timescore_core.batches.means import judged
from timescore_core.composition.profiles import UNEXPLAINED, pluripotent_among

OTHER = "other types"
SHOWN_FROM = 0.03  # of some culture's RNA

# Pale, to carry dark text. Stem cells alone are dark, since a sliver of them matters.
_STEM, _OTHER, _UNEXPLAINED = "#3B1F6B", "#A8A8A8", "#E4E4E4"
_USUAL = {
    **{"cardiac": "#8CC4EA", "mesoderm": "#C9E8DD", "endoderm": "#F7EC8A", "hepatic": "#D9A066"},
    **{"pancreatic": "#BBCC33", "intestinal": "#E8CDB0", "lung": "#5FD3D3", "kidney": "#55B894"},
    **{"neural": "#FFB347", "mesenchymal": "#F4B6CF", "endothelial": "#B3A2E3", "blood": "#EE8072"},
    **{"trophoblast": "#D77FC4", "skeletal_muscle": "#7F9FC4"},
}


def type_colours(types: Sequence[str]) -> dict[str, str]:
    """No two types share a colour. Those that are left without one are drawn as `OTHER`."""
    stem = pluripotent_among(tuple(types))
    free = (_USUAL[name] for name in ("cardiac", "neural", "kidney", *_USUAL) if name not in types)
    spare, colours = iter(dict.fromkeys(free)), {}
    for name in types:
        if colour := _STEM if name == stem else _USUAL.get(name) or next(spare, None):
            colours[name] = colour
    return colours | {OTHER: _OTHER, UNEXPLAINED: _UNEXPLAINED}


def drawn_shares(composition: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str]]:
    """Each judged sample's fractions, minor types pooled; and the colours, the commonest type first."""
    composition, kind, fraction = judged(composition), pl.col("cell_type"), pl.col("fraction")
    sizes = composition.filter(kind != UNEXPLAINED).group_by(kind).agg(fraction.sum(), top=fraction.max())
    sizes = sizes.sort("fraction", "cell_type", descending=True)
    stem = pluripotent_among(tuple(sizes["cell_type"]))
    is_shown = (pl.col("top") >= SHOWN_FROM) | ((kind == (stem or "")) & (pl.col("top") >= 0.005))
    colours = type_colours(sizes.filter(is_shown)["cell_type"].to_list())
    pooled = pl.when(kind.is_in(list(colours))).then(kind).otherwise(pl.lit(OTHER)).alias("cell_type")
    shares = composition.group_by("sample_id", pooled, maintain_order=True).agg(fraction.sum())
    present = set(shares.filter(fraction >= 0.005)["cell_type"])
    return shares, {name: colour for name, colour in colours.items() if name in present}


def is_dark(colour: str) -> bool:
    return colour == _STEM
