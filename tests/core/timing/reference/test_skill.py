from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.fits import simulated_fit
from tests.real import study
from timescore_core.errors import TimescoreError
from timescore_core.library import fit_reference
from timescore_core.simulate import simulate_cohort, simulate_course
from timescore_core.timing.options import FitOptions
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.scores import score

UNTESTED = FitOptions(max_padj=1)


def shuffled(course):
    days = np.random.default_rng(0).permutation(course.samples["day"].to_numpy())
    return replace(course, samples=course.samples.with_columns(day=pl.Series(days, dtype=pl.String)))


def noise(course):
    random = np.random.default_rng(0)
    means = course.values[:, :1] * random.lognormal(0, 0.5, course.values.shape)
    return replace(course, values=random.poisson(means))


@pytest.mark.parametrize("spoiled", [shuffled, noise])
@pytest.mark.parametrize(("lines", "validate"), [(4, True), (4, False), (2, True), (1, True)])
def test_a_reference_no_better_than_guessing_says_so_and_gives_no_dates(tmp_path, spoiled, lines, validate):
    course = spoiled(simulate_course(lines=lines))
    fit = fit_reference(course, replace(UNTESTED, validate=validate))
    assert "gives no dates" in fit.notes[-1]
    fit.reference.save(tmp_path)
    with pytest.raises(TimescoreError, match="does not clearly beat guessing the middle"):
        score(course, Reference.load(tmp_path))


def test_a_refit_that_gives_no_dates_is_worse_than_one_that_does():
    sound, useless = (
        fit_reference(course, UNTESTED)
        for course in (simulate_course(lines=1), shuffled(simulate_course(lines=1)))
    )
    assert useless.is_worse_than(sound) and not sound.is_worse_than(useless)
    assert sound.is_worse_than(simulated_fit())


def test_the_refusal_of_shuffled_days_does_not_advise_skipping_the_test():
    with pytest.raises(TimescoreError, match=r"right time.*let noise in"):
        fit_reference(shuffled(simulate_course()))


@pytest.mark.parametrize(("lines", "times"), [(2, (0, 12)), (1, (0, 3, 6, 9, 12)), (2, (0, 1, 2, 4, 40))])
def test_a_small_sound_course_gives_dates(lines, times):
    reference = fit_reference(simulate_course(lines=lines, times=times), UNTESTED).reference
    assert score(simulate_cohort(times=(0,)), reference).table["predicted_time"].null_count() == 0


@pytest.mark.parametrize(
    ("name", "units"),
    [
        ("cardiac_gong", "counts"),
        ("hepatic_li", "linear"),
        ("mouse_cardiac_wamstad", "linear"),
        ("neural_barry", "counts"),
        ("neural_testa", "counts"),
        ("worm_larval", "log"),
    ],
)
def test_real_courses_with_few_replicates_beat_guessing(name, units):
    skill = fit_reference(study(name, units), replace(UNTESTED, validate=False)).reference.skill
    assert skill.clear and skill.error < 0.3 * skill.guess_error
