from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from timescore_core.errors import TimescoreError
from timescore_core.library import map_fold_changes
from timescore_core.physiospace.mapping import map_gene_lists


@pytest.fixture
def changes(tissues):
    noise = np.random.default_rng(0).normal(0, 3, len(tissues.genes))
    return tissues.table().select("gene_id", change=pl.col("liver") + noise)


def test_gene_lists_score_as_the_fold_changes_that_they_came_from(changes, tissues):
    ordered, size = changes.sort("change")["gene_id"].to_list(), round(0.05 * changes.height)
    listed = map_gene_lists([*ordered[-size:], "unknown"], ordered[:size], tissues)
    expected = map_fold_changes(changes, tissues)
    assert_frame_equal(
        listed.table["signature", "score", "effect"], expected.table["signature", "score", "effect"]
    )
    assert listed.table["signature"][0] == listed.drivers["signature"][0] == "liver"
    assert listed.table["rescaled_score"].count() == listed.drivers["fold_change"].count() == 0


def test_lists_may_differ_in_length(tissues):
    table = map_gene_lists(tissues.genes[:30], tissues.genes[30:500], tissues).table.sort("signature")
    expected = stats.mannwhitneyu(tissues.values[:30], tissues.values[30:500]).pvalue
    np.testing.assert_allclose(table["score"].abs(), -np.log10(expected), atol=1e-9)


def test_missing_and_infinite_changes_are_left_out(changes, tissues):
    holes = pl.Series([None, np.nan, np.inf, -np.inf] * 100)
    holed = changes.with_columns(change=pl.concat([holes, changes["change"][400:]]))
    assert_frame_equal(map_fold_changes(holed, tissues).table, map_fold_changes(changes[400:], tissues).table)


def test_of_a_results_table_only_the_fold_change_is_mapped(changes, tissues):
    results = changes.select(
        "gene_id", baseMean=pl.col("change").abs(), log2FoldChange="change", name="gene_id"
    )
    assert set(map_fold_changes(results, tissues).table["contrast"]) == {"log2FoldChange"}


def test_unchanged_genes_never_fill_a_set(changes, tissues):
    ordered = changes.sort("change")["gene_id"].to_list()
    up, down = ordered[-20:], ordered[:10]
    sparse = changes.with_columns(pl.when(pl.col("gene_id").is_in(up + down)).then("change").otherwise(0))
    found, expected = map_fold_changes(sparse, tissues), map_gene_lists(up, down, tissues)
    np.testing.assert_allclose(found.table["score"], expected.table["score"])


def test_a_signature_with_too_few_shared_genes_is_not_scored(changes, tissues):
    values = tissues.values.copy()
    values[150:, 0] = np.nan
    scores = map_fold_changes(changes, replace(tissues, values=values))
    assert set(scores.table["signature"]) == set(tissues.signatures[1:])
    assert any(tissues.signatures[0] in note for note in scores.notes)


def test_bad_input_is_refused_with_its_cause(changes, tissues):
    tables = [
        (changes.drop("gene_id"), "gene_id"),
        (changes.drop("change"), "no column of"),
        (changes[:199], "200"),
    ]
    for table, message in tables:
        with pytest.raises(TimescoreError, match=message):
            map_fold_changes(table, tissues)
    genes = tissues.genes
    for up, down, message in [
        (genes[:3], genes[10:30], "up list .* has 3"),
        (genes[:11], genes[10:30], "both"),
    ]:
        with pytest.raises(TimescoreError, match=message):
            map_gene_lists(up, down, tissues)


def test_pandas_tables_and_any_column_name_will_do(changes, tissues):
    expected = map_fold_changes(changes, tissues).table.drop("contrast")
    indexed = changes.to_pandas().set_index("gene_id").rename_axis(index=None)
    for table in (indexed, changes.rename({"change": "^a.*$"}), changes.rename({"gene_id": "symbol"})):
        assert_frame_equal(map_fold_changes(table, tissues).table.drop("contrast"), expected)


def test_the_statistics_of_joined_results_tables_are_not_mapped(changes, tissues):
    joined = changes.select("gene_id", late_log2FC="change", late_stat=-pl.col("change"), late_padj=0.5)
    assert map_fold_changes(joined, tissues).top()["contrast", "signature"].rows() == [
        ("late_log2FC", "liver")
    ]


def test_a_repeated_gene_is_averaged_but_stacked_contrasts_are_not(changes, tissues):
    noise = pl.Series(np.random.default_rng(1).normal(size=changes.height))
    halves = [changes.with_columns(pl.col("change") + side * noise, cluster=side) for side in (1, -1)]
    found = map_fold_changes(pl.concat(halves).drop("cluster"), tissues)
    assert_frame_equal(found.table, map_fold_changes(changes, tissues).table)
    with pytest.raises(TimescoreError, match="each gene and 'cluster'"):
        map_fold_changes(pl.concat(halves), tissues)


def test_changes_of_one_sign_have_no_down_set(changes, tissues):
    for table in (changes.filter(pl.col("change") > 0), changes.with_columns(2 ** pl.col("change"))):
        with pytest.raises(TimescoreError, match="one sign only"):
            map_fold_changes(table, tissues)


def test_the_row_numbers_of_a_sorted_pandas_table_are_neither_genes_nor_changes(changes, tissues):
    ordered = changes.to_pandas().sort_values("change")
    for table in (ordered, ordered.rename(columns={"gene_id": "Gene"})):
        assert_frame_equal(map_fold_changes(table, tissues).table, map_fold_changes(changes, tissues).table)
