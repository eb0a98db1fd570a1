import numpy as np
import polars as pl
import pytest

from timescore_core.errors import TimescoreError
from timescore_core.options import TimeOptions
from timescore_core.studies.study import Study
from timescore_core.studies.times import read_times, recorded_times


def times(column, texts, **options):
    samples = pl.DataFrame({"sample_id": [f"s{i}" for i in range(len(texts))], column: texts})
    return read_times(Study(("g",), np.zeros((1, len(texts))), samples, "counts"), **options)


@pytest.mark.parametrize(
    ("column", "texts", "days"),
    [
        ("day", ["D7", "day 7", "7d", "48h", "7,5", "7"], [7, 7, 7, 2, 7.5, 7]),
        ("time", ["0", "12 hours", "1 week"], [0, 0.5, 7]),
        ("Time (h)", ["0", "36"], [0, 1.5]),
        ("time_hours", ["0", "36"], [0, 1.5]),
        ("hpi", ["6", "1d"], [0.25, 1]),
        ("Timepoint", ["Day-0", "Day-7"], [0, 7]),
        ("day", ["Day-0", "Day-3", "Day 7", "Day - 9", "12-day"], [0, 3, 7, 9, 12]),
        ("Time (h)", ["T0", "T36"], [0, 1.5]),
        ("day", ["D-1", "D0", "D3"], [-1, 0, 3]),
        ("day", ["3", None, "n/a"], [3, np.nan, np.nan]),
    ],
)
def test_typed_times_become_numbers_in_one_unit(column, texts, days):
    np.testing.assert_allclose(times(column, texts).in_unit("days"), days)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["12h", "3"], "3 have none"),
        (["3-4", "5"], "'3-4'"),
        (["iPSC", "5"], "'iPSC'"),
        (["T0", "T24"], "hours, days or an order"),
        (["1,440 min"], "in the thousands"),
        (["7 months"], "months"),
    ],
)
def test_an_ambiguous_time_is_refused(texts, cause):
    with pytest.raises(TimescoreError, match=cause):
        times("time", texts)


def test_a_column_in_months_is_not_read_as_days():
    with pytest.raises(TimescoreError, match="in months"):
        read_times(
            Study(
                ("g",), np.zeros((1, 1)), pl.DataFrame({"sample_id": ["s"], "age_months": ["3"]}), "counts"
            ),
            "age_months",
        )


def test_a_stated_unit_settles_bare_numbers():
    assert times("time", ["12h", "3"], unit="days").values.tolist() == [0.5, 3]


def test_a_study_may_have_no_times():
    assert times("tissue", ["heart"]) is None


def in_parts(texts):
    sheet = pl.DataFrame({"sample_id": [f"s{n}" for n in range(len(texts))], "time": texts})
    found = [recorded_times(part, TimeOptions())[1] for part in Study.of_sheet(sheet, "log").parts(2)]
    return [time for times in found for time in times.in_unit("days")], {times.assumed for times in found}


def test_a_part_of_a_cohort_reads_its_times_as_the_whole_does():
    assert in_parts(["D-2", "D-1", "D3", "D4"]) == ([-2, -1, 3, 4], {False})
    assert in_parts(["1", "2", "3 days", "4"]) == ([1, 2, 3, 4], {False})
    with pytest.raises(TimescoreError, match="some times have a unit"):
        in_parts(["24", "48", "72h", "96h"])
