"""PhysioSpace on real data: known answers, one atlas named by another, and the calibration of p-values."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.physiospace_mixing import compendium, named, prepared, study
from benchmarks.publish import publish, table
from timescore_core.physiospace.mapping import map_study
from timescore_core.physiospace.options import MapOptions
from timescore_core.physiospace.tissue_naming import name_tissues
from timescore_core.studies.study import Study

ATLASES = ("roadmap", "gtex", "hpa", "bodymap", "fetal", "GSE2361")
TRANSFORMS = ("spherical", "standardized", "none")


def main() -> None:
    header = "Top signature (p)", *(f"`{name}`" for name in TRANSFORMS)
    publish("physiospace.md", "known", table(header, known_answers()))
    for measure in (naming, calibration, unequal_depth, few_genes):
        publish("physiospace.md", measure.__name__, measure())


def known_answers():
    cardiac, cells = study("cardiac_GSE122380"), {"by": "cells", "baseline": "ESC"}
    tumours = {"by": "group", "baseline": "normal", "permutations": 1000}
    days = {"3": "Cardiac day 3 against 1", "8": "Day 8", "15": "Day 15"}
    for source, atlas, options, titles in (
        (cardiac, "roadmap", {}, days),
        (cardiac, "hpa", {}, {"15": "Day 15, Human Protein Atlas"}),
        (cardiac, "GSE2361", {}, {"15": "Day 15, GSE2361"}),
        (yabe(), "roadmap", cells, {"trophoblast": "Trophoblast against ESC"}),
        (yabe(), "hpa", cells, {"trophoblast": "The same, Human Protein Atlas"}),
        (study("breast_tumours"), "roadmap", tumours, {"tumour": "Breast tumours, paired"}),
        (study("bladder_tumours"), "roadmap", tumours, {"cancer": "Bladder cancer, on arrays"}),
    ):
        mapped = [
            map_study(source, compendium(atlas), MapOptions(transform=t, **options)) for t in TRANSFORMS
        ]
        for contrast, title in titles.items():
            tops = (one.table.filter(contrast=contrast)["signature", "pvalue"].row(0) for one in mapped)
            yield title, *(name + (f" ({pvalue:.3f})" if pvalue else "") for name, pvalue in tops)


def yabe() -> Study:
    cells = named(study("trophoblast"), "hESC_H1_STB", "hESC_H1_D8_MEF")
    kinds = ["trophoblast" if "STB" in name else "ESC" for name in cells.sample_ids]
    return replace(cells, samples=cells.samples.with_columns(cells=pl.Series(kinds)))


def naming() -> str:
    """The other atlases' tissues that each compendium names rightly, of those with a like-named signature."""
    shares = [
        pl.concat(
            name_tissues(compendium(onto), study(f"atlas_{atlas}"))["agrees"]
            for atlas in ATLASES
            if atlas != onto
        ).mean()
        for onto in ATLASES
    ]
    return f"{min(shares):.0%} to {max(shares):.0%}"


def calibration() -> str:
    like = (
        study("breast_tumours").only(["group=normal"]),
        study("bladder_tumours").only(["group=cancer"]),
        study("cardiac_GSE122380").only([f"day_numeric={day}" for day in (13, 14, 15)]),
    )
    shares = [false_positive_shares(samples, 200).mean() for samples in like]
    return f"{min(shares):.1%} to {max(shares):.1%}"


def unequal_depth() -> str:
    """Cardiac day 1, thinned, against itself: the largest score."""
    deep = study("cardiac_GSE122380").only(["day_numeric=1"])
    depths = ["deep"] * deep.samples.height + ["thinned"] * deep.samples.height
    sheet = pl.DataFrame({"sample_id": range(len(depths)), "depth": depths})
    said = []
    for share in (0.1, 0.01):
        thinned = np.random.default_rng(0).binomial(deep.values.astype(int), share)
        both = Study(deep.genes, np.hstack([deep.values, thinned]), sheet, "counts")
        scores = map_study(both, compendium("roadmap"), MapOptions(by="depth", baseline="deep")).table
        score, padj = scores.sort(pl.col("score").abs())["score", "padj"].row(-1)
        said.append(f"{abs(score):.0f} (padj {padj:.2f}) at {thinned.sum(axis=0).mean() / 1e6:.2g} million")
    return ", and ".join(said)


def few_genes() -> str:
    pair = prepared(study("cardiac_GSE122380").only(["day_numeric=1", "day_numeric=15"]), "roadmap")
    random, options = np.random.default_rng(0), MapOptions(permutations=0, drivers=0)
    said = []
    for genes in (200, 500, 1000):
        subsets = (pair.take_genes(random.permutation(len(pair.genes))[:genes]) for _ in range(40))
        tops = [map_study(subset, compendium("roadmap"), options).table["signature"][0] for subset in subsets]
        said.append(f"{tops.count('heart')} with {genes:,} genes")
    return ", ".join(said)


def false_positive_shares(samples: Study, splits: int, permutations: int | None = None) -> np.ndarray:
    """For each random split into halves, the share of the signatures with p below 0.05."""
    samples, random, shares = prepared(samples, "roadmap"), np.random.default_rng(0), []
    for seed in range(splits):
        halves = pl.Series(random.permutation(samples.samples.height) % 2).cast(pl.String)
        split = replace(samples, samples=samples.samples.with_columns(half=halves))
        options = MapOptions(by="half", baseline="0", permutations=permutations, seed=seed, drivers=0)
        shares.append((map_study(split, compendium("roadmap"), options).table["pvalue"] < 0.05).mean())
    return np.array(shares)
