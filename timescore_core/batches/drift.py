"""Control limits: is a batch beyond what the same lab's earlier batches would predict?"""

import numpy as np
import polars as pl

from timescore_core.arrays import Floats, row_medians
from timescore_core.batches.means import spelling

SERIES = ("cell_type", "field", "spelling", "measure")
MIN_EARLIER, MAX_EARLIER = 4, 20
TAIL = 0.005  # the chance that a steady process crosses one limit
RUN = 8  # batches in a row on one side
# The least change that is worth a warning, however steady the lab: shares of the RNA, and days.
LEAST = {"purity": 0.05, "pluripotent": 0.005, "lead": 0.5}
_OUTLYING = 6 * 1.4826  # MADs


def control_limits(means: pl.DataFrame) -> pl.DataFrame:
    """`means` holds the `batch_means` of several batches, the earliest first.

    Adds `usual`, `lower`, `upper` and `drift`, from the n earlier batches of the same series alone, so that a
    later batch never changes a mark. The limits are the prediction interval mean ± t·s·sqrt(1 + 1/n). Earlier
    batches that lie far from the median are left out, so that one bad batch does not hide the next. A slow
    trend would drag the limits along, so a run of batches on one side is drift too. Higher purity and fewer
    stem cells are not marked.
    """
    from scipy.special import stdtrit

    table = means.with_columns(spelling=spelling("value"))
    table = table.sort(SERIES, maintain_order=True).with_columns(earlier=pl.int_range(pl.len()).over(SERIES))
    values, least = (
        table["mean"].to_numpy(),
        table["measure"].replace_strict(LEAST, return_dtype=pl.Float64).to_numpy(),
    )
    earlier = _before(values, table["earlier"].to_numpy(), MAX_EARLIER)
    distances = np.abs(earlier - row_medians(earlier)[:, None])
    is_kept = distances <= np.maximum(_OUTLYING * row_medians(distances), 2 * least)[:, None]
    count = np.where(table["earlier"].to_numpy() >= MIN_EARLIER, is_kept.sum(axis=1), np.nan)
    usual = np.where(is_kept, earlier, 0).sum(axis=1) / count
    spread = np.sqrt((np.where(is_kept, earlier - usual[:, None], 0) ** 2).sum(axis=1) / (count - 1))
    quantiles = stdtrit(np.arange(MAX_EARLIER + 1) - 1, 1 - TAIL)[np.nan_to_num(count).astype(np.intp)]
    margin = np.maximum(quantiles * spread * np.sqrt(1 + 1 / count), least)

    change = values - usual
    run = np.column_stack([change, _before(change, table["earlier"].to_numpy(), RUN - 1)])
    is_high = (change > margin) | ((run > 0).all(axis=1) & (change > least))
    is_low = (change < -margin) | ((run < 0).all(axis=1) & (change < -least))
    measure = table["measure"].to_numpy()
    drift = (is_high & (measure != "purity")) | (is_low & (measure != "pluripotent"))
    limits = {"usual": usual, "lower": usual - margin, "upper": usual + margin}
    return (
        table.drop("earlier").with_columns(**limits, drift=drift).with_columns(pl.col(*limits).fill_nan(None))
    )


def _before(values: Floats, places: Floats, count: int) -> Floats:
    """Points x `count`: the values before each in its own series, the latest first, or NaN."""
    back = np.arange(1, count + 1)
    rows = np.maximum(np.arange(len(values))[:, None] - back, 0)
    return np.where(back <= places[:, None], values[rows], np.nan)
