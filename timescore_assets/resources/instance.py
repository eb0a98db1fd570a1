"""The project's Dagster instance, and the runs in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import yaml
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES
from sqlalchemy.exc import SQLAlchemyError

from timescore_assets.datasets import Dataset
from timescore_assets.names import slug
from timescore_assets.pending import Work
from timescore_assets.project import Project
from timescore_core.errors import TimescoreError
from timescore_core.storage import staged

COHORTS = dg.DynamicPartitionsDefinition(name="cohorts")

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the event log still gets it all

DATASET_TAG = "timescore/dataset"
WORK_TAG = "timescore/work"
PRIORITY_TAG = "dagster/priority"
COMMAND_TAG = "timescore/command"  # on the runs of `timescore run`
ABANDONED_TAG = "timescore/abandoned"  # on a run that ended because its launcher did, or its inputs changed


@contextmanager
def open_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    source = project.configuration("dagster.yaml")
    try:
        with project.locked("setup"):
            _prepare_home(project, yaml.safe_load(source.read_bytes()) or {})
            instance = dg.DagsterInstance.from_config(str(project.dagster_home))
    except (yaml.YAMLError, dg.DagsterError) as error:
        raise TimescoreError(f"Dagster cannot start with {source}: {error}") from error
    try:
        with instance:
            yield instance
    except SQLAlchemyError as error:
        raise OSError(f"Dagster could not store its history: {getattr(error, 'orig', error)}") from error


def _prepare_home(project: Project, settings: dict[str, Any]) -> None:
    """Dagster reads only the `dagster.yaml` in its home. A new home appears with its databases whole."""
    text = yaml.safe_dump(settings | {"telemetry": {"enabled": False}})
    if not project.dagster_home.exists():
        with staged(project.dagster_home) as draft:
            draft.mkdir()
            (draft / "dagster.yaml").write_text(text, encoding="utf-8")
            with dg.DagsterInstance.from_config(str(draft)) as instance:
                instance.get_runs(limit=1)
                instance.all_asset_keys()
                instance.all_instigator_state()
    with staged(project.dagster_home / "dagster.yaml") as draft:
        draft.write_text(text, encoding="utf-8")


def dataset_tag(dataset: Dataset) -> str:
    return f"{dataset.kind} {slug(dataset.name)}"


def run_tags(work: Work) -> dict[str, str]:
    return {
        DATASET_TAG: dataset_tag(work.dataset),
        WORK_TAG: work.fingerprint,
        PRIORITY_TAG: str(-work.phase),
    }


def unfinished_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(statuses=list(NOT_FINISHED_STATUSES))))


def close_abandoned_runs(instance: dg.DagsterInstance, of_commands: bool) -> None:
    """End the runs of `timescore run`, or all others. The caller holds the lock that proves them dead."""
    for run in unfinished_runs(instance):
        if (COMMAND_TAG in run.tags) == of_commands:
            instance.add_run_tags(run.run_id, {ABANDONED_TAG: "true"})
            instance.report_run_canceled(run, "The process that ran this has ended.")


def match_partitions(instance: dg.DagsterInstance, cohorts: list[str]) -> None:
    assert COHORTS.name
    known = set(instance.get_dynamic_partitions(COHORTS.name))
    if new := [name for name in cohorts if name not in known]:
        instance.add_dynamic_partitions(COHORTS.name, new)
    for name in known.difference(cohorts):
        instance.delete_dynamic_partition(COHORTS.name, name)
