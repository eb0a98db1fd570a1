import polars as pl
import pytest

from timescore_core.physiospace.compendia.building import build_compendium
from timescore_core.physiospace.mapping import map_study
from timescore_core.physiospace.options import MapOptions
from timescore_core.physiospace.scoring.scores import COLUMNS
from timescore_core.report.contrasts import evidence, surest
from timescore_core.report.findings import identities, leads_and_lags, limits, placings
from timescore_core.simulate import simulate_atlas
from timescore_core.timing.delay.comparison import Delay
from timescore_core.timing.scoring.scores import SCORE_COLUMNS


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
    assert found.endswith("0 of 1,200 genes differ significantly.")
    assert "why" in found


@pytest.mark.parametrize(
    ("score", "padj", "words"),
    [
        (40.0, 0.01, "points most towards heart (PhysioScore 40.0; adjusted p 0.01), and most away from ESC"),
        (40.0, 0.6, "has no significant top tissue"),
        (3.0, 0.01, "points mainly away from ESC (PhysioScore -30.0; adjusted p 0.01), and far less towards"),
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


def physioscores(*rows):
    """Each row is a contrast, a signature, a score and an adjusted p."""
    table = pl.DataFrame(rows, ["contrast", "signature", "score", "padj"], orient="row")
    table = table.with_columns(significant=pl.col("padj").cast(pl.Float64) <= 0.1, baseline=pl.lit("control"))
    return pl.DataFrame(table.to_dicts(), COLUMNS)


def test_every_named_tissue_has_its_own_verdict():
    table = physioscores(("a", "heart", 40.0, 0.01), ("a", "lung", 30.0, 0.7), ("a", "ESC", -20.0, 0.02))
    (found,) = identities("atlas", table)
    assert "lung (30.0; adjusted p 0.7, not significant)" in found
    assert "ESC (-20.0; adjusted p 0.02)" in found


def test_a_significant_loss_is_told_though_the_top_tissue_is_noise():
    table = physioscores(
        ("noisy", "lung", 90.0, 0.3), ("toxic", "lung", 9.0, 0.5), ("toxic", "heart", -80.0, 0.01)
    )
    assert surest(table, 1) == ["toxic"]
    assert next(identities("atlas", table)).endswith("It points significantly away from heart.")


@pytest.mark.parametrize(
    ("adjusted", "words"),
    [
        ((None, None), "There was no permutation test"),
        ((0.4, 0.9), "None of these scores is significant"),
        ((0.0871, 0.9), "Dots are significant by permutation (adjusted p at most 0.088)."),
        ((0.01, None), "(adjusted p at most 0.01). Contrasts with no test: 1."),
    ],
)
def test_a_legend_says_what_the_tests_found(adjusted, words):
    table = physioscores(*((name, "heart", 9.0, padj) for name, padj in zip("ab", adjusted, strict=True)))
    assert words in evidence(table, "Dots")


def test_a_sample_at_an_end_is_neither_pinned_there_nor_called_slow():
    columns = ("sample_id", "status", "observed_time", "predicted_time", "lower", "upper")
    rows = [
        ("old", "at_end", 27, 15, 13, None),
        ("young", "at_start", 0, 1.2, None, 2),
        ("slow", "ok", 30, 7, 6, 8),
        ("fast", "ok", 2, 5, 4, 6),
        ("timely", "ok", 6, 5.5, 5, 6),
    ]
    shared = {"time_unit": "days", "calibrated_on": "lines"}
    scores = pl.DataFrame([dict(zip(columns, row, strict=True)) | shared for row in rows], SCORE_COLUMNS)
    inside, start, end, behind, ahead = placings(scores)
    assert inside == "3 samples are placed between 5.0 and 7.0 days."
    assert "(90% interval the start or before to 2.0), but may be any time earlier" in start
    assert "(90% interval 13.0 to the end or beyond), but may be any time later" in end
    assert behind.startswith("1 sample is behind") and behind.endswith(": slow.")
    assert ahead.startswith("1 sample is ahead") and ahead.endswith(": fast.")


def test_scores_with_no_baseline_are_worded_as_relative_to_the_others():
    atlas = simulate_atlas()
    table = map_study(atlas, build_compendium(atlas), MapOptions(by="tissue", against_others=True)).table
    assert "relative to the others, points most towards" in next(identities("tissues", table))
    assert "some must point away" in limits([table])
