import polars as pl
import pytest

from timescore_core.physiospace.scores import COLUMNS
from timescore_core.report.findings import identities, leads_and_lags
from timescore_core.timing.delay import Delay


@pytest.mark.parametrize(
    ("lag", "lower", "upper", "sentence"),
    [
        (2.0, 1.5, 2.5, "drug runs 2.00 days behind control (90% interval 1.50 to 2.50)."),
        (-2.0, -2.5, -1.5, "drug runs 2.00 days ahead of control (90% interval 1.50 to 2.50)."),
        (2.0, -0.5, 4.5, "drug has no clear lead or lag against control (lag 2.00 days,"),
        (2.0, None, None, "drug appears 2.00 days behind control, but that may be chance: why."),
        (None, None, None, "The lag of drug cannot be estimated: why."),
    ],
)
def test_a_lag_is_claimed_only_when_its_interval_leaves_out_zero(lag, lower, upper, sentence):
    bounds = pl.DataFrame(
        [(lag, lower, upper)], dict.fromkeys(("lag", "lower", "upper"), pl.Float64), orient="row"
    )
    words = {
        "contrast": "drug",
        "time_unit": "days",
        "reason": "why",
        "genes_different": 0,
        "genes_tested": 1200,
    }
    table = bounds.with_columns(**{name: pl.lit(value) for name, value in words.items()})
    (found,) = leads_and_lags(Delay(table, pl.DataFrame(), ()), "control")
    assert found.startswith(sentence)
    assert found.endswith("0 of 1,200 genes differ.")


@pytest.mark.parametrize(
    ("score", "padj", "words"),
    [
        (40.0, 0.01, "points most towards heart (PhysioScore 40.0; adjusted p 0.01), and most away from ESC"),
        (40.0, 0.6, "has no significant top tissue"),
        (40.0, None, "(PhysioScore 40.0; untested)"),
        (-1.0, None, "points towards no signature"),
    ],
)
def test_a_tissue_is_named_with_its_evidence(score, padj, words):
    shared = {"contrast": "drug", "baseline": "control", "padj": padj, "significant": padj and padj < 0.1}
    rows = [shared | {"signature": "ESC", "score": -30.0}, shared | {"signature": "heart", "score": score}]
    (found,) = identities("atlas", pl.DataFrame(rows, COLUMNS))
    assert found.startswith("On atlas, the change from control to drug")
    assert words in found
