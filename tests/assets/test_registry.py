import io
import shutil
import subprocess
import sys
from dataclasses import replace
from textwrap import dedent

import numpy as np
import polars as pl
import pytest

import timescore as ts
from tests.assets.projects import (
    COURSE,
    GENES,
    cohort,
    command,
    course,
    detail,
    put,
    registry,
    results,
    run,
    sql,
    states,
    table,
)
from tests.manual import blocks
from timescore_core.errors import TimescoreError
from timescore_core.simulate import simulate_atlas


def noisy_course():
    """The same timepoints, with neighbouring days mixed up in half of the lines."""
    study = course()
    order = np.arange(20)
    order[[1, 2, 7, 8]] = 2, 1, 8, 7
    return replace(study, values=study.values[:, order])


def aliases(project):
    with registry(project) as client:
        return {alias: int(n) for alias, n in client.get_registered_model("heart").aliases.items()}


def scored_by(project):
    return sql(project, "SELECT DISTINCT model_version FROM scores")


def test_a_fit_is_one_run_with_a_child_for_each_fold(built):
    ((run_id,),) = sql(built, "SELECT run_id FROM models WHERE name = 'heart'")
    with registry(built) as client:
        parent = client.get_run(run_id)
        children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{run_id}'")
        by_day = client.get_metric_history(run_id, "mae_by_day")
    ((mae,),) = sql(built, "SELECT mae FROM metrics WHERE is_default")
    assert parent.data.metrics["mae"] == parent.data.metrics["whitened.mae"] == pytest.approx(mae)
    assert parent.data.params["version"] == "1"
    assert next(iter(parent.data.metrics)) == "mae"  # the one that the compare view opens on
    assert (parent.data.params["group"], parent.data.params["min_cpm"]) == ("cell_line", "10.0")
    assert [one.dataset.name for one in parent.inputs.dataset_inputs] == ["heart"]
    assert sorted(point.step for point in by_day) == [0, 3, 6, 9, 12]
    assert sorted(child.data.params["held_out"] for child in children) == ["L1", "L2", "L3", "L4"]
    assert np.mean([child.data.metrics["mae"] for child in children]) == pytest.approx(mae, abs=1e-5)


def test_both_kinds_of_model_score_a_table_in_a_fresh_process_as_the_manual_shows(built):
    script = blocks("registry.md", "python") + dedent("""
        assert "predicted_time" in clock.metadata.get_output_schema().input_names()
        print(scores["predicted_time"].tolist(), tissues["signature"][0], sep="\\n")
    """)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=built, text=True).splitlines()
    assert printed == [str(table(built, "cohorts/batch/scores.tsv")["predicted_time"].to_list()), "heart"]


def test_the_manuals_commands_run(project):
    lines = blocks("registry.md", "sh").splitlines()
    compared, promoted = (command(*line.split()[1:], "--project", project) for line in lines)
    assert "champion" in compared.stdout and "Version 1 of heart is champion" in promoted.stderr


def test_a_registered_name_stands_for_its_champion(project):
    done = command("score", project / "data/cohorts/batch", "--reference", "heart", "--project", project)
    found = pl.read_csv(io.StringIO(done.stdout), separator="\t")["predicted_time"]
    assert found.equals(table(project, "cohorts/batch/scores.tsv")["predicted_time"])
    with pytest.raises(TimescoreError, match="Did you mean 'heart'"):
        ts.reference("haert", project)


def test_a_refit_is_champion_unless_it_is_clearly_worse_and_promote_moves_it_either_way(project):
    put(project, "references/heart", course(seed=5), **COURSE)
    run(project)
    assert (aliases(project), scored_by(project)) == ({"champion": 2}, [(2,)])

    put(project, "references/heart", noisy_course(), **COURSE)
    assert run(project) == 1
    assert (aliases(project), scored_by(project)) == ({"champion": 2, "challenger": 3}, [(2,)])
    assert "version 3 validates clearly worse, and waits as challenger" in detail(project, "heart")
    assert "figures are those of version 3" in detail(project, "heart")

    compared = pl.read_csv(io.StringIO(command("compare", "--project", project).stdout), separator="\t")
    assert compared["version", "alias"].rows() == [(1, None), (2, "champion"), (3, "challenger")]
    assert compared["mae"][2] > 2 * compared["mae"][1]

    command("promote", "heart", 3, "--project", project)
    assert (states(project)["batch"], scored_by(project)) == ("stale", [])
    run(project)
    assert (aliases(project), scored_by(project)) == ({"champion": 3}, [(3,)])

    with registry(project) as client:  # as MLflow's UI does
        client.set_registered_model_alias("heart", "champion", "1")
    run(project)
    assert (aliases(project), scored_by(project)) == ({"champion": 1}, [(1,)])
    history = sql(project, "SELECT model_version, count(*) FROM score_history GROUP BY 1 ORDER BY 1")
    assert history == [(1, 8), (2, 8), (3, 8)]
    assert "It has: 1, 2, 3" in command("promote", "heart", 9, "--project", project, code=1).stderr

    for deleted, champion in ((3, 1), (1, 2)):  # the present fit, which is clearly worse; then the champion
        with registry(project) as client:
            client.delete_model_version("heart", str(deleted))
        run(project)
        assert (aliases(project), scored_by(project)) == (
            {"champion": champion, "challenger": 4},
            [(champion,)],
        )
        assert "version 4 validates clearly worse, and waits as challenger" in detail(project, "heart")


def test_going_back_to_earlier_data_goes_back_to_its_version(project):
    for seed in (5, 0):
        put(project, "references/heart", course(seed=seed), **COURSE)
        run(project)
    assert sql(project, "SELECT version, alias FROM models WHERE name = 'heart'") == [
        (1, "champion"),
        (2, None),
    ]
    assert scored_by(project) == [(1,)]


def test_clean_removes_only_what_nothing_refers_to(project):
    put(project, "references/heart", course(seed=5), **COURSE)
    put(project, "cohorts/batch", cohort(2))
    run(project)
    before, stored = results(project), set(project.glob(".timescore/store/*/*/*"))
    listed = command("clean", "--project", project, "--dry-run").stdout.splitlines()[:-1]
    assert set(project.glob(".timescore/store/*/*/*")) == stored
    command("clean", "--project", project)
    gone = stored - set(project.glob(".timescore/store/*/*/*"))
    assert gone == {project / line for line in listed}
    assert sum(path.name.startswith("raw_tables") for path in gone) == 2
    assert results(project) | {"inputs": None} == before | {"inputs": None}
    assert sql(project, "FROM score_history ANTI JOIN inputs USING (fingerprint)") == []
    assert sql(project, "FROM models ANTI JOIN inputs USING (fingerprint)") == []
    assert run(project) == 0
    with registry(project) as client:
        client.set_registered_model_alias("heart", "champion", "1")
    run(project)
    assert scored_by(project) == [(1,)]


def test_a_lost_store_is_rebuilt_from_the_registry_and_a_choice_made_by_hand_stands(project):
    put(project, "references/heart", course(seed=5), **COURSE)
    run(project)
    with registry(project) as client:
        client.set_registered_model_alias("heart", "champion", "1")
    run(project)
    scores = sql(project, "FROM scores")
    shutil.rmtree(project / ".timescore/store")
    run(project)
    assert (aliases(project), sql(project, "FROM scores")) == ({"champion": 1}, scores)


def test_a_run_that_was_deleted_in_mlflow_fails_nothing(project):
    with registry(project) as client:
        for (run_id,) in sql(project, "SELECT run_id FROM models"):
            client.delete_run(run_id)
    put(project, "compendia/other", simulate_atlas(GENES, seed=9))
    run(project)
    assert set(states(project).values()) == {"fresh"}


def test_a_tracking_server_in_the_environment_gets_nothing(project, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/other.db")
    put(project, "references/heart", course(seed=5), **COURSE)
    run(project)
    assert aliases(project) == {"champion": 2}
    assert not (tmp_path / "other.db").exists()
