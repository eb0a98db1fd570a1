"""Real studies altered in known ways."""

from dataclasses import replace

import numpy as np
import polars as pl

from tests.real import study
from timescore_core.genes.identifiers import match_genes
from timescore_core.library import fit_reference
from timescore_core.timing.options import FitOptions


def thinned(counts, reads, random):
    share = np.minimum(reads / counts.values.sum(axis=0), 1)
    return replace(counts, values=random.binomial(counts.values.astype(np.int64), share))


def some_genes(whole, genes, random):
    return whole.take_genes(np.sort(random.choice(len(whole.genes), genes, replace=False)))


def covered(scores):
    """The share of dated samples whose interval holds the recorded time."""
    time = pl.col("observed_time")
    missed = ((pl.col("lower") > time) | (pl.col("upper") < time)).fill_null(False)
    return scores.drop_nulls("predicted_time").select(1 - missed.mean()).item()


def known_delay(seed=0):
    """A reference of seven lines, and the other six, three of them recorded two days later than is true."""
    cardiac = study("cardiac_GSE122380")
    lines = np.random.default_rng(seed).permutation(cardiac.column("cell_line").unique().sort()).tolist()
    left_out = cardiac.column("cell_line").is_in(lines[:6]).to_numpy()
    fit = fit_reference(cardiac.take_samples(~left_out), FitOptions(group="cell_line", validate=False))
    cohort, late = cardiac.take_samples(left_out), pl.col("cell_line").is_in(lines[:3])
    samples = cohort.samples.with_columns(
        day_numeric=pl.col("day_numeric").cast(pl.Int64) + 2 * late,
        condition=pl.when(late).then(pl.lit("late")).otherwise(pl.lit("control")),
    )
    return fit.reference, replace(cohort, samples=samples)


def coarse_reference(days, method="whitened"):
    """A reference of seven lines on some days, and the other six lines on the days between those."""
    cardiac = study("cardiac_GSE122380")
    day = cardiac.column("day_numeric").cast(pl.Int64).to_numpy()
    fitted, kept = cardiac.column("cell_line").rank("dense").to_numpy() <= 7, np.isin(day, days)
    options = FitOptions(group="cell_line", method=method, validate=False)
    between = ~kept & (day > min(days)) & (day < max(days))
    return fit_reference(cardiac.take_samples(fitted & kept), options).reference, cardiac.take_samples(
        ~fitted & between
    )


def other_tissues():
    """The atlases' samples that are neither heart, nor ESC, nor derived from ESC."""
    atlases = study("atlas_roadmap"), study("atlas_fetal")
    return [a.take_samples(~a.column("tissue").str.contains("^(heart|ESC)").to_numpy()) for a in atlases]


def where(whole, condition):
    return whole.take_samples(whole.samples.with_columns(kept=condition)["kept"].fill_null(False).to_numpy())


def mixed(counts, others, share):
    """Each sample with that share of its reads from one of the others, taken in turn."""
    found, foreign = match_genes(others, counts.genes), np.zeros((len(counts.genes), others.samples.height))
    foreign[np.isin(counts.genes, found.genes)] = found.values / found.values.sum(axis=0)
    foreign = foreign[:, np.arange(counts.samples.height) % foreign.shape[1]] * counts.values.sum(axis=0)
    return replace(counts, values=np.rint((1 - share) * counts.values + share * foreign))
