"""Simulated cultures of known contents, and the compendium that knows their types."""

from functools import cache

import numpy as np
import polars as pl

from timescore_core import SignatureOptions, Study, build_compendium
from timescore_core.simulate import GERM_LAYERS, simulate_atlas


@cache
def compendium():
    precursors = [f"{tissue}={layer}" for tissue, layer in GERM_LAYERS.items()]
    return build_compendium(simulate_atlas(), SignatureOptions(precursor=precursors))


def dish(seed=0, **shares):
    """Counts, from samples that the compendium has not seen."""
    atlas = simulate_atlas(replicates=1, seed=100 + seed)
    pure = dict(zip(atlas.samples["tissue"], (atlas.values / atlas.values.sum(axis=0)).T, strict=True))
    return np.rint(2e6 * sum(share * pure[name] for name, share in shares.items()) / sum(shares.values()))


def dishes(sheet=None, **columns):
    samples = pl.DataFrame({"sample_id": list(columns), **(sheet or {})})
    return Study(compendium().profiles.genes, np.column_stack(list(columns.values())), samples, "counts")
