"""The sensor and the schedule that keep a served project up to date."""

import time
from collections.abc import Set
from typing import TypeAlias

import dagster as dg

from timescore_assets.instance import (
    ABANDONED_TAG,
    DATASET_TAG,
    WORK_TAG,
    close_abandoned_runs,
    match_partitions,
    run_tags,
    unfinished_runs,
)
from timescore_assets.project import Project
from timescore_assets.publishing import publish
from timescore_assets.steps import Failure
from timescore_assets.work import Work, pending_work

Keys: TypeAlias = Set[tuple[str, ...]]  # the assets that this code location was loaded with
_RUNS_A_TICK = 25


def landing_sensor(project: Project, keys: Keys) -> dg.SensorDefinition:
    @dg.sensor(
        asset_selection=dg.AssetSelection.all(),
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Runs what follows from a new, changed or removed data set, or from a new champion.",
    )
    def data_landed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        if project.is_locked("run"):
            return dg.SensorResult(skip_reason="'timescore run' is at work.")
        found = [
            work
            for work in _startable(project, context.instance, keys, retry=False)[:_RUNS_A_TICK]
            if not _gave_up(context.instance, work)
        ]
        if not found:
            return dg.SensorResult(skip_reason="Nothing is ready to start.")
        return dg.SensorResult([_request(work) for work in found])

    return data_landed


def nightly_schedule(project: Project, keys: Keys) -> dg.ScheduleDefinition:
    @dg.schedule(
        cron_schedule="0 2 * * *",
        target=dg.AssetSelection.all(),
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs whatever is out of date, and retries what failed through no fault of its input.",
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        found = _startable(project, context.instance, keys, retry=True)
        return [_request(work) for work in found] or dg.SkipReason("Nothing is out of date.")

    return nightly


def _startable(project: Project, instance: dg.DagsterInstance, keys: Keys, retry: bool) -> list[Work]:
    """Runs are listed before the plan is made, so that one which ends in between is not started again."""
    if not project.is_locked("run"):
        with project.locked("run"):
            close_abandoned_runs(instance, of_commands=True)
    busy = {run.tags.get(DATASET_TAG) for run in unfinished_runs(instance)}
    recipes = [standing.recipe for standing in publish(project)]
    match_partitions(instance, [recipe.dataset.name for recipe in recipes if recipe.dataset.kind == "cohort"])
    now = time.time()
    quiet = [
        recipe for recipe in recipes if abs(now - recipe.dataset.changed_at) >= project.config.quiet_seconds
    ]
    return [
        work
        for work in pending_work(quiet, retry)
        if run_tags(work)[DATASET_TAG] not in busy and all(step.node.key in keys for step in work.steps)
    ]


def _gave_up(instance: dg.DagsterInstance, work: Work) -> bool:
    """If this very work was killed or cancelled last time, record that, so that it is not tried for ever."""
    same_dataset = dg.RunsFilter(tags={DATASET_TAG: run_tags(work)[DATASET_TAG]})
    for run in instance.get_runs(same_dataset, limit=1):
        ended_badly = run.status in (dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED)
        if ended_badly and run.tags[WORK_TAG] == work.fingerprint and ABANDONED_TAG not in run.tags:
            reason = f"Dagster run {run.run_id[:8]} was cancelled or killed, perhaps for lack of memory."
            for step in work.steps:
                step.record_failure(Failure(reason, lasting=False))
            return True
    return False


def _request(work: Work) -> dg.RunRequest:
    return dg.RunRequest(
        asset_selection=[dg.AssetKey(step.node.key) for step in work.steps],
        partition_key=work.dataset.name if work.dataset.kind == "cohort" else None,
        tags=run_tags(work),
    )
