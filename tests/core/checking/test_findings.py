import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import timescore as ts
from tests.core.checking.test_batch import checked, culture
from tests.dishes import compendium, dish, dishes
from tests.fits import simulated_fit
from tests.manual import each
from timescore_core import CheckOptions, Study, check
from timescore_core.checking import measurements
from timescore_core.checking.findings import all_measurements
from timescore_core.simulate import simulate_cohort
from timescore_core.studies.times import recorded_times


def judged(study, **options):
    return check(study, compendium(), {"heart": simulated_fit().reference}, CheckOptions(**options))


def test_a_verdict_is_its_worst_finding_and_each_question_is_answered_once():
    spoiled = 0.6 * culture(8) + 0.1 * dish(pluripotent=1) + 0.3 * dish(brain=1)
    study = dishes(
        {"day": [12] * 4},
        good=culture(12),
        spoiled=np.rint(spoiled),
        liver=dish(liver=1),
        poor=culture(12) // 500,
    )
    found = judged(study, expect="heart")
    questions = sorted(code for one in all_measurements().values() for code in one.questions)
    for row in found.table.iter_rows(named=True):
        own = found.findings.filter(sample_id=row["sample_id"])
        assert sorted(own["code"]) == questions
        assert row["verdict"] == next(
            worst for worst in ("fail", "review", "pass") if worst in own["outcome"]
        )
        assert (row["reasons"] or "") == "; ".join(
            own.filter(pl.col("outcome") != "not_checked")["message"].drop_nulls()
        )
    assert found.table["verdict"].to_list() == ["pass", "fail", "fail", "review"]
    stem_cells = found.findings.row(
        by_predicate=(pl.col("sample_id") == "spoiled") & (pl.col("code") == "stem_cells")
    )
    assert stem_cells[2:5] == ("fail", pytest.approx(0.1, abs=0.04), 0.01)


@pytest.mark.parametrize(
    ("values", "day", "expect", "said"),
    [
        (culture(12), 12, None, "intended type (none was expected)"),
        (culture(12), None, "heart", "day (none is recorded)"),
        (dish(liver=1), 12, "liver", "date (no reference)"),
    ],
)
def test_a_pass_says_what_could_not_be_checked(values, day, expect, said):
    row = checked(values, day, expect)
    assert row["verdict"] == "pass" and said in row["not_checked"]
    assert said not in (checked(culture(12), 12, "heart")["not_checked"] or "")


def test_a_limit_that_cannot_be_measured_is_not_met():
    row = checked(culture(12), 12, "heart", max_pluripotent=0.00001)
    assert row["verdict"] == "review" and "would go unseen" in row["reasons"] and "0.001%" in row["reasons"]


def test_stem_cells_beside_a_final_type_fail_with_nothing_expected_and_a_few_are_mentioned():
    assert checked(dish(pluripotent=0.6, heart=0.4))["verdict"] == "fail"
    assert checked(dish(pluripotent=1))["verdict"] == "pass"
    row = checked(dish(heart=0.96, pluripotent=0.04), 12, max_pluripotent=0.1)
    assert row["verdict"] == "pass" and "undifferentiated cells, within the limit" in row["reasons"]


def test_the_day_is_read_from_names_but_donors_wells_and_treatments_are_not_days():
    days = {
        "line3_day12": 12,
        "Day 7 rep2": 7,
        "wtDay3.1": 3,
        "day-2.5": 2.5,
        "D1": None,
        "dox_24h": None,
        "Monday1": None,
    }
    found = judged(dishes(**{name: culture(12) for name in days}))
    assert dict(found.table["sample_id", "observed_time"].rows()) == days
    assert judged(dishes({"day": [4]}, a_day12=culture(12))).table["observed_time"].item() == 4


def test_a_blank_cell_leaves_the_day_to_the_name():
    sheet = pl.DataFrame({"sample_id": ["a_day3", "b_day30"], "day": ["20", None]})
    assert recorded_times(Study.of_sheet(sheet, "log"), CheckOptions())[1].values.tolist() == [20, 30]


def test_a_bare_time_is_doubted_for_its_own_culture_alone_and_never_fails_it():
    study = dishes({"time": [11, 100, 24]}, late=culture(8), odd=culture(8), young=culture(1))
    late, odd, young = judged(study, expect="heart").table.to_dicts()
    assert "behind" in late["reasons"] and late["predicted_time"] == odd["predicted_time"]
    assert odd["verdict"] == young["verdict"] == "review" and "--time-unit" in young["reasons"]
    assert judged(study, expect="heart", time_unit="days").table["verdict"][2] == "fail"


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from(["day", "time"]))
def test_a_row_does_not_change_with_the_other_samples_their_order_or_their_sheet_values(seed, column):
    random = np.random.default_rng(seed)
    kinds = [
        culture(2),
        culture(8),
        culture(12),
        dish(liver=1),
        dish(heart=0.7, pluripotent=0.3),
        culture(12) // 500,
    ]
    sheet = {
        column: random.choice(["", "1", "9", "12", "40", "300"], 6),
        "expected": random.choice(["", "heart", "iPSC"], 6),
    }
    study = dishes(sheet, **{f"s{number}": values for number, values in enumerate(kinds)})
    together = judged(study.take_samples(random.permutation(6)))
    for place in random.permutation(6)[:3]:
        alone = judged(study.take_samples(np.array([place])))
        for table in ("table", "findings"):
            assert_frame_equal(
                getattr(together, table).filter(sample_id=f"s{place}"), getattr(alone, table), abs_tol=2e-6
            )


def test_the_manuals_measurement_is_added_by_its_one_file(tmp_path, monkeypatch, request):
    measurement, _ = each("architecture.md", "python")
    (tmp_path / "mitochondria.py").write_text(measurement)
    monkeypatch.setattr(measurements, "__path__", [*measurements.__path__, str(tmp_path)])
    request.addfinalizer(
        lambda: (all_measurements.cache_clear(), sys.modules.pop(f"{measurements.__name__}.mitochondria"))
    )
    all_measurements.cache_clear()

    cohort = simulate_cohort(lines=3, times=(10,), lags={"a": 0})
    extra = np.array([[0.01, 0.5, np.nan]]) * cohort.values.sum(axis=0)
    cohort = replace(cohort, genes=(*cohort.genes, "MT-CO1"), values=np.vstack([cohort.values, extra]))
    with pytest.warns(ts.TimescoreWarning, match="simulated"):
        found = ts.check(
            cohort, compendium=compendium(), reference=simulated_fit(), report=tmp_path / "report"
        )
    assert found.table["mt_co1"].to_list() == [pytest.approx(0.01 / 1.01), pytest.approx(0.5 / 1.5), None]
    assert found.findings.filter(code="mitochondria")["outcome"].to_list() == [
        "pass",
        "review",
        "not_checked",
    ]
    assert "dying cells (MT-CO1 was not measured)" in found.table["not_checked"][2]
    page = (tmp_path / "report/report.html").read_text()
    assert (
        "<button>MT-CO1</button>" in page
        and "33% of the reads" in page
        and "marked for review if MT-CO1" in page
    )
