"""A project that release 0.1.0 stored opens whole. `tests/format_1/make_project.py` made it."""

import os
import tarfile
from pathlib import Path

import duckdb
import mlflow
import polars as pl
import pytest

from tests.assets.projects import command, dagster_runs, detail, plan, run, sql, states, table

ARCHIVE = Path(__file__).parents[1] / "format_1/project.tar.xz"
DATES = "SELECT model_version, sample_id, predicted_time, lower, upper, status FROM {} ORDER BY ALL"


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "project"


def test_it_opens_with_its_history_and_models_and_gives_the_same_dates(stored):
    with duckdb.connect(stored / "results/timescore.duckdb", read_only=True) as database:
        history = database.sql(DATES.format("score_history")).fetchall()
        models = database.sql("FROM models ORDER BY ALL").fetchall()
    expected, runs = table(stored, "cohorts/batch/scores.tsv"), dagster_runs(stored)
    assert (len(history), len(models), len(runs)) == (16, 3, 6)

    assert command("status", "--project", stored).stderr == ""
    assert sql(stored, DATES.format("score_history")) == history
    assert sql(stored, "FROM models ORDER BY ALL") == models
    client = mlflow.MlflowClient(*[plan(stored).registry.tracking_uri] * 2)
    counts = pl.read_csv(stored / "data/cohorts/batch/expression.tsv", separator="\t").to_pandas()
    for version in (1, 2):
        model = mlflow.pyfunc.load_model(client.get_model_version_download_uri("heart", str(version)))
        found = model.predict(counts).sort_values("sample_id")["predicted_time"].tolist()
        assert found == pytest.approx([row[2] for row in history if row[0] == version], abs=2e-6)

    run(stored)
    assert set(states(stored).values()) == {"fresh"}
    assert set(history) < set(sql(stored, DATES.format("score_history")))
    assert dagster_runs(stored)[: len(runs)] == runs
    command("promote", "heart", 2, "--project", stored)
    run(stored)
    found = table(stored, "cohorts/batch/scores.tsv")
    for column in ("predicted_time", "lower", "upper"):
        assert found[column].to_list() == pytest.approx(expected[column].to_list(), abs=2e-6)


def test_its_results_are_known_as_ours_and_the_users_among_them_are_not(stored):
    (mine := stored / "results/compendia/tissues/figures/mine.png").write_text("mine")
    (stored / "data/compendia/tissues/dataset.toml").write_text("report = false")
    run(stored)
    assert list(stored.glob("results/**/figures/*")) == [mine]
    assert not [
        path for path in stored.glob("results/**/*.*") if ".timescore." in path.name or "edited" in path.name
    ]


def test_a_result_that_the_user_had_edited_is_kept_and_the_upgrade_is_given_as_the_reason(stored):
    scores = stored / "results/cohorts/batch/scores.tsv"
    later = scores.stat().st_mtime + 60
    scores.write_text("my remark")
    os.utime(scores, (later, later))
    for figure in stored.glob("results/*/*/figures/*"):  # they kept the time when they were drawn
        os.utime(figure, (later - 600, later - 600))
    assert detail(stored, "batch").startswith("Timescore was upgraded")
    assert [path.read_text() for path in stored.glob("results/**/*.edited-*")] == ["my remark"]


def test_its_list_of_results_may_be_empty(stored):
    (stored / "results/.published.json").write_text("")
    command("run", "--project", stored)
    assert sql(stored, "SELECT count(*) FROM scores") == [(8,)]
