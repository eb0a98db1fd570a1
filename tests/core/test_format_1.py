"""Models that release 0.1.0 saved open whole, and give the results that it gave."""

import json
import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import timescore_core as ts

MODELS = Path(__file__).parents[1] / "format_1" / "models"


def cohort():
    counts, samples = (pl.read_parquet(MODELS / f"{name}.parquet") for name in ("counts", "samples"))
    return ts.Study(tuple(counts["gene_id"]), counts.drop("gene_id").to_numpy(), samples, "counts")


def assert_as_released(result, name, changed=()):
    expected = pl.read_csv(MODELS / "expected" / f"{name}.tsv", separator="\t", infer_schema=False)
    expected = expected.drop(changed)
    found = result.table.select(expected.columns)
    expected = expected.with_columns(
        pl.col(name) == "true" for name, kind in found.schema.items() if kind == pl.Boolean
    )
    assert_frame_equal(found, expected.cast(found.schema), abs_tol=2e-6, rel_tol=1e-6)


def assert_dates_as_released(reference):
    counts = cohort()
    assert_as_released(ts.score(counts, reference), "whitened")
    assert_as_released(ts.score(counts, replace(reference, method="polyline")), "polyline")
    assert_as_released(
        ts.score(replace(counts, values=np.log1p(counts.values), units="log"), reference), "logs"
    )


def test_a_reference_opens_whole_and_gives_the_same_dates_and_lags():
    fit = ts.Fit.load(MODELS / "reference")
    assert fit.metrics == json.loads((MODELS / "reference/metrics.json").read_text())
    assert fit.genes["selected"].sum() == len(fit.reference.temporal)
    assert_dates_as_released(fit.reference)
    options = ts.DelayOptions(by="condition", baseline="control")
    found = ts.estimate_delay(cohort(), fit.reference, options)
    assert_as_released(found, "delay", changed=("lower", "upper", "reason"))  # the changelog says why
    assert found.table["lower"].item() < 2 < found.table["upper"].item()


def test_a_reference_of_one_sample_a_day_gives_the_same_dates():
    assert_as_released(ts.score(cohort(), ts.Reference.load(MODELS / "unreplicated")), "unreplicated")


def test_a_compendium_gives_the_same_physioscores():
    compendium = ts.Compendium.load(MODELS / "compendium")
    assert compendium.sample_counts == (3,) * 8 and len(compendium.clustered) == 8
    assert_as_released(ts.map_study(cohort(), compendium, ts.MapOptions(permutations=200)), "physioscores")


@pytest.mark.parametrize("files", ["*", "reference.*"], ids=["validated", "model alone"])
def test_a_reference_of_shuffled_days_gives_no_dates(tmp_path, files):
    for path in (MODELS / "shuffled").glob(files):
        shutil.copy(path, tmp_path)
    with pytest.raises(ts.TimescoreError, match="does not clearly beat guessing"):
        ts.score(cohort(), ts.Reference.load(tmp_path))


def install_other_defaults(monkeypatch):
    """Every constant of timing, wherever it is kept, is tripled."""
    ts.score, ts.fit_reference  # noqa: B018 (imports their modules)
    for name, module in list(sys.modules.items()):
        for key, value in list(vars(module).items()) if name.startswith("timescore_core.timing.") else ():
            if key == "DEFAULTS":
                tripled = {part: {k: 3 * v for k, v in each.items()} for part, each in asdict(value).items()}
                monkeypatch.setattr(module, key, value.from_stored(tripled))
            elif key.isupper() and key not in ("FORMAT_VERSION", "LEVEL") and isinstance(value, int | float):
                monkeypatch.setattr(module, key, 3 * value)


def test_other_installed_defaults_change_no_saved_references_scores(tmp_path, monkeypatch):
    ts.Reference.load(MODELS / "reference").save(tmp_path)
    install_other_defaults(monkeypatch)
    for folder in (MODELS / "reference", tmp_path):
        assert_dates_as_released(ts.Reference.load(folder))


def test_scoring_follows_the_stored_settings_and_fills_in_none(tmp_path):
    ts.Reference.load(MODELS / "reference").save(tmp_path)
    stored = json.loads((tmp_path / "reference.json").read_text())
    stored["settings"]["screening"]["min_correlation"] = 0.9999
    (tmp_path / "reference.json").write_text(json.dumps(stored))
    assert ts.score(cohort(), ts.Reference.load(tmp_path)).table["predicted_time"].count() == 0
    del stored["settings"]["intervals"]["pace"]
    (tmp_path / "reference.json").write_text(json.dumps(stored))
    with pytest.raises(ts.TimescoreError, match="damaged"):
        ts.Reference.load(tmp_path)
