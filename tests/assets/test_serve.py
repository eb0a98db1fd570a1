"""One server for the whole file, so the tests run in order and the last stops it."""

import json
import os
import re
import shutil
import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urljoin, urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.assets.backfills import not_green
from tests.assets.projects import (
    COHORT_ASSETS,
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
from tests.assets.served import LOCATION, fetch, free_ports, serving
from tests.real import program
from timescore_assets.defs.instance import LANE_TAG
from timescore_assets.project.state_files import locked

MODELS = ("heart", "liver", "tissues")


@pytest.fixture(scope="module")
def served(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with serving(shutil.copytree(built, folder / "project"), watched_environment(folder / "watch")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    """Its cache keeps the UIs' scripts compiled. Playwright's `route` would turn that off."""
    addresses, only_loopback = [], "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program("chromium"), args=[only_loopback, "--no-proxy-server", "--disable-gpu"]
        )
        context = chromium.new_context(reduced_motion="reduce")
        context.set_default_timeout(PATIENCE * 1000)
        context.on("request", lambda request: addresses.append(request.url))
        yield context
    assert [address for address in addresses if "//127.0.0.1:" not in address] == []


@pytest.fixture
def page(browser):
    """An open page of Dagster's keeps its server busy."""
    with closing(browser.new_page()) as opened:
        yield opened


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
    expected, keys = scores(served, "batch"), [{"path": ["cohorts", name]} for name in COHORT_ASSETS]
    with served.without_sensor():
        shutil.rmtree(served.root / ".timescore/store/cohorts/batch")
        (run,) = served.launch(
            {
                "selector": LOCATION | {"jobName": "__ASSET_JOB", "assetSelection": keys},
                "executionMetadata": {"tags": [{"key": "dagster/partition", "value": "batch"}]},
            }
        )
    assert run.is_success
    assert scores(served, "batch") == expected


def test_a_newcomer_is_scored_while_a_slow_step_is_held(served):
    def is_held():
        lanes = (run.tags.get(LANE_TAG) for run in dagster_runs(served.root) if run.status.value == "STARTED")
        return "slow" in lanes

    with locked(served.root / ".timescore", "slow"):
        put(served.root, "cohorts/landed", cohort(), by="condition", baseline="control")
        wait_for(is_held)
        put(served.root, "cohorts/newcomer", cohort(4))
        wait_for(lambda: scores(served, "newcomer"))
        assert is_held() and sql(served.root, "FROM delay") == []
    wait_for(lambda: sql(served.root, "FROM delay"))


def test_run_succeeds_while_serving(served):
    put(served.root, "cohorts/by_command", cohort(2))
    command("run", "--project", served.root)
    assert len(scores(served, "by_command")) == 8
    for name in ("by_command", "landed", "newcomer"):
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
    rescoring = {"timing_scores_on_liver", "summary", "verdicts"}
    assert work_since(served.root, before)[1:] == [("cohort batch", rescoring)]
    wait_for(lambda: served.has_said("references/liver is fresh. Version 1 is champion."))


def test_the_lineage_a_partition_and_a_comparison_show_in_a_browser(served, page):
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
    for url, texts in pages.items():
        page.goto(url)
        for text in texts:
            expect(page.get_by_text(text).first).to_be_attached()


def wait_until_dagster_agrees(served, state):
    def agrees():
        shown = served.shown("batch")
        marks = {found["fingerprint"] for found in shown.values() if "fingerprint" in found}
        has_failed = any("failed" in found for found in shown.values())
        current = {mark for (mark,) in sql(served.root, "SELECT fingerprint FROM steps WHERE is_current")}
        return marks == current and has_failed == (state == "failed") and shown

    wait_for(lambda: sql(served.root, "FROM datasets WHERE name = 'batch' AND state = ?", state))
    shown, status = wait_for(agrees), json.loads(command("status", "--json", "--project", served.root).stdout)
    assert {one["name"]: one["state"] for one in status} == dict.fromkeys(MODELS, "fresh") | {"batch": state}
    assert state == "failed" or wait_for(lambda: not not_green(served.graphql))
    assert status[0]["detail"] in shown["references/heart/model"]["result"]
    return shown


def test_an_alias_moved_in_mlflow_rescores_the_cohorts_and_dagster_follows(served):
    def scored_by(version):
        return sql(served.root, "FROM scores WHERE reference = 'heart' AND model_version = ?", version)

    put(served.root, "references/heart", course(seed=5), **COURSE)
    wait_for(lambda: scored_by(2))
    wait_until_dagster_agrees(served, "fresh")
    fetch(
        f"{served.mlflow}/ajax-api/2.0/mlflow/registered-models/alias",
        {"name": "heart", "alias": "champion", "version": "1"},
    )
    wait_for(lambda: scored_by(1) and not scored_by(2))
    shown = wait_until_dagster_agrees(served, "fresh")
    assert "MLflow run of reference heart, version 1" in shown["cohorts/timing_scores_on_heart"]


def test_dagster_follows_a_file_that_breaks_and_is_restored(served):
    expression = served.root / "data/cohorts/batch/expression.tsv"
    sound = expression.read_text()
    for text, state in ((sound + "BROKEN\toops\n", "failed"), (sound, "fresh")):
        expression.write_text(text)
        wait_until_dagster_agrees(served, state)


def test_nightly_is_launched_by_hand_as_the_ui_does_it(served):
    """Preview tick result, then Launch all. The parameters are those of the UI's buildExecutionParamsList."""
    preview = """mutation($s: ScheduleSelector!) {scheduleDryRun(selectorData: $s, timestamp: 1893463200) {
        ... on DryRunInstigationTick {evaluationResult {error {message} runRequests {
            runConfigYaml jobName tags {key value}
            assetSelection {path} assetChecks {name assetKey {path}}}}}}}"""

    def previewed():
        found = served.graphql(preview, s=LOCATION | {"scheduleName": "nightly"})["scheduleDryRun"]
        assert not found["evaluationResult"]["error"]
        return len(requests := found["evaluationResult"]["runRequests"]) == 2 and requests

    def parameters(request):
        chosen = {
            "assetSelection": request["assetSelection"],
            "assetCheckSelection": request["assetChecks"] or [],
        }
        return {
            "runConfigData": request["runConfigYaml"],
            "selector": LOCATION | {"jobName": request["jobName"] or "update"} | chosen,
            "mode": "default",
            "executionMetadata": {"tags": request["tags"]},
        }

    with served.without_sensor():
        put(served.root, "cohorts/night", cohort(2), report=True)
        runs = served.launch(*map(parameters, wait_for(previewed)))
    assert [run.is_success for run in runs] == [True, True]
    assert "depth" in {check.name for check in runs[0].asset_check_selection}
    assert sql(served.root, "SELECT state FROM datasets WHERE name = 'night'") == [("fresh",)]


def test_the_index_a_report_and_both_uis_link_to_each_other(served, page):
    def follow(text):
        page.goto(urljoin(page.url, page.get_by_role("link", name=text).first.get_attribute("href")))

    index, report = served.printed["Results"], urljoin(served.printed["Results"], "cohorts/night/report.html")
    page.goto(index)
    follow("night")
    assert page.url == report
    follow("Dagster")
    follow(report)
    follow("MLflow")
    follow("heart v2")
    follow("Dagster")
    expect(page.get_by_text("Registered as version 2. Version 1 is champion").first).to_be_attached()
    follow(index)
    follow("MLflow")
    follow("All results")
    assert page.url == index


def test_execute_all_works_in_a_browser_and_the_check_links_to_the_report(served, page):
    before = len(dagster_runs(served.root))
    page.goto(f"{served.dagster}/assets/cohorts/verdicts?view=checks")
    page.get_by_role("button", name="Execute all").click()
    (run,) = wait_for(lambda: [run for run in dagster_runs(served.root)[before:] if run.is_finished])
    assert run.is_success
    query = """{all: assetCheckExecutions(assetKey: {path: ["cohorts", "verdicts"]}, limit: 2,
        checkName: "cultures_pass") {
            runId evaluation {partition metadataEntries {... on UrlMetadataEntry {url}}}}}"""
    found = {
        e["evaluation"]["partition"]: e for e in served.graphql(query)["all"] if e["runId"] == run.run_id
    }
    assert found.keys() == {"batch", "night"}
    report = urljoin(served.printed["Results"], "cohorts/night/report.html")
    assert {"url": report} in found["night"]["evaluation"]["metadataEntries"]


def test_dagster_obeys_its_own_pages_a_tunnel_and_a_proxy_and_no_other_site(served, page):
    def status(method, path, headers):
        with closing(HTTPConnection(urlsplit(served.dagster).netloc, timeout=PATIENCE)) as connection:
            body = json.dumps({"query": "{version}"}) if method == "POST" else None
            connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
            return connection.getresponse().status

    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": "graphql-ws",
    }
    for headers, is_obeyed in (
        ({"Origin": served.dagster, "Sec-Fetch-Site": "same-origin"}, True),
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, True),  # ssh -L
        ({"Host": "127.0.0.1", "Origin": "http://127.0.0.1"}, True),  # the manual's proxy
        ({"Host": "example.org", "Origin": served.dagster}, False),
        ({"Origin": "https://example.org"}, False),
        ({"Origin": "http://127.0.0.1.example.org"}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://127.0.0.1", "Sec-Fetch-Site": "cross-site"}, False),  # through that proxy
    ):
        found = status("POST", "/graphql?op=Version", headers), status("GET", "/graphql", headers | upgrade)
        assert found == ((200, 101) if is_obeyed else (403, 403)), headers
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert [status("GET", "/runs", link | {"Sec-Fetch-Dest": d}) for d in ("document", "iframe")] == [
        200,
        403,
    ]

    order = "/graphql?" + urlencode({"query": "mutation {reloadWorkspace {__typename}}"})
    assert status("GET", order, {}) == status("GET", order, link) == 403
    page.goto(served.printed["Results"].replace("index.html", "cohorts/"))  # a page of another server
    with page.expect_response(f"{served.dagster}/graphql") as answer:
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'})", f"{served.dagster}/graphql")
    assert answer.value.status == 403


def test_mlflows_assistant_is_refused_and_its_other_guards_stand(served):
    def status(path, **headers):
        with closing(HTTPConnection(served.mlflow.removeprefix("http://"), timeout=60)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    models = "/ajax-api/2.0/mlflow/registered-models/search"
    assert status("/ajax-api/3.0/mlflow/assistant/config") == status(models, Host="example.org") == 403
    assert status(models) == 200


def test_every_link_to_mlflow_lands_on_the_runs(served, page):
    expected = {served.printed["MLflow"]: "liver v1"}
    for path in ("index.html", "cohorts/night/report.html"):
        (link,) = re.findall(r'href="([^"]+)">MLflow<', (served.root / "results" / path).read_text())
        expected[link] = "liver v1"
    for label, link in (entry for found in served.shown("night").values() for entry in found.items()):
        # Those that were recorded before this server started name the default port.
        if (run := re.fullmatch(r"MLflow run of \w+ (\w+), version (\d)", label)) and served.mlflow in link:
            expected[link] = f"{run[1]} v{run[2]}"
    assert set(expected.values()) == {"heart v1", "heart v2", "liver v1", "tissues v1"}
    for link, name in expected.items():
        page.goto("about:blank")
        page.goto(link)
        expect(page.get_by_text(name).first).to_be_visible()
        assert "/runs" in page.url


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
