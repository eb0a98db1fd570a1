"""How often each transformation names a tissue that makes up 3% of one stem-cell sample."""

from typing import get_args

import numpy as np
import polars as pl

from benchmarks.physiospace_mixing import compendium, map_mixture, named, study, tissue_mixtures
from timescore_core.physiospace.mapping import map_fold_changes
from timescore_core.physiospace.options import MapOptions, Transform
from timescore_core.physiospace.space import Space
from timescore_core.physiospace.sphere import transformed

TRANSFORMS = get_args(Transform)


def main() -> None:
    h1 = named(study("esc_lineages_chu"), "H1_")
    ipsc = study("kidney_phipson").only(["day=0"])
    yabe = named(study("trophoblast"), "hESC_H1_D8_MEF")
    liu = study("cardiac_liu").only(["day=0"])
    print(f"{'tissues, host, compendium':44}" + "".join(f"{name:>14}" for name in (*TRANSFORMS, "weighted")))
    print("Seen while the weighting was chosen:")
    for mixed in range(4):
        _count(
            f"bodymap, H1 sample {mixed + 1}, gtex",
            tissue_mixtures(h1, "bodymap", "gtex", 0.03, mixed),
            "gtex",
        )
    _count("bodymap unmixed (100%), H1, gtex", tissue_mixtures(h1, "bodymap", "gtex", 1.0), "gtex")
    _count("roadmap, H1, hpa", tissue_mixtures(h1, "roadmap", "hpa"), "hpa")
    print("Not seen:")
    unseen = [
        ("hpa", "Phipson iPSC", ipsc, "gtex"),
        ("gtex", "Yabe ESC", yabe, "bodymap"),
        ("hpa", "Liu day 0", liu, "roadmap"),
        ("fetal", "Phipson iPSC", ipsc, "GSE2361"),
        ("gtex", "Liu day 0", liu, "fetal"),
        ("fetal", "Yabe ESC", yabe, "hpa"),
    ]
    counts = [
        _count(f"{atlas}, {name}, {onto}", tissue_mixtures(host, atlas, onto), onto)
        for atlas, name, host, onto in unseen
    ]
    _show("all not seen", [sum(column) for column in zip(*counts, strict=True)])


def _count(title, mixtures, onto) -> list[int]:
    """The right top hits under each transformation, and then the number of mixtures."""
    hits = [
        [table["signature"][0] in right for table in _mappings(mixed, onto)] for _, right, mixed in mixtures
    ]
    counts = [*(sum(column) for column in zip(*hits, strict=True)), len(hits)]
    _show(title, counts)
    return counts


def _mappings(mixed, onto) -> list[pl.DataFrame]:
    """The three transformations, and `spherical` times the square of each gene's top signature value."""
    weights = Space(compendium(onto), mixed.genes, MapOptions()).values.max(axis=1) ** 2
    is_mixed = np.asarray(mixed.samples["kind"] == "mixed")
    change = weights * transformed(mixed.values, "spherical", 1).changes(is_mixed[None])[0]
    changes = pl.DataFrame({"gene_id": mixed.genes, "mixed": change})
    weighted = map_fold_changes(changes, compendium(onto), MapOptions(drivers=0)).table
    return [*(map_mixture(mixed, onto, transform=name) for name in TRANSFORMS), weighted]


def _show(title: str, counts: list[int]) -> None:
    print(f"  {title:42}" + "".join(f"{f'{hits} of {counts[-1]}':>14}" for hits in counts[:-1]), flush=True)
