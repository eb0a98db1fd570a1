import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.checking.test_batch import checked, culture
from tests.dishes import compendium, dish, dishes
from tests.fits import simulated_fit
from timescore_core import CheckOptions, Criteria
from timescore_core.checking.dating import candidates
from timescore_core.checking.measurements.date import date_text, shown
from timescore_core.checking.models import Models, NamedCompendium, NamedReference
from timescore_core.checking.pipeline import check_chunks, estimate_composition


@pytest.mark.parametrize("side", ["lower", "upper"])
@pytest.mark.parametrize(("reach", "is_fault"), [(1.4, False), (1.6, True)])
def test_a_day_just_outside_the_interval_is_no_fault(side, reach, is_fault):
    date = checked(culture(7), None, "heart")
    day = date["predicted_time"] + reach * (date[side] - date["predicted_time"])
    assert ("but recorded as" in str(checked(culture(7), round(day, 2), "heart")["reasons"])) == is_fault


@pytest.mark.parametrize(
    ("time", "lower", "upper", "text"),
    [
        (22.34, 16.61, 29.2, "day 22 (17 to 29)"),
        (2.04, 1.46, 2.71, "day 2 (1.5 to 2.7)"),
        (61.2, 30.4, 124.8, "day 30 to 125"),
        (0.6, 0.0, 6.3, "day 6 or earlier"),
        (0.04, None, 0.52, "day 0.5 or earlier"),
        (57.0, 33.3, None, "day 33 or later"),
        (4.26, None, None, "day 4.3 (no interval)"),
    ],
)
def test_a_date_has_only_the_digits_that_its_interval_supports(time, lower, upper, text):
    row = {"predicted_time": time, "lower": lower, "upper": upper, "status": "ok", "time_unit": "days"}
    assert date_text(row) == text


@given(st.floats(0, 100), st.floats(0, 1), st.floats(0.01, 50))
def test_rounding_keeps_a_date_within_its_bounds(time, share, above):
    day, lower, upper = shown({"predicted_time": time, "lower": share * time, "upper": time + above})
    assert float(lower) <= float(day or lower) <= float(upper)


@pytest.mark.parametrize(("expect", "needed"), [(None, []), ("iPSC", []), ("heart", ["heart"])])
def test_stem_cells_are_dated_only_on_a_lineage_that_is_expected_and_no_other_is_loaded(expect, needed):
    loaded = []

    def named(lineage):
        return NamedReference(lineage, lambda: loaded.append(lineage) or simulated_fit().reference, lineage)

    models = Models.of(NamedCompendium("types", compendium()), named("heart"), named("liver"))
    found = check_chunks([dishes(a=dish(pluripotent=1))], models, CheckOptions(expect=expect), Criteria())
    assert loaded == needed == found.table["reference"].drop_nulls().to_list()
    assert found.table["predicted_time"].count() == len(needed)


def test_a_day_beyond_the_reference_is_held_to_its_last_day():
    date = checked(culture(11), 40, "heart")
    assert date["upper"] < 40 and "but recorded as" not in str(date["reasons"])
    assert "but recorded as day 40" in checked(culture(7), 40, "heart")["reasons"]


def test_a_shared_stage_needs_no_course_that_goes_on_from_another():
    models = Models.of(NamedCompendium("types", compendium()))
    ways = {
        "short": ["heart", "mesoderm"],
        "long": ["liver", "heart", "mesoderm"],
        "other": ["brain", "mesoderm"],
    }
    vars(models)["ways"], study = ways, dishes(a=dish(mesoderm=1))
    found = estimate_composition(study, compendium())
    assert list(candidates(study, found, models, CheckOptions())) == ["short", "other"]
