import numpy as np
import polars as pl
import pytest

from tests.r import ask_r
from timescore_core.counts.design import additive_design, with_column, with_curve
from timescore_core.counts.dispersions import gene_dispersions
from timescore_core.counts.shrinkage import shrunken_changes
from timescore_core.counts.size_factors import size_factors
from timescore_core.counts.wald import wald_test
from timescore_core.simulate import simulate_course


def paired_counts(genes):
    random = np.random.default_rng(0)
    samples = pl.DataFrame(
        {"line": [*"abc"] * 6, "treated": [0.0, 1.0] * 9, "time": random.uniform(0, 9, 18)}
    )
    changes = random.normal(0, 1, genes) * (random.random(genes) < 0.3)
    means = np.exp(random.uniform(2, 7, (genes, 1)) + np.outer(changes, samples["treated"]))
    sizes = 1 / ((0.05 + 2 / means.mean(axis=1, keepdims=True)) * random.lognormal(0, 0.6, (genes, 1)))
    return random.negative_binomial(sizes, sizes / (sizes + means)).astype(float), samples


def test_a_paired_test_with_a_curve_is_deseq2s(tmp_path):
    counts, samples = paired_counts(400)
    script = (
        "suppressMessages(library(DESeq2)); "
        "x <- model.matrix(~ line + splines::bs(time, degree = 1, knots = c(3, 6)) + treated, samples); "
        "d <- DESeq(DESeqDataSetFromMatrix(as.matrix(counts), samples, ~1), full = x, quiet = TRUE); "
        "answer <- as.data.frame(results(d, alpha = 0.05))"
    )
    expected = ask_r(script, tmp_path, counts=pl.DataFrame(counts.astype(int)), samples=samples)
    lines = additive_design({"line": samples["line"].to_numpy()}, 18)
    timed = with_curve(lines, samples["time"].to_numpy(), np.array([0.0, 3, 6, 9]))
    found = wald_test(counts, with_column(timed, samples["treated"].to_numpy()), 0.05)
    np.testing.assert_allclose(found["log2_fold_change"], expected["log2FoldChange"], atol=0.005)
    np.testing.assert_allclose(found["statistic"], expected["stat"], rtol=0.02, atol=0.01)
    assert ((found["padj"] < 0.05) != (expected["padj"] < 0.05)).sum() <= 1


@pytest.mark.filterwarnings("ignore")
def test_shrunken_changes_are_those_of_pydeseq2s_whole_pipeline():
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    counts, samples = paired_counts(100)
    metadata = samples.to_pandas().rename(index=str)
    fitted = DeseqDataSet(
        counts=counts.T.astype(int), metadata=metadata, design="~ line + treated", quiet=True, n_cpus=1
    )
    fitted.deseq2()
    theirs = DeseqStats(fitted, contrast=np.eye(4)[-1], quiet=True, n_cpus=1)
    theirs.summary()
    theirs.lfc_shrink("treated")
    lines = additive_design({"line": samples["line"].to_numpy()}, 18)
    design = with_column(lines, samples["treated"].to_numpy())
    tests = wald_test(counts, design, 0.05)
    shrunken = shrunken_changes(counts, design, tests, np.arange(100))
    np.testing.assert_allclose(shrunken, theirs.results_df["log2FoldChange"], atol=0.03)
    assert np.abs(tests["log2_fold_change"].to_numpy() - shrunken).max() > 0.1


@pytest.mark.parametrize("seed", range(4))
def test_dispersions_near_zero_do_not_follow_rounding(seed):
    course = simulate_course(lines=3, times=(0, 4, 8, 12), seed=seed)
    counts = course.values[course.values.any(axis=1)]
    design = additive_design({name: course.column(name).to_numpy() for name in ("cell_line", "day")}, 12)
    factors = size_factors(counts).factors
    first, second = (gene_dispersions(counts, factors * nudge, design)[0] for nudge in (1, 1 + 1e-15))
    np.testing.assert_allclose(first, second, rtol=0.01)
