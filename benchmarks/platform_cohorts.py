"""A project of many cohorts: `status`, a sensor tick, and adding one more."""

import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg
from timescore_assets.assets.task import carry_out
from timescore_assets.plan import Plan
from watchdog.events import FileOpenedEvent, FileSystemEventHandler
from watchdog.observers import Observer

from benchmarks.measure import TIMESCORE, time_call, time_process
from timescore_assets.definitions import TASKS, project_definitions
from timescore_assets.defs.instance import open_instance
from timescore_assets.operations.demo import write_dataset
from timescore_assets.project.layout import Project
from timescore_assets.publishing import publish
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course


def main() -> None:
    with TemporaryDirectory() as folder:
        project = _with_models(Path(folder))
        for first, size in ((0, 50), (50, 500)):
            _fill(project, range(first, size))
            print(f"{size} cohorts")
            with _others_opened(project, f"new{size}") as opened:
                print(f"  status: {_timed('status', folder, 3)}")
                print(f"  sensor tick: {_tick(project)}")
                write_dataset(project.data / "cohorts" / f"new{size}", simulate_cohort(seed=size), {})
                print(f"  run with one more: {_timed('run', folder, 1)}")
            print(f"  other cohorts' expression files opened: {len(opened)}")


def _timed(command, folder, repeats):
    return time_process([TIMESCORE, command, "--project", folder], repeats)


def _with_models(root):
    (root / "timescore.toml").write_text("report = false")
    project = Project.create(root)
    write_dataset(project.data / "references" / "heart", simulate_course(), {})
    write_dataset(project.data / "compendia" / "tissues", simulate_atlas(), {})
    time_process([TIMESCORE, "run", "--project", root])
    return project


def _fill(project, seeds):
    """The cohorts' steps are carried out without Dagster, whose history would take most of the time."""
    for seed in seeds:
        write_dataset(project.data / "cohorts" / f"c{seed}", simulate_cohort(seed=seed), {})
    plan = Plan(project)
    for seed in seeds:
        for step in plan.recipe("cohort", f"c{seed}").steps:
            carry_out(project, step, TASKS["cohort"][step.name])
    assert {standing.state for standing in publish(project)} == {"fresh"}


def _tick(project):
    loaded = project_definitions(Plan(project)).get_repository_def()
    sensor = loaded.get_sensor_def("data_landed")
    with open_instance(project) as instance:
        context = dg.build_sensor_context(instance, repository_def=loaded)
        return time_call(lambda: sensor.evaluate_tick(context), repeats=3)[1]


@contextmanager
def _others_opened(project, own):
    opened = set()

    class Listener(FileSystemEventHandler):
        def on_opened(self, event):
            path = event.src_path
            if (
                path.endswith(("expression.tsv", "values.parquet"))
                and "/cohorts/" in path
                and own not in path
            ):
                opened.add(path)

    observer = Observer()
    observer.schedule(Listener(), project.root, recursive=True, event_filter=[FileOpenedEvent])
    observer.start()
    yield opened
    time.sleep(1)
    observer.stop()
