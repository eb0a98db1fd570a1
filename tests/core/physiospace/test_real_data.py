"""Agreement with R, and answers that are known from the biology."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.physiospace_accuracy import false_positive_shares, yabe
from benchmarks.physiospace_mixing import (
    compendium,
    forward_scores,
    map_mixture,
    matching_score,
    named,
    prepared,
    study,
    tissue_mixtures,
)
from tests import real
from timescore_core.errors import TimescoreError
from timescore_core.library import map_fold_changes
from timescore_core.physiospace.mapping import map_gene_lists, map_study
from timescore_core.physiospace.options import MapOptions


def assert_scores_are_rs(table, rows):
    expected = real.table("expected", "physiospace", "cardiac_scores.tsv")
    both = table.join(
        expected.unpivot(index="signature", variable_name="contrast"), on=["contrast", "signature"]
    )
    assert both.height == rows
    assert both["score"].to_numpy() == pytest.approx(both["value"].to_numpy(), rel=1e-5, abs=1e-5)


@pytest.fixture(scope="module")
def cardiac():
    return prepared(study("cardiac_GSE122380"), "roadmap")


def test_signatures_are_rs():
    expected = real.table("expected", "physiospace", "roadmap_signatures.tsv.gz").sort("gene_id")
    roadmap = compendium("roadmap")
    assert roadmap.genes == tuple(expected["gene_id"])
    theirs = expected.select(roadmap.signatures).to_numpy()
    assert (np.abs(roadmap.values - theirs) <= 1e-5 * np.maximum(np.abs(theirs), 1)).all()


@pytest.mark.parametrize(("transform", "suffix"), [("none", ""), ("standardized", "_spherical")])
def test_scores_from_counts_are_rs(cardiac, transform, suffix):
    table = map_study(cardiac, compendium("roadmap"), MapOptions(transform=transform, permutations=0)).table
    assert_scores_are_rs(table.with_columns(contrast="day" + pl.col("contrast") + suffix), 14 * 40)


def test_scores_from_fold_changes_are_rs():
    changes = real.table("expected", "physiospace", "cardiac_fold_changes.tsv.gz")
    assert_scores_are_rs(map_fold_changes(changes, compendium("roadmap")).table, 28 * 40)


@pytest.mark.parametrize("options", [None, MapOptions(transform="switched")])
def test_cardiomyocytes_pass_through_mesoderm_to_heart(cardiac, options):
    scores = map_study(cardiac, compendium("roadmap"), options)
    top = dict(scores.top().select("contrast", "signature").rows())
    assert (top["3"], top["8"], top["15"]) == ("ESC_derived_mesoderm", "heart", "heart")
    last = scores.table.filter(contrast="15")
    assert last["signature"][-1] in ("ESC", "ESC_derived_mesendoderm")
    assert last["pvalue"][0] <= 0.01
    assert {"MYH6", "TNNT2"} <= set(scores.drivers.filter(contrast="15", signature="heart")["symbol"])


def test_switched_is_refused_on_a_compendium_of_arrays(cardiac):
    with pytest.raises(TimescoreError, match="shows which genes are off"):
        map_study(cardiac, compendium("GSE2361"), MapOptions(transform="switched"))


@pytest.mark.parametrize(("atlas", "heart"), [("hpa", "heart_muscle"), ("GSE2361", "heart")])
def test_other_compendia_name_heart_too(atlas, heart):
    top = map_study(study("cardiac_GSE122380"), compendium(atlas), MapOptions(permutations=0)).top()
    assert top.filter(pl.col("time").is_in([8.0, 15.0]))["signature"].to_list() == [heart, heart]


@pytest.mark.parametrize(("atlas", "tissue"), [("roadmap", "ESC_derived_trophoblast"), ("hpa", "placenta")])
def test_trophoblast_is_named(atlas, tissue):
    table = map_study(yabe(), compendium(atlas), MapOptions(by="cells", baseline="ESC")).table
    assert table["signature"][0] == tissue


@pytest.mark.parametrize(("name", "tumour"), [("breast_tumours", "tumour"), ("bladder_tumours", "cancer")])
def test_tumours_gain_likeness_to_a_leukaemia_line(name, tumour):
    options = MapOptions(by="group", baseline="normal", permutations=1000)
    table = map_study(study(name), compendium("roadmap"), options).table
    row = table.row(by_predicate=(pl.col("contrast") == tumour) & (pl.col("signature") == "K562"), named=True)
    assert row["score"] > 20
    assert row["significant"]


def test_three_percent_of_a_tissue_is_mostly_named():
    mixtures = tissue_mixtures(named(study("esc_lineages_chu"), "H1_"), "bodymap", "gtex")
    hits = [map_mixture(mixed, "gtex")["signature"][0] in right for _, right, mixed in mixtures]
    assert len(hits) == 15
    assert sum(hits) >= 8


def test_switched_finds_tissue_among_fibroblasts():
    mixtures = tissue_mixtures(study("esc_lineages_chu").only(["cell_type=HFF"]), "hpa", "bodymap")
    tops = [(map_mixture(mixed, "bodymap", transform="switched"), right) for _, right, mixed in mixtures]
    assert sum(table["signature"][0] in right for table, right in tops) >= 12


def test_pvalues_are_calibrated_on_random_splits():
    shares = false_positive_shares(study("breast_tumours").only(["group=normal"]), 200, permutations=255)
    assert 0.035 <= shares.mean() <= 0.065


def test_the_papers_yardsticks():
    _, _, mixed = next(tissue_mixtures(named(study("esc_lineages_chu"), "H1_"), "bodymap", "gtex"))
    signature = compendium("gtex").table().filter(pl.col("gene_id").is_in(mixed.genes))["liver"].to_numpy()
    in_set = stats.rankdata(-signature) <= round(0.05 * len(signature))
    change = mixed.values[:, 0] - mixed.values[:, 1:].mean(axis=1)
    expected = -np.log10(stats.mannwhitneyu(change[in_set], change[~in_set]).pvalue)
    assert abs(forward_scores(mixed, "gtex").filter(signature="liver")["score"].item()) == pytest.approx(
        expected
    )

    table = pl.DataFrame({"signature": ["a", "b", "c"], "score": [8.0, 2.0, -4.0]})
    assert [matching_score(table, [name]) for name in "abc"] == [1, 0.25, 0]
    assert [matching_score(table, [name], sign=-1) for name in "abc"] == [0, 0, 1]


def test_of_signatures_that_separate_short_lists_perfectly_the_widest_gap_leads():
    up, down = ["MYH6", "MYH7", "TNNT2", "NPPA", "PLN"], ["POU5F1", "NANOG", "LIN28A", "DPPA4", "DNMT3B"]
    scores = map_gene_lists(up, down, compendium("roadmap"))
    assert scores.table["effect"][:2].to_list() == [1, 1]
    assert scores.top()["signature"].item() == scores.drivers["signature"][0] == "heart"
    assert scores.table["signature"][-1] in ("ESC", "ESC_derived_mesendoderm")
