"""A project mends what it can work out again, and names what it cannot."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.resources import files

import pytest
from alembic import command as alembic
from alembic.config import Config

from tests.assets.projects import COURSE, cohort, command, course, put, results, run, sql, states
from tests.manual import blocks
from timescore_assets.registry.embedded import embedded_uri
from timescore_core import Compendium, TimescoreError

DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "overwritten": lambda path: path.write_bytes(b"?" * path.stat().st_size),
}


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        (".timescore/store/*/*/*/record.json", "emptied"),
        (".timescore/store/cohorts/batch/*/scores.parquet", "deleted"),
        (".timescore/store/*/*/*/**/*.[np][pa]*", "overwritten"),  # every model and table
        (".timescore/[!lmsd]*/**/*.json", "overwritten"),  # what is remembered of files and of the registry
        (".timescore/*.json", "emptied"),
        ("results/**/*.*", "emptied"),  # with their lists
        ("results/**/*.*", "overwritten"),
    ],
)
def test_a_damaged_derived_file_is_made_again_and_the_next_cohort_is_published(project, pattern, damage):
    states(project)
    expected, damaged = results(project), [path for path in project.glob(pattern) if path.is_file()]
    if damage == "overwritten":  # without its list, a changed file would count as the user's
        damaged = [path for path in damaged if ".timescore-files" not in path.parts]
    assert damaged
    for path in damaged:
        DAMAGE[damage](path)
    assert (states(project)["batch"] == "stale") == ("store" in pattern)
    run(project)
    assert {name: found for name, found in results(project).items() if ".edited-" not in name} == expected
    put(project, "cohorts/second", cohort(2))
    run(project)
    assert set(states(project).values()) == {"fresh"}
    assert sql(project, "SELECT count(*) FROM scores") == [(16,)]


@pytest.mark.parametrize("text", ["null", "[]", '{"format_version": "2"}', '{"format_version": 0}'])
def test_a_model_with_no_version_is_called_damaged(tmp_path, text):
    (tmp_path / "compendium.json").write_text(text)
    with pytest.raises(TimescoreError, match="is damaged"):
        Compendium.load(tmp_path)


def test_earlier_scores_that_are_damaged_are_named_and_hold_nothing_up(project):
    (earlier,) = project.glob(".timescore/store/cohorts/batch/*/scores.parquet")
    put(project, "cohorts/batch", cohort(2))
    earlier.unlink()
    said = command("run", "--project", project).stderr
    assert f"{earlier.parent} is damaged" in said and "backup" in said
    assert sql(project, "SELECT count(*) FROM score_history") == [(8,)]


def test_a_damaged_champion_is_fetched_from_the_registry(project):
    put(project, "references/heart", course(seed=5), **COURSE)
    expected = sql(project, "SELECT predicted_time FROM scores")
    (model,) = project.glob(".timescore/store/references/heart/model-*/model/reference.npz")
    run(project)
    model.write_bytes(b"")
    command("promote", "heart", 1, "--project", project)
    put(project, "cohorts/second", cohort())
    run(project)
    assert sql(project, "SELECT predicted_time FROM scores WHERE cohort = 'second'") == expected


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_registry_is_named_and_the_advice_works(project, damage):
    DAMAGE[damage](project / ".timescore/mlflow/mlflow.db")
    said = command("run", "--project", project, code=1).stderr
    assert "mlflow.db is damaged or missing" in said and "backup" in said
    if damage == "emptied":
        (project / ".timescore/mlflow").rename(project / "set aside")
        command("run", "--project", project)
        assert sql(project, "SELECT DISTINCT model_version FROM scores") == [(1,)]


def test_a_damaged_history_is_named_and_a_new_one_shows_the_present_results(project):
    DAMAGE["overwritten"](project / ".timescore/dagster/history/runs.db")
    put(project, "cohorts/second", cohort(2))
    assert "move that folder away" in command("run", "--project", project, code=1).stderr
    shutil.rmtree(project / ".timescore/dagster")
    assert run(project) == 4


def test_a_registry_of_an_older_mlflow_is_backed_up_and_upgraded(project):
    def revision(path):
        with closing(sqlite3.connect(path)) as database:
            return database.execute("SELECT version_num FROM alembic_version").fetchone()[0]

    home, config = project / ".timescore/mlflow", Config()
    newest, expected = revision(home / "mlflow.db"), results(project)
    config.set_main_option("script_location", str(files("mlflow.store.db_migrations")))
    config.set_main_option("sqlalchemy.url", embedded_uri(home))
    alembic.downgrade(config, "-3")
    older = revision(home / "mlflow.db")
    assert "is a backup" in command("status", "--project", project).stderr
    assert older != newest == revision(home / "mlflow.db")
    assert [revision(path) for path in home.glob("before-upgrade-*")] == [older]
    assert results(project) == expected
    put(project, "references/heart", course(seed=5), **COURSE)
    command("run", "--project", project)
    assert sql(project, "SELECT DISTINCT model_version FROM scores") == [(2,)]


def test_the_manuals_way_to_see_new_results_works_while_the_first_connection_is_open(project):
    example = blocks("tables.md", "python")
    count = "print(len(database.sql('FROM scores').pl()), len(database.sql('FROM expression').pl()))"
    cells = [
        example,
        count,
        "kept = database",
        "subprocess.run(sys.argv[1:], capture_output=True)",
        example,
        count,
    ]
    states(project)
    put(project, "cohorts/second", cohort(2))
    script = "\n".join(["import subprocess, sys", *cells])
    timescore = [sys.executable, "-c", "from timescore_assets.cli import main; main()", "run"]
    printed = subprocess.check_output([sys.executable, "-c", script, *timescore], cwd=project, text=True)
    assert printed.split() == ["8", "41600", "16", "48000"]
