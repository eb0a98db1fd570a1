import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import mlflow
import pytest
import sqlalchemy
from distributed import LocalCluster

from tests.assets.projects import (
    COURSE,
    command,
    course,
    detail,
    new_project,
    put,
    results,
    run,
    sql,
    wait_for,
)
from tests.assets.served import fetch, free_ports
from tests.real import unavailable
from timescore_assets.defs.instance import open_instance
from timescore_assets.project.layout import Project


@pytest.fixture(scope="module")
def postgres():
    """The address of a server with the databases `dagster`, `mlflow` and `remote`."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin")) or unavailable("needs PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:

        def call(name, *arguments):
            subprocess.run(
                [found[-1] / name, *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        shutil.chown(folder, user or os.geteuid())
        call("initdb", "-D", "data", "-U", "timescore", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            for name in ("dagster", "mlflow", "remote"):
                call("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "timescore", name)
            yield f"postgresql+psycopg2://timescore@127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@pytest.fixture
def mlflow_server(postgres, tmp_path):
    (port,) = free_ports(1)
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"],
        env=os.environ
        | {"MLFLOW_BACKEND_STORE_URI": f"{postgres}/remote", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        cwd=tmp_path,
        start_new_session=True,
    )

    def answers():
        assert server.poll() is None
        with suppress(OSError):
            return fetch(f"http://127.0.0.1:{port}/health")

    try:
        wait_for(answers)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def count(url, table):
    with sqlalchemy.create_engine(url).connect() as database:
        return database.scalar(sqlalchemy.text(f"SELECT count(*) FROM {table}"))


def test_dagster_and_mlflow_on_postgresql_give_the_embedded_results(built, postgres, tmp_path):
    root = new_project(tmp_path, f'mlflow_uri = "{postgres.replace("@", ":secret-word@")}/mlflow"')
    with (root / "dagster.yaml").open("a") as settings:
        settings.write(f"storage:\n  postgres:\n    postgres_url: {postgres}/dagster\n")
    command("run", "--project", root)
    assert results(root) == results(built)
    assert (count(f"{postgres}/dagster", "runs"), count(f"{postgres}/mlflow", "model_versions")) == (3, 2)
    assert not list(root.glob(".timescore/**/*.db"))
    assert run(root) == 0
    with open_instance(Project.open(root)) as instance:  # all that Dagster's pages can show of a run
        for one in instance.get_runs():
            shown = f"{one} {instance.get_job_snapshot(one.job_snapshot_id)} {instance.all_logs(one.run_id)}"
            assert "registry" in shown and "secret-word" not in shown


def test_a_server_that_is_down_is_named_without_its_password(tmp_path):
    (port,) = free_ports(1)
    root = new_project(tmp_path, f'mlflow_uri = "http://me:secret-word@127.0.0.1:{port}"')
    impatient = os.environ | {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    said = command("status", "--project", root, code=1, env=impatient).stderr
    assert f"127.0.0.1:{port}" in said and "secret-word" not in said


def test_a_remote_server_gives_the_embedded_results_and_keeps_projects_apart(built, mlflow_server, tmp_path):
    root = new_project(tmp_path / "first", f'mlflow_uri = "{mlflow_server}"')
    run(root)
    assert results(root) == results(built)
    assert not (root / ".timescore/mlflow").exists()
    client = mlflow.MlflowClient(mlflow_server, mlflow_server)
    run_id = client.get_model_version_by_alias("heart", "champion").run_id
    assert "model/MLmodel" in [file.path for file in client.list_artifacts(run_id, "model")]

    other = new_project(tmp_path / "second", f'mlflow_uri = "{mlflow_server}"')
    put(other, "references/heart", course("liver"), **COURSE)
    run(other)
    assert "belongs to another project" in detail(other, "heart")
    assert sql(other, "FROM scores") == []
    assert run(root) == 0
    with (other / "timescore.toml").open("a") as config:
        config.write('\nmlflow_prefix = "second"')
    run(other)
    assert len(sql(other, "FROM scores")) == 8
    assert {"heart", "second.heart"} <= {model.name for model in client.search_registered_models()}


@patch.dict(os.environ)  # Dask sets variables, with which no later command could be forked
def test_folds_and_chunks_on_two_dask_workers_give_the_local_results(built, project):
    shutil.rmtree(project / ".timescore/store")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        with (project / "timescore.toml").open("a") as config:
            config.write(f'dask_scheduler = "{cluster.scheduler_address}"')
        run(project)
        with cluster.get_client() as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert results(project) == results(built)
    # The folds; then the cohort's composition and dates.
    assert sum(done.values()) == 4 + 2 and min(done.values()) > 0
