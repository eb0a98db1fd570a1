from dataclasses import replace

import numpy as np
import polars as pl

from tests.fits import simulated_fit
from timescore_core.library import fit_reference
from timescore_core.report.results import CohortResults, TimingResults
from timescore_core.simulate import simulate_cohort, simulate_course
from timescore_core.timing.options import FitOptions
from timescore_core.timing.scoring.choice import rank_references
from timescore_core.timing.scoring.scores import score


def best(**fits):
    timing = {
        name: TimingResults(fit, score(simulate_cohort(), fit.reference).table) for name, fit in fits.items()
    }
    return CohortResults(timing).ranking.filter("best")["reference"].item()


def test_of_references_that_fit_alike_the_more_accurate_is_best_whatever_its_name():
    good, course = simulated_fit(), simulate_course()
    noisy = np.rint(course.values * np.random.default_rng(0).lognormal(0, 0.5, course.values.shape))
    polyline = fit_reference(replace(course, values=noisy), FitOptions(group="cell_line", method="polyline"))
    wrong = good.validation.held_out.with_columns(pl.col("nearest_time") + 0.5)
    copy = replace(good, validation=replace(good.validation, held_out=wrong))
    unvalidated = replace(good, validation=replace(good.validation, held_out=wrong.clear()))
    for worse in (copy, polyline, unvalidated):
        assert best(a=worse, heart=good, z=worse) == "heart"


def test_fit_counts_before_the_share_dated():
    scores = score(simulate_cohort(), simulated_fit().reference).table
    strict = scores.with_columns(predicted_time=pl.when(pl.int_range(pl.len()) > 0).then("predicted_time"))
    permissive = scores.with_columns(correlation=0.7)
    assert rank_references({"a": permissive, "b": strict})[0, 0] == "b"


def test_fit_counts_before_error_and_a_reference_that_dates_nothing_is_last():
    scores = score(simulate_cohort(), simulated_fit().reference).table
    tables = {
        "a": scores.with_columns(predicted_time=None, correlation=1.0),
        "b": scores.with_columns(correlation=0.7),
        "c": scores,
    }
    assert rank_references(tables, {"a": 0.1, "b": 0.2, "c": 0.9})["reference"].to_list() == ["c", "b", "a"]
    assert not rank_references({"a": tables["a"]})["best"].any()
