from dataclasses import replace
from itertools import combinations, product
from typing import get_args

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from timescore_core.physiospace.mapping import map_study
from timescore_core.physiospace.options import MapOptions, Transform
from timescore_core.physiospace.permutation.labellings import draw_labellings
from timescore_core.physiospace.permutation.transformation import transformed
from timescore_core.studies.study import Study


def by_svd(values, threshold):
    left, singular, right = np.linalg.svd(stats.zscore(values, axis=1, ddof=1), full_matrices=False)
    return left * np.minimum(singular, threshold) @ right


def rows(labellings):
    return sorted("".join(map(str, row)) for row in 1 * labellings.in_group)


@given(st.integers(0, 1000), st.integers(3, 30), st.sampled_from([0.1, 1, 15, 1e6]))
def test_transformations_are_the_papers_svd(seed, samples, threshold):
    random = np.random.default_rng(seed)
    values = random.normal(5, 1, (200, samples)) * random.uniform(0.1, 3, (200, 1))
    expected, sd = by_svd(values, threshold), values.std(axis=1, ddof=1, keepdims=True)
    np.testing.assert_allclose(transformed(values, "standardized", threshold).values.T, expected, atol=1e-9)
    np.testing.assert_allclose(transformed(values, "spherical", threshold).values.T, expected * sd, atol=1e-9)
    switched = expected * sd / (1 + values.min(axis=1, keepdims=True) - values.min())
    np.testing.assert_allclose(transformed(values, "switched", threshold).values.T, switched, atol=1e-9)


def test_a_constant_gene_is_not_standardised_into_a_change():
    values = np.vstack([np.full(7, 0.1), np.random.default_rng(0).normal(size=(50, 7))])
    assert not transformed(values, "standardized", 1).values[:, 0].any()


def test_pairs_swap_within_themselves():
    drawn = draw_labellings(np.array([1, 0, 1, 0], bool), np.array([7, 7, 3, 3]), 1000, 0)
    assert drawn.exhaustive
    assert rows(drawn) == ["0101", "0110", "1001", "1010"]


def test_lines_on_one_side_swap_as_wholes():
    drawn = draw_labellings(np.array([1, 1, 0, 0, 0, 1, 0], bool), np.array([0, 0, 1, 1, 1, 2, 2]), 1000, 0)
    assert rows(drawn) == ["0011101", "0011110", "1100001", "1100010"]


def test_random_labellings_are_seeded_and_keep_the_pairs():
    observed, pairs = np.arange(40) % 2 == 0, np.arange(40) // 2
    first, again, other = (draw_labellings(observed, pairs, 500, seed).in_group for seed in (1, 1, 2))
    assert first.shape == (501, 40)
    assert np.array_equal(first[0], observed)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert (first[:, ::2] != first[:, 1::2]).all()
    assert np.abs(first.mean(axis=0) - 0.5).max() < 0.1


@pytest.mark.parametrize(("paired", "test"), [(False, "wilcoxon"), (True, "wilcoxon"), (True, "t")])
def test_pvalues_are_those_of_a_slow_enumeration(tissues, paired, test):
    random = np.random.default_rng(5)
    values = random.normal(size=(len(tissues.genes), 8))
    values[:, :4] += 0.02 * tissues.values[:, [3]]
    values[:300, 2:6] = np.nan
    sheet = pl.DataFrame({"sample_id": list("abcdefgh"), "kind": list("xxxxyyyy"), "pair": list("12341234")})
    study = Study(tissues.genes, values, sheet if paired else sheet.drop("pair"), "log")
    options = MapOptions(by="kind", baseline="y", permutations=1000, test=test)
    table = map_study(study, tissues, options).table.sort("signature")

    rotated = by_svd(values[300:], 1) * values[300:].std(axis=1, ddof=1, keepdims=True)
    size, signatures = round(0.05 * len(rotated)), tissues.values[300:]

    def pvalues(group):
        order = np.argsort(rotated[:, group].mean(axis=1) - np.delete(rotated, group, axis=1).mean(axis=1))
        up, down = signatures[order[-size:]], signatures[order[:size]]
        return (
            stats.ttest_ind(up, down, equal_var=False) if test == "t" else stats.mannwhitneyu(up, down)
        ).pvalue

    groups = product(*zip(range(4), range(4, 8), strict=True)) if paired else combinations(range(8), 4)
    null = np.array([pvalues(list(group)) for group in groups])
    expected = (null <= null[0] * (1 + 1e-9)).mean(axis=0)
    np.testing.assert_allclose(table["score"].abs(), -np.log10(null[0]), atol=1e-8)
    np.testing.assert_allclose(table["pvalue"], expected)
    np.testing.assert_allclose(table["padj"], stats.false_discovery_control(expected))
    assert table["significant"].to_list() == (table["padj"] <= 0.1).to_list()


def test_small_groups_are_tested_only_when_asked(course, tissues):
    nine = course.only(["day=0", "day=12"])
    eight = nine.take_samples(np.arange(1, 18))
    assert map_study(nine, tissues, MapOptions(transform="standardized")).table["pvalue"].min() == 2 / 2**9
    assert map_study(eight, tissues).table["pvalue"].count() == 0
    assert map_study(eight, tissues, MapOptions(permutations=99)).table["pvalue"].count() == 8
    assert map_study(nine, tissues, MapOptions(permutations=0)).table["pvalue"].count() == 0


def test_replicates_of_two_lines_are_no_evidence_about_their_conditions(course, tissues):
    study = course.only(["day=0", "day=12"])
    one_line_a_side = replace(study, samples=study.samples.with_columns(cell_line="day"))
    assert set(map_study(one_line_a_side, tissues).table["pvalue"]) == {1}
    compared = map_study(
        one_line_a_side, tissues, MapOptions(by="cell_line", baseline="0", transform="standardized")
    )
    assert compared.table["pvalue"].min() < 0.05


@pytest.mark.parametrize("name", ["clone", "Donor ID", "patient_id", "CellLine", "cell.line"])
def test_lines_are_found_under_their_usual_names_past_columns_that_say_nothing(course, tissues, name):
    study = course.only(["day=0", "day=12"])
    thirds = pl.col("day") + "_" + (pl.col("cell_line").str.slice(1).cast(int) % 3).cast(str)
    sheet = study.samples.select("sample_id", "day", thirds.alias(name), pair=None, line=pl.lit("H9"))
    table = map_study(replace(study, samples=sheet), tissues, MapOptions(transform="standardized")).table
    assert table["pvalue"].min() == 2 / 20  # three lines against three


def holed(seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(5, 1, (300, 12))
    values[random.random(values.shape) < 0.1] = np.nan
    return values, np.array([random.permutation(12) < 5 for _ in range(4)])


def test_an_untransformed_change_is_between_the_means_of_the_values_present():
    values, labellings = holed()
    expected = [
        np.nanmean(values[:, row], axis=1) - np.nanmean(values[:, ~row], axis=1) for row in labellings
    ]
    expression = transformed(values, "none", 1)
    np.testing.assert_allclose(expression.changes(labellings), expected, atol=1e-12)
    np.testing.assert_allclose(expression.in_single_precision().changes(labellings), expected, atol=1e-5)


def test_a_transformed_change_is_a_slope_over_the_values_present():
    values, labellings = holed()
    expression = transformed(values, "spherical", 1)
    weights = expression.sphering @ np.where(labellings[0], 1 / 5, -1 / 7)
    slopes = [stats.linregress(weights[~np.isnan(row)], row[~np.isnan(row)]).slope for row in values]
    np.testing.assert_allclose(expression.changes(labellings)[0] / (weights @ weights), slopes, atol=1e-9)


@pytest.mark.parametrize("transform", get_args(Transform))
def test_pvalues_stay_exact_with_missing_values(tissues, transform):
    """Of all the labellings, each taken as the observed one, a share p has a p-value of p or less."""
    random, tissues = np.random.default_rng(1), replace(tissues, profiles=None)  # which have no silent genes
    values = random.normal(size=(len(tissues.genes), 6))
    values[random.random(values.shape) < 0.25] = np.nan
    options, found = MapOptions(by="kind", baseline="false", permutations=20, transform=transform), []
    for group in combinations(range(6), 2):
        sheet = pl.DataFrame({"sample_id": list("abcdef"), "kind": np.isin(range(6), group)})
        table = map_study(Study(tissues.genes, values, sheet, "log"), tissues, options).table
        found.append(table.sort("signature")["score", "pvalue"].to_numpy())
    strengths, pvalues = np.abs(found).T
    np.testing.assert_allclose(pvalues, stats.rankdata(-strengths, "max", axis=1) / 15)
