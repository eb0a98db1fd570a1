"""Tiny simulated projects, and ways to look into them."""

import os
import shutil
import subprocess
import time

import dagster as dg
import duckdb
import polars as pl

from tests.forks import PATIENCE, finished
from tests.forks import TIMESCORE as TIMESCORE
from tests.installs import read_only_wheel
from tests.once import once
from timescore_assets.defs.groups import plan_of
from timescore_assets.defs.instance import COHORTS, DATASET_TAG, open_instance
from timescore_assets.operations.demo import write_dataset
from timescore_assets.operations.run import run_project
from timescore_assets.project.layout import Project
from timescore_assets.publishing.results import publish
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course

GENES = 800
DAYS = (0, 3, 6, 9, 12)
COURSE = {"time": "day", "group": "cell_line"}
COHORT_ASSETS = {
    *("raw_tables", "timing_scores_on_heart", "physioscores_on_tissues"),
    *("composition_on_tissues", "summary", "verdicts"),
}
RESULT_TABLES = (
    "scores",
    "score_history",
    "physioscores",
    "genes",
    "held_out",
    "metrics",
    "datasets",
    "inputs",
)


def course(lineage="heart", seed=0):
    return simulate_course(lineage, GENES, lines=4, times=DAYS, seed=seed)


def cohort(seed=1):
    return simulate_cohort(genes=GENES, lines=2, times=(4, 8), seed=seed)


def put(root, path, study, **settings):
    """In place of any data set of that name."""
    folder = root / "data" / path
    write_dataset(draft := folder.with_name(".new"), study, settings)
    if folder.exists():
        folder.rename(folder.with_name(".old"))
    draft.rename(folder)
    shutil.rmtree(folder.with_name(".old"), ignore_errors=True)
    return folder


def new_project(root, config=""):
    """The reference `heart`, the compendium `tissues` and the cohort `batch`, not yet run."""
    Project.create(root)
    (root / "timescore.toml").write_text(f"report = false\nquiet_seconds = 2\n{config}")
    put(root, "references/heart", course(), **COURSE)
    put(root, "compendia/tissues", simulate_atlas(GENES))
    put(root, "cohorts/batch", cohort())
    return root


def run(root):
    """What `timescore run` does, in this process. Gives the number of Dagster runs."""
    return run_project(Project.open(root))[1]


def command(*arguments, code=0, env=None):
    done = finished(*arguments, env=env)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def built_project():
    return once("built", lambda folder: run(new_project(folder / "project"))) / "project"


def demo_project():
    """As a new user makes it: with a wheel, in a new interpreter, and with no kernel or catalogue at hand."""

    def make(folder):
        caches = {
            "XDG_CACHE_HOME": str(folder / "cache"),
            "MPLCONFIGDIR": f"{os.environ['XDG_CACHE_HOME']}/matplotlib",
        }
        typed, env = [read_only_wheel(folder), "demo", "project"], watched_environment(folder / "watch")
        done = subprocess.run(typed, cwd=folder, env=env | caches, capture_output=True, text=True)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr

    return once("demo", make) / "project"


def plan(root):
    return plan_of(Project.open(root))


def standings(root):
    return publish(plan(root)).standings


def states(root):
    return {s.recipe.dataset.name: s.state for s in standings(root)}


def detail(root, name):
    return next(s.detail for s in standings(root) if s.recipe.dataset.name == name)


def sql(root, query, *parameters):
    with _database(root) as database:
        return database.execute(query, parameters).fetchall()


def _database(root):
    return duckdb.connect(root / "results" / "timescore.duckdb", read_only=True)


def results(root):
    """Everything that two runs on the same data must agree on."""
    queries = {name: f"FROM {name}" for name in RESULT_TABLES} | {
        "models": "SELECT * EXCLUDE (run_id) FROM models"
    }
    with _database(root) as database:
        tables = {
            name: database.execute(f"{query} ORDER BY ALL").fetchall() for name, query in queries.items()
        }
    return tables | {str(p.relative_to(root)): p.read_bytes() for p in root.glob("results/**/*.tsv")}


def table(root, path):
    return pl.read_csv(root / "results" / path, separator="\t")


def dagster_runs(root):
    """Oldest first."""
    with open_instance(Project.open(root)) as instance:
        return instance.get_runs(ascending=True)


def dagster_state(root):
    """What Dagster's pages show for each asset and data set: its latest fingerprint, or that it failed."""
    current, shown = plan(root), {}
    with open_instance(current.project) as instance:
        for recipe in current.recipes:
            name = recipe.dataset.name
            for node in (*(step.node for step in recipe.steps), *recipe.unused):
                key, partitions = dg.AssetKey(node.key), None if node.owner else [name]
                records = dg.AssetRecordsFilter(key, asset_partitions=partitions)
                latest = instance.fetch_materializations(records, limit=1).records
                if partitions:
                    status = (instance.get_status_by_partition(key, partitions, COHORTS) or {}).get(name)
                    has_failed = status == dg.AssetPartitionStatus.FAILED
                else:
                    planned = instance.get_latest_planned_materialization_info(key)
                    last = planned and planned.run_id
                    has_failed = (
                        last
                        and instance.get_run_by_id(last).is_failure
                        and not (latest and latest[0].run_id == last)
                    )
                mark = latest and latest[0].asset_materialization.metadata.get("fingerprint")
                if has_failed or mark:
                    shown[name, node.key[-1]] = "failed" if has_failed else mark.value
    return shown


def work_since(root, count):
    """Each later run's data set, with the names of its assets."""
    return [
        (run.tags.get(DATASET_TAG), {key.path[-1] for key in run.asset_selection})
        for run in dagster_runs(root)[count:]
    ]


def registry(root):
    return plan(root).registry.connected()


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(1)
    return found


_WATCHER = """
import os, sys

def watch(event, arguments):
    host = None
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        with open(os.path.join(os.path.dirname(__file__), "outside"), "a") as log:
            print(host, sys.argv, file=log)
        raise OSError("beyond loopback")

sys.addaudithook(watch)
"""


def watched_environment(folder):
    """A user's environment, in which any connection beyond loopback is stopped and noted in `outside`."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_WATCHER)
    (folder / "outside").touch()
    quieting = ("MLFLOW", "DAGSTER", "PYTEST", "CI", "GITHUB", "DO_NOT_TRACK")
    return {k: v for k, v in os.environ.items() if not k.startswith(quieting)} | {"PYTHONPATH": str(folder)}
