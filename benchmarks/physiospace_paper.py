"""The three simulations of Lenz et al. 2013 (their figure 3), on RNA-seq. Mixing is on the linear scale."""

from typing import get_args

import numpy as np

from benchmarks.physiospace_mixing import (
    compendium,
    forward_scores,
    map_mixture,
    matching_score,
    mixture,
    named,
    on_shared_genes,
    prepared,
    study,
    tissue_mixtures,
)
from timescore_core.physiospace.options import Transform
from timescore_core.physiospace.tissue_naming import like_named

TRANSFORMS = get_args(Transform)


def main() -> None:
    weak_signal_in_mixed_samples()
    strong_signal_in_like_samples()
    each_tissue()


def weak_signal_in_mixed_samples() -> None:
    print("Stem cells in 20 of 40 breast samples, tumour and normal: Roadmap's ESC score, rank and p")
    breast, stem = on_shared_genes(study("breast_tumours"), study("cardiac_liu").only(["day=0"]))
    drawn = np.random.default_rng(0).permutation(breast.samples.height)[:40].tolist()
    guests = stem.values[:, np.arange(20) % stem.samples.height]
    _heading()
    for share in (0, 0.01, 0.02, 0.03, 0.04, 0.05):
        _row(share, mixture(breast, drawn[:20], drawn[20:], guests, share), "roadmap", "ESC")


def strong_signal_in_like_samples() -> None:
    """Five stem-cell samples (of Chu's seven, four), each mixed twice, against up to five others."""
    esc = study("esc_lineages_chu").only(["group=ESC"])
    ipsc = study("cardiac_GSE122380").only(["day_numeric=1"])
    cases = [
        ("Adult lung in ESC", esc, study("atlas_bodymap").only(["tissue=lung"]), "lung"),
        ("Fetal lung in iPSC", ipsc, study("atlas_fetal").only(["tissue=lung"]), "lung"),
        ("Normal breast in iPSC", ipsc, study("breast_tumours").only(["group=normal"]), "breast"),
    ]
    for title, host, guest, name in cases:
        print(f"\n{title}: HPA's {name} score, rank and p")
        host, guest = on_shared_genes(host, guest)
        samples = list(range(min(host.samples.height, 10)))
        mixed, plain = samples[::2] * 2, samples[1::2]
        added = guest.values[:, np.arange(len(mixed)) % guest.samples.height]
        _heading()
        for share in np.arange(1, 11) / 10:
            _row(share, mixture(host, mixed, plain, added, share), "hpa", name)


def each_tissue() -> None:
    print("\nEach BodyMap tissue in one H1 sample, against three: mean matching scores")
    print(
        f"{'':8}{'tissue, on GTEx':>24}{'ESC, on Roadmap':>24}\n{'share':8}"
        + f"{'ours':>12}{'forward':>12}" * 2
    )
    h1 = named(study("esc_lineages_chu"), "H1_")
    stem = like_named("ESC", compendium("roadmap").signatures)
    for share in np.arange(1, 11) * 0.005:
        tissue = [
            [matching_score(table, right) for table in _both_directions(mixed, "gtex")]
            for _, right, mixed in tissue_mixtures(h1, "bodymap", "gtex", share)
        ]
        esc = [
            [matching_score(table, stem, sign=-1) for table in _both_directions(mixed, "roadmap")]
            for _, _, mixed in tissue_mixtures(h1, "bodymap", "roadmap", share)
        ]
        means = [*np.mean(tissue, axis=0), *np.mean(esc, axis=0)]
        print(f"{share:<8.1%}" + "".join(f"{mean:12.2f}" for mean in means), flush=True)


def _both_directions(mixed, onto):
    return map_mixture(mixed, onto), forward_scores(mixed, onto)


def _heading() -> None:
    print(f"{'share':8}" + "".join(f"{name:>22}" for name in TRANSFORMS))


def _row(share, mixed, onto, signature) -> None:
    mixed, cells = prepared(mixed, onto), []
    for name in TRANSFORMS:
        table = map_mixture(mixed, onto, transform=name, permutations=1000)
        rank = table["signature"].index_of(signature)
        cells.append(f"{table['score'][rank]:11.1f}{rank + 1:4}{table['pvalue'][rank]:7.3f}")
    print(f"{share:<8.0%}" + "".join(cells), flush=True)
