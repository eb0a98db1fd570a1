from dataclasses import replace

import pytest

from tests.fits import simulated_fit
from timescore_core.errors import TimescoreError
from timescore_core.library import fit_reference
from timescore_core.simulate import simulate_cohort, simulate_course
from timescore_core.timing.delay.comparison import estimate_delay
from timescore_core.timing.options import DelayOptions, ScoreOptions
from timescore_core.timing.scoring.scores import score

ASKS = r"'time' hours or days.*--time-unit"


def retimed(study, column="time", factor=1):
    times = (study.samples["day"].cast(float) * factor).alias(column)
    return replace(study, samples=study.samples.drop("day").with_columns(times))


def test_bare_hours_on_a_reference_in_days_are_asked_about():
    cohort, reference = retimed(simulate_cohort(), factor=24), simulated_fit().reference
    options = DelayOptions(by="condition", baseline="control")
    for run in (score, estimate_delay):
        with pytest.raises(TimescoreError, match=ASKS):
            run(cohort, reference, options)
    found = estimate_delay(cohort, reference, replace(options, time_unit="hours"))
    assert found.table["lag"].item() == pytest.approx(2, abs=0.3)


def test_bare_hours_that_lie_within_the_references_days_are_asked_about():
    with pytest.raises(TimescoreError, match=ASKS):
        score(retimed(simulate_cohort(times=(0.25, 0.5)), factor=24), simulated_fit().reference)


def test_bare_days_on_a_reference_in_hours_are_asked_about():
    reference = fit_reference(retimed(simulate_course(lines=2), "hours", 24)).reference
    with pytest.raises(TimescoreError, match=ASKS):
        score(retimed(simulate_cohort()), reference)
    assert score(retimed(simulate_cohort(), factor=24), reference).table["observed_time"].max() == 192


def test_times_that_suit_or_state_their_unit_are_not_asked_about():
    reference, late = simulated_fit().reference, simulate_cohort(times=(30, 60))
    for cohort, options in [
        (retimed(simulate_cohort(times=(0, 4, 14))), None),
        (late, None),
        (retimed(late), ScoreOptions(time_unit="days")),
    ]:
        assert score(cohort, reference, options).table["predicted_time"].null_count() == 0
    assert (
        score(retimed(simulate_cohort("liver", times=(60,))), reference).table["predicted_time"].count() == 0
    )


@pytest.mark.parametrize("column", ["day", "time_days", "Time (d)", "Day numeric"])
def test_timepoints_are_not_conditions(column):
    options = DelayOptions(by=column, baseline="4")
    with pytest.raises(TimescoreError, match="is the time"):
        estimate_delay(retimed(simulate_cohort(), column), simulated_fit().reference, options)
