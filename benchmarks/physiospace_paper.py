"""The three simulations of Lenz et al. 2013 (their figure 3), on RNA-seq. Mixing is on the linear scale."""

import numpy as np

from benchmarks.physiospace_accuracy import TRANSFORMS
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
from benchmarks.publish import publish, table
from timescore_core.physiospace.tissue_naming import like_named


def main() -> None:
    header = "Simulation", *(f"`{name}`" for name in TRANSFORMS)
    rows = [*weak_signal_in_mixed_samples(), *strong_signal_in_like_samples()]
    publish("physiospace.md", "paper", table(header, rows))
    publish("physiospace.md", "each_tissue", each_tissue())


def weak_signal_in_mixed_samples():
    """Stem cells in 20 of 40 breast samples, tumour and normal, on Roadmap."""
    breast, stem = on_shared_genes(study("breast_tumours"), study("cardiac_liu").only(["day=0"]))
    drawn = np.random.default_rng(0).permutation(breast.samples.height)[:40].tolist()
    guests = stem.values[:, np.arange(20) % stem.samples.height]
    for share, title in ((0, "ESC score (rank) in breast tissue"), (0.01, "With 1% stem cells")):
        found = _results(mixture(breast, drawn[:20], drawn[20:], guests, share), "roadmap", "ESC")
        yield title, *(f"{score:.1f} ({rank:.0f})" for score, rank, _ in found)


def strong_signal_in_like_samples():
    """Five stem-cell samples (of Chu's seven, four), each mixed twice, against up to five others."""
    esc = study("esc_lineages_chu").only(["group=ESC"])
    ipsc = study("cardiac_GSE122380").only(["day_numeric=1"])
    cases = [
        ("P of 20 to 90% adult lung in ESC", esc, study("atlas_bodymap").only(["tissue=lung"]), "lung"),
        ("Fetal lung in iPSC, on 13,615 genes", ipsc, study("atlas_fetal").only(["tissue=lung"]), "lung"),
        ("Breast in iPSC, likewise", ipsc, study("breast_tumours").only(["group=normal"]), "breast"),
    ]
    for title, host, guest, name in cases:
        host, guest = on_shared_genes(host, guest)
        samples = list(range(min(host.samples.height, 10)))
        mixed, plain = samples[::2] * 2, samples[1::2]
        added = guest.values[:, np.arange(len(mixed)) % guest.samples.height]
        found = [_results(mixture(host, mixed, plain, added, n / 10), "hpa", name) for n in range(2, 10)]
        yield title, *(_range(pvalues, 3) for pvalues in np.array(found)[..., 2].T)


def each_tissue() -> str:
    """Each BodyMap tissue in one H1 sample, against three: mean matching scores, on GTEx and Roadmap."""
    h1 = named(study("esc_lineages_chu"), "H1_")
    stem = like_named("ESC", compendium("roadmap").signatures)
    means = []
    for share in (0.005, 0.01, 0.02, 0.05):
        tissue = [
            [matching_score(scores, right) for scores in _both_directions(mixed, "gtex")]
            for _, right, mixed in tissue_mixtures(h1, "bodymap", "gtex", share)
        ]
        esc = [
            [matching_score(scores, stem, sign=-1) for scores in _both_directions(mixed, "roadmap")]
            for _, _, mixed in tissue_mixtures(h1, "bodymap", "roadmap", share)
        ]
        means.append([*np.mean(tissue, axis=0), *np.mean(esc, axis=0)])
    ours, forward, ours_esc, forward_esc = (_range(values, 2) for values in np.transpose(means))
    return (
        f"{ours}, and ESC's over the lowest {ours_esc}. Testing each signature's top genes on the changes "
        f"instead gives {forward}, and {forward_esc}"
    )


def _both_directions(mixed, onto):
    return map_mixture(mixed, onto), forward_scores(mixed, onto)


def _range(values, digits):
    return " to ".join(dict.fromkeys(f"{value:.{digits}f}" for value in (min(values), max(values))))


def _results(mixed, onto, signature):
    """The signature's score, rank and p-value, under each transformation."""
    mixed, found = prepared(mixed, onto), []
    for name in TRANSFORMS:
        scores = map_mixture(mixed, onto, transform=name, permutations=1000)
        rank = scores["signature"].index_of(signature)
        found.append((scores["score"][rank], rank + 1, scores["pvalue"][rank]))
    return found
