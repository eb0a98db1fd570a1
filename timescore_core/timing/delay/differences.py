"""The genes that differ between two conditions once each sample's estimated time is accounted for."""

import warnings

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.counts.fdr import benjamini_hochberg
from timescore_core.threads import thread_count
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.reference.moderated import moderated_f_test

Tests = tuple[Floats, Floats, Floats]  # each gene's log2 fold change, p-value and adjusted p-value


def by_residuals(residuals: Floats, allowance: Floats, samples: pl.DataFrame, paired: bool) -> Tests | None:
    """A moderated t-test on one value a `unit` and condition: its mean residual from the reference.

    Only the part of a gene's change that exceeds its `allowance` is tested.
    """
    cells = samples.with_row_index().group_by("unit", "treated").agg("index").sort("unit", "treated")
    means = np.column_stack([residuals[:, members].mean(axis=1) for members in cells["index"].to_list()])
    treated = cells["treated"].to_numpy()
    reduced = _indicators(cells["unit"]) if paired else np.ones((cells.height, 1))
    if min(treated.sum(), (~treated).sum()) < 2:
        return None
    changes = means[:, treated].mean(axis=1) - means[:, ~treated].mean(axis=1)
    means[:, treated] -= np.clip(changes, -allowance, allowance)[:, None]
    pvalues = moderated_f_test(means, np.column_stack([reduced, treated]), reduced)[1]
    return changes, pvalues, benjamini_hochberg(pvalues)


def interpolation_allowance(reference: Reference, samples: pl.DataFrame) -> Floats:
    """How far each gene may seem to differ because its path between timepoints is not a straight line.

    That is how far it bends at the nearby timepoints. Conditions at the same stage share the error, so the
    allowance falls to nothing as they get closer than a third of a step.
    """
    times, means = reference.times, reference.means
    if len(times) > 2:
        along = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
        bends = np.abs(means[:, 1:-1] - means[:, :-2] * (1 - along) - means[:, 2:] * along)
        bends = np.pad(bends, ((0, 0), (1, 1)), mode="edge")
    else:
        bends = np.abs(means - means[:, ::-1]) / 2
    position = np.interp(samples["nearest_time"].to_numpy(), times, np.arange(len(times)))
    treated = samples["treated"].to_numpy()
    pace = reference.settings.intervals.pace
    apart = min(abs(position[treated].mean() - position[~treated].mean()) / pace, 1)
    steps = np.unique(np.minimum(position.astype(np.intp), len(times) - 2))
    nearby = np.maximum(bends[:, steps], bends[:, steps + 1]).mean(axis=1)
    return np.asarray(apart * nearby / np.sqrt(samples["observed_time"].n_unique()))


def by_counts(counts: Floats, samples: pl.DataFrame, timepoints: Floats) -> Tests | None:
    """PyDESeq2's Wald test of `~ line + time + condition`, where time bends at the reference's timepoints.

    None when the time all but gives the condition away, as it does for a lag seen on one day.
    """
    lines = _indicators(samples["line"])
    bends = _time_terms(samples["nearest_time"].to_numpy(), timepoints, samples.height - lines.shape[1] - 1)
    design = np.column_stack([np.ones(samples.height), lines[:, 1:], bends, samples["treated"].to_numpy()])
    others, treated = design[:, :-1], design[:, -1]
    unexplained = np.var(treated - others @ np.linalg.lstsq(others, treated)[0]) / np.var(treated)
    if unexplained < 0.5 or not np.linalg.matrix_rank(design) == design.shape[1] < samples.height:
        return None
    import pandas as pd
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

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
