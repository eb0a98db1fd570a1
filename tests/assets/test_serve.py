"""One server for the whole file, so the tests run in order and the last stops it."""

import json
import os
import shutil
import signal
import socket

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.assets.projects import (
    COURSE,
    PATIENCE,
    cohort,
    command,
    course,
    dagster_runs,
    put,
    sql,
    wait_for,
    watched_environment,
    work_since,
)
from tests.assets.served import fetch, free_ports, serving
from tests.real import program

COHORT_ASSETS = {"raw_tables", "timing_scores_on_heart", "physioscores_on_tissues", "summary"}


@pytest.fixture(scope="module")
def served(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with serving(shutil.copytree(built, folder / "project"), watched_environment(folder / "watch")) as server:
        yield server


def scores(served, name):
    return sql(served.root, "SELECT * EXCLUDE (cohort, fingerprint) FROM scores WHERE cohort = ?", name)


def test_a_cohort_that_lands_is_scored_and_nothing_else_runs(served):
    before = len(dagster_runs(served.root))
    for file in served.root.glob("data/*/*/*"):
        file.touch()
    put(served.root, "cohorts/landed", cohort())
    assert wait_for(lambda: scores(served, "landed")) == scores(served, "batch")
    served.settle()
    assert work_since(served.root, before) == [("cohort landed", COHORT_ASSETS)]


def test_materialising_from_the_ui_gives_what_the_command_gives(served):
    expected = scores(served, "batch")
    sensor = (
        '{repositoryLocationName: "timescore", repositoryName: "__repository__", sensorName: "data_landed"}'
    )
    found = served.graphql(f"{{sensorOrError(sensorSelector: {sensor}) {{... on Sensor {{id}}}}}}")
    served.graphql(
        "mutation($id: String) {stopSensor(id: $id) {__typename}}", id=found["sensorOrError"]["id"]
    )
    shutil.rmtree(served.root / ".timescore/store/cohorts/batch")
    job = {
        "repositoryLocationName": "timescore",
        "repositoryName": "__repository__",
        "jobName": "__ASSET_JOB",
    }
    parameters = {
        "selector": job | {"assetSelection": [{"path": ["cohorts", name]} for name in COHORT_ASSETS]},
        "executionMetadata": {"tags": [{"key": "dagster/partition", "value": "batch"}]},
    }
    launch = (
        "mutation($p: ExecutionParams!) {launchRun(executionParams: $p) {... on LaunchRunSuccess {run {id}}}}"
    )
    run_id = served.graphql(launch, p=parameters)["launchRun"]["run"]["id"]
    (run,) = wait_for(lambda: [r for r in dagster_runs(served.root) if r.run_id == run_id and r.is_finished])
    served.graphql(f"mutation {{startSensor(sensorSelector: {sensor}) {{__typename}}}}")
    assert run.is_success
    assert scores(served, "batch") == expected


def test_run_succeeds_while_serving(served):
    put(served.root, "cohorts/by_command", cohort(2))
    command("run", "--project", served.root)
    assert len(scores(served, "by_command")) == 8
    for name in ("by_command", "landed"):
        shutil.rmtree(served.root / "data/cohorts" / name)
    wait_for(lambda: sql(served.root, "SELECT DISTINCT cohort FROM scores") == [("batch",)])


def test_a_new_reference_scores_the_cohorts_without_a_restart_even_after_a_mistyped_setting(served):
    before, config = len(dagster_runs(served.root)), served.root / "timescore.toml"
    good = config.read_text()
    config.write_text("reports = false")
    put(served.root, "references/liver", course("liver", seed=3), **COURSE)
    wait_for(lambda: served.has_said("Did you mean 'report'"))
    served.graphql("mutation {reloadWorkspace {__typename}}")  # which leaves Dagster with no assets
    config.write_text(good)
    wait_for(lambda: len(scores(served, "batch")) == 16)
    assert work_since(served.root, before)[1:] == [("cohort batch", {"timing_scores_on_liver", "summary"})]
    wait_for(lambda: served.has_said("references/liver is fresh. Version 1 is champion."))


def test_the_lineage_a_partition_and_a_comparison_show_in_a_browser(served):
    runs = [row[0] for row in sql(served.root, "SELECT run_id FROM models WHERE kind = 'reference'")]
    pages = {
        f"{served.dagster}/asset-groups": ["reference_heart", "reference_liver", "compendium_tissues"],
        f"{served.dagster}/assets/cohorts/timing_scores_on_heart?view=partitions&partition=batch": [
            "8 of 8 samples are dated.",
            "control1_day4",
        ],
        f'{served.mlflow}/#/compare-runs?runs={json.dumps(runs)}&experiments=["1"]': [
            "Comparing 2 Runs",
            "liver",
        ],
    }
    outside = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.route(
            lambda url: "//127.0.0.1:" not in url,
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        for url, texts in pages.items():
            page.goto(url, timeout=PATIENCE * 1000)
            for text in texts:
                expect(page.get_by_text(text).first).to_be_attached(timeout=PATIENCE * 1000)
    assert outside == []


def test_an_alias_moved_in_mlflow_rescores_the_cohorts(served):
    def scored_by(version):
        return sql(served.root, "FROM scores WHERE reference = 'heart' AND model_version = ?", version)

    put(served.root, "references/heart", course(seed=5), **COURSE)
    wait_for(lambda: scored_by(2))
    fetch(
        f"{served.mlflow}/ajax-api/2.0/mlflow/registered-models/alias",
        {"name": "heart", "alias": "champion", "version": "1"},
    )
    wait_for(lambda: scored_by(1) and not scored_by(2))


def test_a_busy_port_and_a_second_server_get_a_message(served, project):
    assert "being served already" in command("serve", "--project", served.root, code=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        refused = command(
            "serve", "--project", project, "--port", *free_ports(1), "--mlflow-port", port, code=1
        )
    assert f"Port {port} is busy" in refused.stderr and "--mlflow-port" in refused.stderr


def test_only_loopback_is_used_and_ctrl_c_in_mid_run_leaves_nothing_behind(served):
    put(served.root, "cohorts/last", cohort(3))
    wait_for(lambda: any(run.status.value in ("STARTING", "STARTED") for run in dagster_runs(served.root)))
    family = psutil.Process(served.process.pid).children(recursive=True)
    listening = {
        c.laddr.ip
        for c in psutil.net_connections()
        if c.pid in {p.pid for p in family} and c.status == "LISTEN"
    }
    os.killpg(served.process.pid, signal.SIGINT)
    assert served.process.wait(PATIENCE) == 0
    assert listening == {"127.0.0.1"}
    assert [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
    assert all(run.is_finished for run in dagster_runs(served.root))
    assert (served.root.parent / "watch/outside").read_text() == ""
