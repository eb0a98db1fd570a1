import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from tests.published import CASES, designs, real_case
from tests.r import ask_r
from timescore_core.counts import elementary
from timescore_core.counts.design import additive_design
from timescore_core.counts.dispersions import gene_dispersions
from timescore_core.counts.fdr import benjamini_hochberg
from timescore_core.counts.glm import fit_glm
from timescore_core.counts.lrt import likelihood_ratio, likelihood_ratio_test
from timescore_core.counts.size_factors import size_factors
from timescore_core.errors import TimescoreError
from timescore_core.simulate import simulate_course


@pytest.mark.parametrize("case", CASES)
def test_statistics_and_significant_genes_are_deseq2s(case):
    *_, expected, found = real_case(case)
    ours, theirs = ((each["padj"] < 1e-7).fill_null(False) for each in (found, expected))
    assert (ours & theirs).sum() / (ours | theirs).sum() >= 0.998
    error = (found["statistic"] / expected["statistic"] - 1).abs()
    assert error.quantile(0.99) < (0.03 if case == "kidney_day" else 0.005)
    if case == "cardiac_line_day":
        assert theirs.sum() == 10_863
        assert (ours != theirs).sum() <= 5


def test_kidney_statistics_are_deseq2s_given_its_dispersions():
    counts, full, reduced, expected, _ = real_case("kidney_day")
    factors, dispersions = size_factors(counts).factors, expected["dispersion"].to_numpy().copy()
    fit = fit_glm(counts, factors, full, dispersions)
    statistic, _ = likelihood_ratio(counts, factors, reduced, dispersions, fit)
    assert np.quantile(np.abs(statistic / expected["statistic"].to_numpy() - 1), 0.99) < 0.005


@pytest.mark.parametrize("gene", ["ENSG00000197616", "ENSG00000118271"], ids=["MYH6", "TTR"])
def test_genes_that_rise_from_nothing_have_deseq2s_dispersion(gene):
    *_, expected, found = real_case("cardiac_line_day")
    row = expected["gene_id"].index_of(gene)
    assert found["dispersion"][row] == pytest.approx(expected["dispersion"][row], rel=0.005)


def test_outliers_zero_genes_and_a_quantity_are_handled_as_in_deseq2(tmp_path):
    course = simulate_course(genes=300, lines=7, times=(0, 6, 12))
    random = np.random.default_rng(0)
    sizes = 1 / (0.02 + 3 / (course.values + 9))
    counts = random.negative_binomial(sizes, sizes / (sizes + course.values)).astype(float)
    counts[:5, 0] *= 200
    counts[5] = 0
    samples = pl.DataFrame({"day": "d" + course.column("day"), "rin": random.normal(8, 1, 21)})
    script = (
        "suppressMessages(library(DESeq2)); one <- function(rows, full, reduced) { "
        "d <- DESeqDataSetFromMatrix(as.matrix(counts)[, rows], samples[rows, ], full); "
        "results(DESeq(d, test = 'LRT', reduced = reduced, quiet = TRUE), alpha = 1e-7) }; "
        "a <- one(1:21, ~day, ~1); b <- one(1:12, ~day, ~1); c <- one(1:21, ~rin + day, ~rin); "
        "answer <- data.frame(replaced = a$stat, flagged = b$pvalue, adjusted = c$stat)"
    )
    expected = ask_r(script, tmp_path, counts=pl.DataFrame(counts.astype(int)), samples=samples)

    def test(n, **terms):
        full = additive_design(terms | {"day": samples["day"].to_numpy()[:n]}, n)
        return likelihood_ratio_test(counts[:, :n], full, additive_design(terms, n), 1e-7)

    np.testing.assert_allclose(test(21)["statistic"], expected["replaced"], rtol=0.03, atol=0.02)
    assert expected["flagged"].null_count() > 3
    assert test(12)["pvalue"].is_null().to_list() == expected["flagged"].is_null().to_list()
    adjusted = test(21, rin=samples["rin"].to_numpy())["statistic"]
    np.testing.assert_allclose(adjusted[6:], expected["adjusted"][6:], rtol=0.03, atol=0.02)


@given(st.integers(0, 10_000))
def test_the_kernels_reach_scipys_maxima(seed):
    random = np.random.default_rng(seed)
    terms = {"line": np.arange(24) % 4, "day": np.arange(24) // 8, "rin": random.normal(size=24)}
    design, factors = additive_design(terms, 24), random.uniform(0.5, 2, 24)
    matrix = design.matrix()
    counts = random.negative_binomial(4, 4 / (4 + factors * np.exp(5 + terms["day"] / 2)))[None].astype(float)

    def log_likelihood(coefficients, dispersion):
        means = factors * np.exp(matrix @ coefficients)
        return stats.nbinom.logpmf(counts[0], 1 / dispersion, 1 / (1 + dispersion * means)).sum()

    ours = fit_glm(counts, factors, design, np.array([0.25])).coefficients[0]
    best = optimize.minimize(lambda coefficients: -log_likelihood(coefficients, 0.25), ours + 0.2)
    assert log_likelihood(ours, 0.25) >= -best.fun - 1e-5

    (dispersion,), (coefficients,), _ = gene_dispersions(counts, factors, design)

    def cox_reid(log_dispersion):
        weights = 1 / (np.exp(-matrix @ coefficients) / factors + np.exp(log_dispersion))
        penalty = np.linalg.slogdet(matrix.T * weights @ matrix)[1] / 2
        return log_likelihood(coefficients, np.exp(log_dispersion)) - penalty

    best = optimize.minimize_scalar(lambda x: -cox_reid(x), bounds=(-8, 2), method="bounded")
    assert cox_reid(np.log(dispersion)) >= -best.fun - 0.05


@given(st.floats(5, 250))
def test_the_inlined_functions_are_the_c_librarys(x):
    assert elementary.exp(x - 100) == pytest.approx(np.exp(x - 100), rel=1e-12, abs=0)
    assert elementary.log(x**3 / 1e4) == pytest.approx(np.log(x**3 / 1e4), abs=1e-12)
    assert elementary.stirling_log_gamma(x) == pytest.approx(special.gammaln(x), abs=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_bh_is_scipys_and_skips_missing_values(pvalues):
    adjusted = benjamini_hochberg(np.array([np.nan, *pvalues]))
    np.testing.assert_allclose(adjusted, [np.nan, *stats.false_discovery_control(pvalues)])


def test_the_thread_count_changes_nothing(monkeypatch):
    course = simulate_course()
    results = []
    for threads in "12":
        monkeypatch.setenv("TIMESCORE_THREADS", threads)
        results.append(likelihood_ratio_test(course.values, *designs(course, ["cell_line"], "day"), 0.1))
    assert results[0].equals(results[1])


def test_confounded_columns_are_named():
    lines = np.arange(12) // 3
    with pytest.raises(TimescoreError, match="'line' and 'batch' are confounded"):
        additive_design({"line": lines, "day": np.arange(12) % 3, "batch": lines // 2}, 12)
