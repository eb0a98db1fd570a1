"""A project of many cohorts: `status`, a sensor tick, and adding one more."""

import shutil
import time
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import dagster as dg
from watchdog.events import FileOpenedEvent, FileSystemEventHandler
from watchdog.observers import Observer

from benchmarks.measure import TIMESCORE, publish_cost, publish_ratio, time_call, time_process
from timescore_assets.definitions import project_definitions
from timescore_assets.defs.caching import compute
from timescore_assets.defs.groups import plan_of
from timescore_assets.defs.instance import match_plan, open_instance
from timescore_assets.defs.resources import project_resources
from timescore_assets.operations.demo import write_dataset
from timescore_assets.project.layout import Project
from timescore_assets.publishing.results import publish
from timescore_assets.store.cache import RECORD
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course


def main(sizes=(50, 500)) -> None:
    with TemporaryDirectory() as folder:
        project, more = _with_models(Path(folder)), []
        for first, size in pairwise((0, *sizes)):
            _fill(project, range(first, size))
            publish_cost(f"status {size}", _timed("status", folder, 3))
            publish_cost(f"tick {size}", _tick(project, 3))
            more.append(median(_one_more(project, size, turn) for turn in range(3)))
            with _others_opened(project, f"new{size}_3") as opened:  # untimed, since listening has a cost
                _tick(project, 1)
                _one_more(project, size, 3)
            assert not opened, "Another cohort's expression data was opened."
    publish_ratio("among 500", more[1], more[0])


def _one_more(project, size, turn):
    write_dataset(project.data / "cohorts" / f"new{size}_{turn}", simulate_cohort(seed=size + turn), {})
    return _timed("run", project.root, 1).cpu


def _timed(command, folder, repeats):
    return time_process([TIMESCORE, command, "--project", folder], repeats)


def _with_models(root):
    (root / "timescore.toml").write_text("report = false")
    project = Project.create(root)
    write_dataset(project.data / "references" / "heart", simulate_course(), {})
    write_dataset(project.data / "compendia" / "tissues", simulate_atlas(), {})
    time_process([TIMESCORE, "run", "--project", root])
    return project


def _fill(project, numbers):
    """With copies of one cohort, which is scored once. Dagster's history is left without their runs."""
    study, resources, made = simulate_cohort(), project_resources(project), {}
    for number in numbers:
        write_dataset(project.data / "cohorts" / f"c{number}", study, {})

    def make(step, folder):
        if step.needs and (first := made.get(step.node.key)):
            shutil.copytree(first[0], folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(RECORD))
            return first[1]
        made[step.node.key] = step.folder, compute(plan, step, resources, folder)
        return made[step.node.key][1]

    plan = plan_of(project)
    for name in (f"c{number}" for number in numbers):
        while undone := [step for step in plan.recipe("cohort", name).steps if not step.done]:
            plan.store.compute(undone[0], partial(make, undone[0]))
        for step in plan.recipe("cohort", name).steps:
            plan.store.mark_shown(step.node.key, name, step.outcome)
    with open_instance(project) as instance:
        match_plan(instance, plan)
    assert {standing.state for standing in publish(plan).standings} == {"fresh"}


def _tick(project, repeats):
    loaded = project_definitions(project).get_repository_def()
    sensor = loaded.get_sensor_def("data_landed")
    with open_instance(project) as instance:
        resources = {"store": project_resources(project)["store"]}
        context = dg.build_sensor_context(
            instance_ref=instance.get_ref(), repository_def=loaded, resources=resources
        )
        return time_call(lambda: sensor.evaluate_tick(context), repeats)[1]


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
