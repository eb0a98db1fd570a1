import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from tests.r import ask_r
from tests.real import study, table
from timescore_core.counts.design import additive_design
from timescore_core.counts.dispersions import blind_trend, estimate_dispersions
from timescore_core.counts.order_statistics import quantile
from timescore_core.counts.size_factors import size_factors
from timescore_core.counts.tmm import tmm_factors
from timescore_core.counts.trend import LocalTrend, ParametricTrend
from timescore_core.counts.vst import stabilise
from timescore_core.simulate import simulate_course


def test_tmm_and_size_factors_are_rs():
    cardiac = study("cardiac_GSE122380")
    expected = table("expected", "GSE122380", "sample_factors.tsv")
    assert expected["sample_id"].to_list() == cardiac.sample_ids
    np.testing.assert_allclose(tmm_factors(cardiac.values), expected["tmm_factor"], atol=1e-6)
    expressed = np.isin(cardiac.genes, table("expected", "lrt", "cardiac_line_day.tsv.gz")["gene_id"])
    np.testing.assert_allclose(
        size_factors(cardiac.values[expressed]).factors, expected["size_factor"], atol=1e-6
    )


def test_tmm_is_edgers_on_sparse_tied_counts(tmp_path):
    counts = np.random.default_rng(0).negative_binomial(0.4, 0.1, (600, 7)).astype(float)
    script = "answer <- data.frame(f = edgeR::calcNormFactors(as.matrix(counts)))"
    np.testing.assert_allclose(tmm_factors(counts), ask_r(script, tmp_path, counts=pl.DataFrame(counts))["f"])


@given(st.integers(0, 1000))
def test_factors_follow_their_samples_in_any_order(seed):
    random = np.random.default_rng(seed)
    counts = random.negative_binomial(2, 0.02, (200, 5)).astype(float)
    genes, samples = random.permutation(200), random.permutation(5)
    for factors in (tmm_factors, lambda values: size_factors(values).factors):
        np.testing.assert_allclose(factors(counts[genes][:, samples]), factors(counts)[samples])


def test_size_factors_use_positive_counts_when_every_gene_has_a_zero():
    depths = np.array([0.5, 1, 2, 1] * 5)
    counts = np.outer(np.arange(100, 300), depths)
    counts[np.arange(200), np.arange(200) % 20] = 0
    np.testing.assert_allclose(size_factors(counts).factors, depths, rtol=0.01)


def test_the_vst_is_deseq2s():
    cardiac, expected = study("cardiac_GSE122380"), table("expected", "GSE122380", "vst.tsv.gz")
    factors = size_factors(cardiac.values).factors
    trend = blind_trend(cardiac.values, factors)
    assert (trend.asymptote, trend.extra_poisson) == pytest.approx((0.2272612, 30.3003341), rel=1e-3)
    found = stabilise(cardiac.values / factors, trend)
    np.testing.assert_allclose(found, expected.select(cardiac.sample_ids).to_numpy(), atol=1e-3)


def test_the_local_vst_is_the_integral_of_one_over_the_sd():
    trend = LocalTrend((0.0, 4.0, 9.0), (0.5, -2.0, -3.0))
    counts = np.array([3.0, 40, 900, 50_000])
    integrals = [quad(lambda q: (q + trend(q) * q**2) ** -0.5, 1, end, limit=200)[0] for end in counts]
    rise = stabilise(counts, trend) - stabilise(np.ones(1), trend)
    np.testing.assert_allclose(rise, np.array(integrals) * np.exp(-1.5) / np.log(2), rtol=1e-3)
    assert stabilise(np.array([2.0**20]), trend) == pytest.approx(20, abs=0.01)


@pytest.mark.filterwarnings("ignore")
def test_pydeseq2_agrees_on_size_factors_dispersions_and_the_vst():
    from pydeseq2.dds import DeseqDataSet

    course = simulate_course(genes=300, lines=4)
    counts, days = course.values[course.values.any(axis=1)], course.column("day").to_numpy()
    frame = pd.DataFrame(counts.T.astype(int)).rename(index=str, columns=str)
    metadata = pd.DataFrame({"day": days}, index=frame.index)
    theirs = DeseqDataSet(counts=frame, metadata=metadata, design="~day", quiet=True, n_cpus=1)
    theirs.fit_size_factors()
    theirs.fit_genewise_dispersions()
    factors = size_factors(counts).factors
    np.testing.assert_allclose(factors, theirs.obs["size_factors"], rtol=1e-9)
    ours = estimate_dispersions(counts, factors, additive_design({"day": days}, len(days))).gene_wise
    # At high counts we keep the first estimate unless the gain is large, as DESeq2 does but not PyDESeq2.
    moderate = (counts.mean(axis=1) > 10) & (counts.mean(axis=1) < 100)
    assert np.quantile(np.abs(np.log(ours / theirs.var["genewise_dispersions"]))[moderate], 0.8) < 0.02
    theirs.uns["vst_trend_coeffs"], theirs.vst_fit_type = pd.Series({"a0": 0.05, "a1": 3.0}), "parametric"
    found = stabilise(counts / factors, ParametricTrend(0.05, 3.0))
    np.testing.assert_allclose(found.T, theirs.vst_transform(), atol=1e-9)


@given(st.lists(st.sampled_from([0.0, 1, 1e9]) | st.floats(-1e3, 1e3), min_size=1), st.floats(0, 1))
def test_quantiles_are_numpys(values, share):
    assert quantile(np.array(values), share) == pytest.approx(np.quantile(values, share), abs=1e-5)
