"""The paper's method against R's results and the paper's table."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.fits import cardiac_fit
from tests.published import OPTIONS, r_vst, validated, without_line_means
from tests.real import study, table
from timescore_core.errors import TimescoreError
from timescore_core.timing.reference.building import fit_trajectory
from timescore_core.timing.reference.course import time_course
from timescore_core.timing.reference.selection import filter_genes
from timescore_core.timing.scoring.scores import score


def test_the_three_filters_keep_rs_genes():
    fit = cardiac_fit()
    assert fit.genes.select("expressed", "selected").sum().row(0) == (11_411, 8_626)
    assert abs(fit.genes["significant"].sum() - 10_863) <= 5
    assert fit.reference.components == 7
    directions = dict(fit.genes.drop_nulls("direction").select("symbol", "direction").rows())
    assert (directions["TNNT2"], directions["DNMT3B"]) == ("maturation", "progenitor")


def test_with_rs_vst_the_folds_and_predictions_are_rs():
    folds, validation = validated(r_vst())
    expected = table("expected", "GSE122380", "folds.tsv")
    assert [fold.reference.components for fold in folds] == expected["components"].to_list()
    np.testing.assert_allclose([len(fold.reference.temporal) for fold in folds], expected["selected"], atol=5)
    polyline = validation.held_out.filter(method="polyline")
    both = polyline.join(table("expected", "GSE122380", "held_out.tsv"), on="sample_id", suffix="_r")
    assert ((both["nearest_time"] - both["predicted_time_r"]).abs() <= 0.02).sum() >= 190
    assert (both["squared_distance"] / both["squared_distance_r"] - 1).abs().median() < 0.002


def test_without_each_lines_mean_the_table_is_the_papers():
    metrics = validated(without_line_means(r_vst()))[1].metrics["polyline"]
    assert metrics["r"] == pytest.approx(0.979, abs=0.002)
    assert metrics["mae"] == pytest.approx(0.55, abs=0.02)


def test_from_counts_alone_the_polyline_errs_as_in_r():
    assert cardiac_fit().metrics["polyline"]["mae"] <= 0.87


def test_a_supplied_scale_takes_its_own_kind_and_nothing_else():
    course = time_course(study("cardiac_GSE122380"), OPTIONS, r_vst())
    reference = fit_trajectory(course, filter_genes(course, OPTIONS), OPTIONS)
    scores = score(r_vst(), reference).table
    assert scores.select(pl.corr("observed_time", "predicted_time")).item() > 0.95
    with pytest.raises(TimescoreError, match="cannot score counts"):
        score(study("cardiac_GSE122380"), reference)
    with pytest.raises(TimescoreError, match="not on the same normalised scale"):
        score(replace(r_vst(), values=r_vst().values - 4), reference)
