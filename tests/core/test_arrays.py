import numpy as np
import pytest

from timescore_core.counts.scales import depth_and_length_bias
from timescore_core.numerics.arrays import medians, placed_rows, take_rows


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1, 1), (7, 1), (8, 3), (40, 6)])
def test_the_quick_ways_give_what_plain_numpy_does(shape, order):
    random = np.random.default_rng(0)
    values = np.asarray(random.normal(size=shape), order=order)
    rows, places = random.integers(len(values), size=11), random.permutation(50)[: len(values)]
    placed = np.full((50, shape[1]), np.nan)
    placed[places] = values
    assert np.array_equal(take_rows(values, rows), values[rows])
    assert np.array_equal(placed_rows(values, places, 50), placed, equal_nan=True)
    assert np.array_equal(medians(values), np.median(values, axis=1, keepdims=True))


def test_a_length_bias_is_a_ridge_fit_that_outliers_hardly_move():
    random = np.random.default_rng(1)
    lengths = random.normal(0.3, 1, 2000)
    ratios = 0.7 - 0.4 * lengths + random.normal(0, 0.2, 2000)
    design = np.column_stack([np.ones(2000), lengths])
    plain = np.linalg.solve(design.T @ design + np.diag([0, 1]), design.T @ ratios)
    assert depth_and_length_bias(lengths, ratios, reweighings=0) == pytest.approx(plain)
    ratios[:200] += 5
    assert depth_and_length_bias(lengths, ratios, reweighings=3) == pytest.approx((0.7, -0.4), abs=0.03)
