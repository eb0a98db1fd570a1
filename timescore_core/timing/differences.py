"""The genes that differ between two conditions once each sample's estimated time is accounted for."""

import warnings

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.counts.fdr import benjamini_hochberg
from timescore_core.threads import thread_count
from timescore_core.timing.moderated import moderated_f_test

Tests = tuple[Floats, Floats, Floats]  # each gene's log2 fold change, p-value and adjusted p-value


def by_residuals(residuals: Floats, samples: pl.DataFrame, paired: bool) -> Tests | None:
    """A moderated t-test on one value a `unit` and condition: its mean residual from the reference."""
    cells = samples.with_row_index().group_by("unit", "treated").agg("index").sort("unit", "treated")
    means = np.column_stack([residuals[:, members].mean(axis=1) for members in cells["index"].to_list()])
    treated = cells["treated"].to_numpy()
    reduced = _indicators(cells["unit"]) if paired else np.ones((cells.height, 1))
    if min(treated.sum(), (~treated).sum()) < 2:
        return None
    pvalues = moderated_f_test(means, np.column_stack([reduced, treated]), reduced)[1]
    changes = means[:, treated].mean(axis=1) - means[:, ~treated].mean(axis=1)
    return changes, pvalues, benjamini_hochberg(pvalues)


def by_counts(counts: Floats, samples: pl.DataFrame, timepoints: Floats) -> Tests | None:
    """PyDESeq2's Wald test of `~ line + time + condition`, where time bends at the reference's timepoints."""
    import pandas as pd
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    lines = _indicators(samples["line"])
    bends = _time_terms(samples["nearest_time"].to_numpy(), timepoints, samples.height - lines.shape[1] - 1)
    design = np.column_stack([np.ones(samples.height), lines[:, 1:], bends, samples["treated"].to_numpy()])
    if not np.linalg.matrix_rank(design) == design.shape[1] < samples.height:
        return None
    names, threads = pd.Index(samples["sample_id"].to_list()), thread_count()
    with warnings.catch_warnings(action="ignore"):
        fitted = DeseqDataSet(
            counts=pd.DataFrame(np.rint(counts.T).astype(np.int64), index=names).rename(columns=str),
            metadata=pd.DataFrame(index=names),
            design=pd.DataFrame(design, index=names).rename(columns=str).rename(columns={"0": "Intercept"}),
            quiet=True,
            n_cpus=threads,
        )
        fitted.deseq2()
        test = DeseqStats(fitted, contrast=np.eye(design.shape[1])[-1], quiet=True, n_cpus=threads)
        test.summary()
    changes, pvalues, adjusted = test.results_df[["log2FoldChange", "pvalue", "padj"]].to_numpy().T
    return changes, pvalues, adjusted


def in_both(first: Tests, second: Tests) -> Tests:
    """The first's fold changes, with the larger of the two p-values."""
    pvalues = np.maximum(first[1], second[1])
    return first[0], pvalues, benjamini_hochberg(pvalues)


def _indicators(labels: pl.Series) -> Floats:
    codes = np.unique(labels.to_numpy(), return_inverse=True)[1]
    return np.asarray(np.eye(codes.max() + 1)[codes])


def _time_terms(times: Floats, timepoints: Floats, spare_df: int) -> Floats:
    """A piecewise-linear basis that uses up to a third of the spare degrees of freedom.

    It is empty when the times span less than half a step of the reference, which is noise.
    """
    steps = np.ptp(np.interp(times, timepoints, np.arange(len(timepoints))))
    pieces = min(int(steps + 0.5), max(spare_df // 3, 1))
    knots = np.unique(np.quantile(times, np.linspace(0, 1, pieces + 1)))
    return np.array([np.interp(times, knots, peak) for peak in np.eye(len(knots))]).T[:, 1:]
