import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.r import ask_r
from timescore_core.physiospace.statistics.gene_sets import extreme_genes, extreme_present_genes
from timescore_core.physiospace.statistics.rank_sum import RankedSignatures, rank_sums
from timescore_core.physiospace.statistics.student import signed_log10_p
from timescore_core.physiospace.statistics.welch import WelchTest

seeds = st.integers(0, 2**32 - 1)


def sides(values, sets):
    present = ~np.isnan(values)
    return values[present & (sets == 1)], values[present & (sets == -1)]


def drawn(seed, genes, contrasts, decimals):
    random = np.random.default_rng(seed)
    signatures = random.normal(size=(genes, 3)).round(decimals)
    signatures[random.random(signatures.shape) < 0.1] = np.nan
    return signatures, random.integers(-1, 2, (contrasts, genes)).astype(np.int8)


@given(seeds, st.integers(60, 1500), st.sampled_from([1, 64, 65, 130]), st.sampled_from([0, 2, 12]))
def test_rank_sum_is_scipys_with_ties_and_missing_values(seed, genes, contrasts, decimals):
    signatures, sets = drawn(seed, genes, contrasts, decimals)
    sums = rank_sums(sets, RankedSignatures.of(signatures))
    for contrast in {0, contrasts // 2, contrasts - 1}:
        for column in range(3):
            up, down = sides(signatures[:, column], sets[contrast])
            test = stats.mannwhitneyu(up, down, method="asymptotic")
            effect = 2 * test.statistic / (len(up) * len(down)) - 1
            assert sums.effect[contrast, column] == pytest.approx(effect)
            assert sums.score[contrast, column] == pytest.approx(
                -np.sign(effect) * np.log10(test.pvalue), abs=1e-9
            )


@pytest.mark.parametrize("size", [14, 168, 950, 30_000])
def test_perfect_separation_is_finite_and_overflows_no_counter(size):
    ranked = RankedSignatures.of(np.arange(2.0 * size)[:, None])
    sets = np.repeat(np.array([[-1, 1], [1, -1]], dtype=np.int8), size, axis=1)
    sums = rank_sums(sets, ranked)
    z = (size**2 / 2 - 0.5) / np.sqrt(size**2 * (2 * size + 1) / 12)
    score = -(np.log(2) + stats.norm.logsf(z)) / np.log(10)
    assert sums.effect.ravel().tolist() == [1, -1]
    assert sums.score.ravel() == pytest.approx([score, -score])


def test_a_signature_tied_throughout_scores_zero():
    sums = rank_sums(np.resize(np.int8([1, -1]), (1, 1000)), RankedSignatures.of(np.ones((1000, 1))))
    assert (sums.score.item(), sums.effect.item()) == (0, 0)


@given(seeds, st.integers(60, 1500))
def test_t_variant_is_welchs_test(seed, genes):
    signatures, sets = drawn(seed, genes, 2, 12)
    scores = WelchTest(signatures + 1000).score(sets)
    for contrast, column in np.ndindex(2, 3):
        test = stats.ttest_ind(*sides(signatures[:, column], sets[contrast]), equal_var=False)
        assert scores[contrast, column] == pytest.approx(
            -np.sign(test.statistic) * np.log10(test.pvalue), abs=1e-8
        )


def test_students_far_tail_is_rs(tmp_path):
    t, freedom = np.array([0.5, 30, 45, 80, 1e3, 1e9]), np.array([3, 5e3, 6e4, 1300, 400, 56])
    script = "answer <- data.frame(log_p = pt(-cases$t, cases$freedom, log.p = TRUE))"
    logs = ask_r(script, tmp_path, cases=pl.DataFrame({"t": t, "freedom": freedom}))["log_p"].to_numpy()
    assert signed_log10_p(-t, freedom) == pytest.approx((logs + np.log(2)) / np.log(10), rel=1e-9)


@given(
    seeds,
    st.integers(1, 3000),
    st.sampled_from([0.001, 0.05, 0.3, 0.5]),
    st.sampled_from([-1, 0, 1, 12]),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([0, 50]),
)
def test_gene_sets_are_the_ends_of_a_sort_without_ties_across_the_edge(
    seed, genes, fraction, decimals, kind, shift
):
    changes = (np.random.default_rng(seed).standard_t(2, size=(4, genes)).round(decimals) + shift).astype(
        kind
    )
    size = min(round(fraction * genes), genes // 2)
    ordered = np.sort(changes, axis=1)
    expected = 1 * (changes > ordered[:, [-size - 1]]) - (changes < ordered[:, [size]])
    assert np.array_equal(extreme_genes(changes, fraction), expected)


def test_missing_changes_do_not_count_towards_the_sets_size():
    changes = np.concatenate([np.arange(100.0), np.full(900, np.nan)])[None]
    sets = extreme_present_genes(changes, 0.05)[0]
    assert np.flatnonzero(sets).tolist() == [0, 1, 2, 3, 4, 95, 96, 97, 98, 99]


def test_rank_sums_need_no_particular_vector_instructions(tmp_path):
    twin = f"{__file__}::{test_rank_sum_is_scipys_with_ties_and_missing_values.__name__}"
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", twin]
    done = subprocess.run(command, env=generic, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
