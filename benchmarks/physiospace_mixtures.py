"""How often each transformation names a tissue that makes up 3% of one sample of cultured cells."""

from typing import get_args

import numpy as np

from benchmarks.physiospace_mixing import map_mixture, named, study, tissue_mixtures
from benchmarks.publish import publish, table
from timescore_core.physiospace.options import Transform

TRANSFORMS = get_args(Transform)

# The tissues' atlas, the host, the compendium and the tissue's share.
CHOSEN_ON = [
    ("hpa", "H9", "gtex", 0.03),
    ("gtex", "Yabe ESC", "bodymap", 0.03),
    ("hpa", "Liu day 0", "roadmap", 0.03),
    ("gtex", "Liu day 0", "fetal", 0.03),
    ("fetal", "Yabe ESC", "hpa", 0.03),
    ("roadmap", "H1", "hpa", 0.03),
]
CHECKED_ON = [
    ("bodymap", "H9", "hpa", 0.03),
    ("hpa", "fibroblasts", "bodymap", 0.03),
    ("roadmap", "naive H9", "gtex", 0.03),
    ("bodymap", "Strober day 1", "fetal", 0.03),
    ("fetal", "H9", "gtex", 0.03),
    ("hpa", "H9", "fetal", 1),
    ("bodymap", "naive H9", "roadmap", 1),
]


def main() -> None:
    chu, trophoblast, four = study("esc_lineages_chu"), study("trophoblast"), np.arange(4)
    hosts = {
        "H1": named(chu, "H1_"),
        "H9": named(chu, "H9_"),
        "fibroblasts": chu.only(["cell_type=HFF"]),
        "Yabe ESC": named(trophoblast, "hESC_H1_D8_MEF"),
        "naive H9": named(trophoblast, "Naive_H9"),
        "Liu day 0": study("cardiac_liu").only(["day=0"]),
        "Strober day 1": study("cardiac_GSE122380").only(["day_numeric=1"]).take_samples(four),
    }

    def count(atlas, host, onto, share) -> np.ndarray:
        """The right top hits under each transformation, and then the number of mixtures."""
        hits = [
            [_hit(blend, onto, name, right) for name in TRANSFORMS]
            for _, right, blend in tissue_mixtures(hosts[host], atlas, onto, share)
        ]
        return np.append(np.sum(hits, axis=0), len(hits))

    cases = {
        "BodyMap tissues in H1, on GTEx": [("bodymap", "H1", "gtex", 0.03)],
        "unmixed": [("bodymap", "H1", "gtex", 1)],
        "on which `switched` was chosen": CHOSEN_ON,
        "others": CHECKED_ON,
    }
    rows = []
    for title, some in cases.items():
        *hits, total = sum(count(*case) for case in some)
        rows.append((f"{total:.0f} {title}", *("" if np.isnan(n) else f"{n:.0f}" for n in hits)))
    publish("physiospace.md", "mixtures", table(("Mixtures", *(f"`{name}`" for name in TRANSFORMS)), rows))


def _hit(blend, onto: str, transform: str, right: list[str]) -> float:
    if transform == "standardized" and blend.samples.height < 3:
        return np.nan
    return map_mixture(blend, onto, transform=transform)["signature"][0] in right
