"""DESeq2's likelihood-ratio test (Love, Huber and Anders 2014, Genome Biology 15: 550)."""

import numpy as np
import polars as pl
from scipy.special import chdtrc

from timescore_core.arrays import Floats, Mask
from timescore_core.counts.design import Design
from timescore_core.counts.dispersions import Dispersions, base_means, estimate_dispersions
from timescore_core.counts.filtering import adjust_after_filtering
from timescore_core.counts.glm import GlmFit, fit_glm
from timescore_core.counts.outliers import REPLICATES_TO_REPLACE, outlying_counts, replace_counts, replicated
from timescore_core.counts.size_factors import size_factors


def likelihood_ratio_test(counts: Floats, full: Design, reduced: Design, alpha: float) -> pl.DataFrame:
    """One row a gene: does the full design fit its whole-number counts better than the reduced one?

    A gene has no p-value when it has no reads, or an outlying count with too few replicates to replace it.
    `alpha` is the level that `padj` will be compared with, which guides the filter.
    """
    read = np.asarray(counts.any(axis=1))
    counts = np.ascontiguousarray(counts if read.all() else counts[read])
    factors = size_factors(counts).factors
    dispersions = estimate_dispersions(counts, factors, full)
    columns, fit = _test(counts, factors, full, reduced, dispersions)

    outlying = outlying_counts(counts, factors, full, fit.coefficients, dispersions.final)
    replaceable = replicated(full, REPLICATES_TO_REPLACE)
    genes = np.flatnonzero(outlying[:, replaceable].any(axis=1))
    mended = replace_counts(counts[genes], factors, outlying[genes] & replaceable)
    columns["statistic"][genes] = np.nan  # stays so where the outlier was the only read
    genes, mended = genes[mended.any(axis=1)], mended[mended.any(axis=1)]
    if len(genes):
        again = estimate_dispersions(mended, factors, full, dispersions.prior)
        for name, values in _test(mended, factors, full, reduced, again)[0].items():
            columns[name][genes] = values

    pvalues = chdtrc(full.parameters - reduced.parameters, np.maximum(columns["statistic"], 0))
    columns["pvalue"] = np.where(_decided_by_outlier(counts, outlying & ~replaceable, full), np.nan, pvalues)
    table = {name: np.full(len(read), 0.0 if name == "base_mean" else np.nan) for name in columns}
    for name, values in columns.items():
        table[name][read] = values
    padj = adjust_after_filtering(table["pvalue"], table["base_mean"], alpha)
    return pl.DataFrame({**table, "padj": padj}).fill_nan(None).cast({"converged": pl.Boolean})


def likelihood_ratio(
    counts: Floats, factors: Floats, reduced: Design, dispersions: Floats, full_fit: GlmFit
) -> tuple[Floats, Mask]:
    """Twice the log likelihood that the full fit gains, and whether both fits converged."""
    if reduced.parameters > 1:
        fit = fit_glm(counts, factors, reduced, dispersions)
        return 2 * (full_fit.log_likelihood - fit.log_likelihood), full_fit.converged & fit.converged
    # For `~ 1` DESeq2 takes the mean of the scaled counts, which is near the maximum but not at it.
    means = base_means(counts, factors)
    spread = np.log1p(np.outer(dispersions * means, factors))
    log_likelihood = counts.sum(axis=1) * np.log(means) + counts @ np.log(factors)
    log_likelihood -= np.einsum("gs,gs->g", counts, spread) + spread.sum(axis=1) / dispersions
    return 2 * (full_fit.log_likelihood - log_likelihood), full_fit.converged


def _test(
    counts: Floats, factors: Floats, full: Design, reduced: Design, dispersions: Dispersions
) -> tuple[dict[str, Floats], GlmFit]:
    fit = fit_glm(counts, factors, full, dispersions.final, dispersions.coefficients)
    statistic, converged = likelihood_ratio(counts, factors, reduced, dispersions.final, fit)
    columns = {
        "base_mean": dispersions.base_means,
        "dispersion_gene": dispersions.gene_wise,
        "dispersion_trend": dispersions.prior.trend(dispersions.base_means),
        "dispersion": dispersions.final,
        "converged": converged.astype(np.float64),
        "statistic": statistic,
    }
    return columns, fit


def _decided_by_outlier(counts: Floats, outlying: Mask, design: Design) -> Mask:
    """Genes with an outlying count; in a two-group design, unless three other counts are larger still."""
    flagged = np.asarray(outlying.any(axis=1))
    if design.levels == 2 and design.width == 0:
        largest = np.where(outlying, counts, 0).max(axis=1, keepdims=True)
        flagged &= (counts > largest).sum(axis=1) < 3
    return flagged
