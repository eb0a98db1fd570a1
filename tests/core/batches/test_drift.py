from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats

from timescore_core.batches.dates import batch_date
from timescore_core.batches.drift import control_limits


def limits(*series, measure="lead"):
    """Each series is one line's batches, in order."""
    rows = [(f"line {n}", float(mean)) for n, means in enumerate(series) for mean in means]
    table = pl.DataFrame(rows, ["value", "mean"], orient="row")
    return control_limits(
        table.with_columns(cell_type=pl.lit("a"), field=pl.lit("line"), measure=pl.lit(measure))
    )


def marked(means, measure="lead"):
    return np.flatnonzero(limits(means, measure=measure)["drift"]).tolist()


def test_the_limits_are_the_prediction_interval_of_the_earlier_batches():
    means = np.array([0.3, -0.8, 1.1, 0.2, -0.5, 0.9, 40])
    found = limits([5, 5], means).filter(value="line 1")
    expected = stats.t.interval(0.99, 5, means[:6].mean(), means[:6].std(ddof=1) * np.sqrt(1 + 1 / 6))
    assert found["lower", "upper"].row(-1) == pytest.approx(expected)
    assert found["usual"].null_count() == 4
    assert found.head(6).equals(limits([5, 5], means[:6]).filter(value="line 1"))


def test_a_steady_lab_is_seldom_marked_and_a_jump_nearly_always():
    means = np.random.default_rng(0).normal(0, 1, (500, 30))
    assert limits(*means).drop_nulls("usual")["drift"].mean() < 0.025
    means[:, -1] -= 6
    assert limits(*means).group_by("value").last()["drift"].mean() > 0.95


def test_one_bad_batch_does_not_hide_the_next():
    assert marked([0.002, 0.3, 0.001, 0.003, 0.002, 0.04], "pluripotent") == [5]


def test_a_slow_slide_is_marked():
    means = [*np.tile([0.92, 0.88], 4), *(0.9 - 0.012 * np.arange(1, 13))]
    assert marked(means, "purity")[0] > 8 and marked(means, "purity")[-1] == 19


def test_an_improvement_and_a_trifle_are_not_marked():
    assert marked([0.7] * 5 + [0.95], "purity") == marked([0.05] * 5 + [0], "pluripotent") == []
    assert marked([0.0] * 5 + [0.4]) == []
    assert marked([0.0] * 5 + [0.6]) == [5]


@pytest.mark.parametrize(
    ("column", "texts", "expected"),
    [
        ("Harvest Date", ["2025-03-01", "2025-03-14 00:00:00", None], date(2025, 3, 14)),
        ("DATE", ["14/03/2025", "3/13/2025", "4.3.2025", "2 Mar 2025", "20250301"], date(2025, 3, 14)),
        ("date", ["03/04/2025"], None),
        ("date", ["2025-13-01"], None),
        ("date_of_birth", ["1980-01-01"], None),
        ("candidate", ["2025-03-14"], None),
    ],
)
def test_a_batch_is_dated_only_by_what_is_clearly_its_date(column, texts, expected):
    found, notes = batch_date(pl.DataFrame({column: texts}))
    assert found == expected
    assert len(notes) == (column == "date")
