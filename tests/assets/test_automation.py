import time

import dagster as dg
import pytest
from watchdog.events import FileOpenedEvent, FileSystemEventHandler
from watchdog.observers import Observer

from tests.assets.projects import (
    COURSE,
    cohort,
    command,
    course,
    detail,
    plan,
    put,
    run,
    sql,
    states,
    wait_for,
)
from timescore_assets.definitions import project_definitions
from timescore_assets.defs.instance import COMMAND_TAG, DATASET_TAG, open_instance
from timescore_assets.project.layout import Project


@pytest.fixture
def instance(project):
    (project / "timescore.toml").write_text("report = false\nquiet_seconds = 0")
    with open_instance(Project.open(project)) as opened:
        yield opened


def repository(project):
    return project_definitions(Project.open(project)).get_repository_def()


def resources(project):
    return {"store": plan(project).store}


def tick(project, instance):
    loaded = repository(project)
    with dg.build_sensor_context(
        instance_ref=instance.get_ref(), repository_def=loaded, resources=resources(project)
    ) as context:
        return loaded.get_sensor_def("data_landed").evaluate_tick(context).run_requests


def night(project, instance):
    loaded = repository(project)
    # A context that is left open undoes Dagster's current instance whenever it is collected.
    with dg.build_schedule_context(instance, repository_def=loaded, resources=resources(project)) as context:
        return loaded.get_schedule_def("nightly").evaluate_tick(context).run_requests


def add_run(instance, tags, status):
    return instance.add_run(dg.DagsterRun("__ASSET_JOB", tags=tags, status=status))


def test_the_sensor_and_the_schedule_are_on_by_default(project):
    loaded = repository(project)
    assert [one.default_status.value for one in (*loaded.sensor_defs, *loaded.schedule_defs)] == [
        "RUNNING"
    ] * 2


def test_the_sensor_waits_until_a_data_set_has_lain_still(project, instance):
    put(project, "cohorts/second", cohort(2))
    assert [request.partition_key for request in tick(project, instance)] == ["second"]
    (project / "timescore.toml").write_text("report = false\nquiet_seconds = 3600")
    assert tick(project, instance) == []


def test_a_run_that_was_killed_is_not_repeated_until_the_night(project, instance):
    put(project, "cohorts/second", cohort(2))
    (request,) = tick(project, instance)
    started = add_run(instance, request.tags, dg.DagsterRunStatus.STARTED)
    assert tick(project, instance) == []
    instance.report_run_failed(started)
    assert tick(project, instance) == tick(project, instance) == []
    assert "ended early" in detail(project, "second")
    assert [request.partition_key for request in night(project, instance)] == ["second"]
    run(project)
    assert states(project)["second"] == "fresh"


def test_the_sensor_ends_the_run_of_a_command_that_died(project, instance):
    dead = add_run(instance, {COMMAND_TAG: "run"}, dg.DagsterRunStatus.STARTED)
    tick(project, instance)
    assert instance.get_run_by_id(dead.run_id).is_finished


def test_work_that_was_stopped_in_a_command_is_taken_up(project, instance):
    put(project, "cohorts/second", cohort(2))
    (request,) = tick(project, instance)
    add_run(instance, request.tags | {COMMAND_TAG: "run"}, dg.DagsterRunStatus.FAILURE)
    assert [request.partition_key for request in tick(project, instance)] == ["second"]


def test_one_night_catches_up_with_everything(project, instance):
    assert night(project, instance) == []
    put(project, "references/heart", course(seed=5), **COURSE)
    put(project, "cohorts/second", cohort(2))
    requests, job = night(project, instance), repository(project).get_job("update")
    assert [r.tags[DATASET_TAG] for r in requests] == ["reference heart", "cohort batch", "cohort second"]
    for r in requests:
        job.execute_in_process(r.run_config, instance, r.partition_key, asset_selection=r.asset_selection)
    assert sql(project, "SELECT DISTINCT cohort, model_version FROM scores ORDER BY 1") == [
        ("batch", 2),
        ("second", 2),
    ]
    assert night(project, instance) == []


def test_status_a_tick_and_one_more_cohort_open_no_other_expression_data(project, instance):
    opened = []

    class Listener(FileSystemEventHandler):
        def on_opened(self, event):
            opened.append(event.src_path)

    time.sleep(2.5)  # the checksum of a younger file is not remembered
    run(project)
    observer = Observer()
    observer.schedule(Listener(), project, recursive=True, event_filter=[FileOpenedEvent])
    observer.start()
    try:
        command("status", "--project", project)
        tick(project, instance)
        put(project, "cohorts/second", cohort(2))
        run(project)
        (project / "workspace.yaml").read_bytes()
        wait_for(lambda: any(path.endswith("workspace.yaml") for path in opened))
    finally:
        observer.stop()
    assert states(project)["second"] == "fresh"
    read = [path for path in opened if path.endswith(("expression.tsv", "values.parquet"))]
    assert [path for path in read if "/batch/" in path] == []
    assert {path.split("/")[-2] for path in read if path.endswith(".tsv")} <= {"second"}
