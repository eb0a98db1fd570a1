import random
import shutil
import signal
import subprocess
import time
from collections import Counter

import pytest

import timescore as ts
from tests.assets.projects import (
    COURSE,
    PATIENCE,
    TIMESCORE,
    cohort,
    course,
    dagster_runs,
    new_project,
    put,
    registry,
    results,
    run,
    sql,
    states,
)
from tests.forks import forked
from tests.real import program
from timescore_assets.defs.instance import open_instance
from timescore_assets.project.layout import Project


def start(root):
    return forked(ts.run, project=root)


def timed(root):
    process, began = start(root), time.monotonic()
    process.join(PATIENCE)
    assert process.exitcode == 0
    return time.monotonic() - began


@pytest.fixture(scope="module")
def changed(built, tmp_path_factory):
    """A project that needs a refit and a rescoring, what an undisturbed run makes of it, and in how long."""
    root = shutil.copytree(built, tmp_path_factory.mktemp("changed") / "project")
    put(root, "references/heart", course(seed=5), **COURSE)
    undisturbed = shutil.copytree(root, root.with_name("undisturbed"))
    seconds = timed(undisturbed)
    return root, results(undisturbed), seconds


def assert_recovered(root, expected):
    assert results(root) == expected
    assert all(one.is_finished for one in dagster_runs(root))
    with registry(root) as client:
        runs = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    assert {one.info.status for one in runs} == {"FINISHED"}
    assert (
        max(Counter((one.info.run_name, one.data.tags["timescore.fingerprint"]) for one in runs).values())
        == 1
    )
    with open_instance(Project.open(root)) as instance:
        events = instance.get_latest_materialization_events(instance.all_asset_keys()).values()
    described = (event.asset_materialization.metadata for event in events)
    shown = {one["fingerprint"].value for one in described if "Does not apply" not in one["result"].text}
    assert shown == {row[0] for row in sql(root, "SELECT fingerprint FROM steps WHERE is_current")}
    assert not list(root.glob("results/**/.timescore-files/*/"))


@pytest.mark.parametrize("seed", range(3))
def test_the_run_after_sigkills_ends_as_an_undisturbed_one_does(changed, tmp_path, seed):
    """Each process takes up what the last one left, and is killed in its turn."""
    source, expected, seconds = changed
    root, chance = shutil.copytree(source, tmp_path / "project"), random.Random(seed)
    for share in ((seed + chance.random()) / 3, *(chance.uniform(0.1, 0.4) for _ in range(3))):
        process, moment = start(root), time.monotonic() + seconds * share
        while time.monotonic() < moment and process.is_alive():
            assert sql(root, "SELECT count(*) FROM scores")[0][0] in (0, 8)
            assert (root / "results/cohorts/batch/scores.tsv").read_text().count("\n") == 9
            time.sleep(0.1)
        process.kill()
        process.join()
    run(root)
    assert_recovered(root, expected)


def test_a_first_run_survives_sigkill_while_each_store_is_being_made(built, tmp_path):
    root = new_project(tmp_path)
    for half_made in (
        ".timescore/.staging-*/dagster/history/runs.db",
        ".timescore/mlflow/.staging-*/mlflow.db",
    ):
        process = start(root)
        while process.is_alive() and not _exists(root, half_made):
            time.sleep(0.005)
        process.kill()
        process.join()
    run(root)
    assert_recovered(root, results(built))


def _exists(root, pattern):
    try:
        return any(root.glob(pattern))
    except FileNotFoundError:  # a folder was renamed in mid-search
        return False


def test_ctrl_c_stops_a_run_and_is_no_failure(project):
    for seed in range(6):
        put(project, f"cohorts/more{seed}", cohort(seed))
    process = subprocess.Popen([TIMESCORE, "run"], cwd=project, stderr=subprocess.PIPE, text=True)
    assert "raw tables" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 130
    assert set(states(project).values()) == {"fresh", "stale"} and states(project)["more5"] == "stale"


_FILLING = """
mount -t tmpfs -o size=64m disk "$1" && cp -a "$2/." "$1" && cd "$1" || exit 9
for spare in 8 300 900; do
  [ $spare = 8 ] || "$4" status || exit 7
  head -c $(( ($(df -k --output=avail . | tail -1) - spare) * 1024 )) /dev/zero > filler
  "$4" run && exit 8
  rm filler
done
"$4" run && cp -a . "$3"
"""


def test_a_full_disk_gets_a_message_and_the_next_run_finishes(changed, tmp_path):
    source, expected, _ = changed
    private = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    (tmp_path / "disk").mkdir()
    folders = [tmp_path / "disk", source, tmp_path / "after"]
    done = subprocess.run(
        [*private, "sh", "-c", _FILLING, "sh", *folders, TIMESCORE], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Error: ") >= 3 and "Traceback" not in done.stderr, done.stderr
    errors = [line for line in done.stderr.splitlines() if line.startswith("Error: ")]
    assert all("/" in line for line in errors), errors
    assert set(states(tmp_path / "after").values()) == {"fresh"}
    assert_recovered(tmp_path / "after", expected)
