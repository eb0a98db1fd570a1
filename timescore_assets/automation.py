"""The sensor and the schedule that keep a served project up to date."""

import time
from collections.abc import Set
from itertools import takewhile
from typing import TypeAlias

import dagster as dg

from timescore_assets.datasets import Dataset
from timescore_assets.graph import asset_key
from timescore_assets.pending import Work, pending_work
from timescore_assets.plan import Recipe
from timescore_assets.project import Project
from timescore_assets.publishing import publish
from timescore_assets.resources.instance import (
    ABANDONED_TAG,
    COMMAND_TAG,
    DATASET_TAG,
    PRIORITY_TAG,
    QUIET,
    WORK_TAG,
    close_abandoned_runs,
    dataset_tag,
    match_partitions,
    run_tags,
    unfinished_runs,
)
from timescore_assets.steps import Failure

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
        recipes, busy = _survey(project, context.instance)
        startable = [
            work
            for work in pending_work(recipes)
            if dataset_tag(work.dataset) not in busy and all(step.node.key in keys for step in work.steps)
        ]
        requests = [
            _request(work.dataset, [step.node.key for step in work.steps], run_tags(work))
            for work in startable[:_RUNS_A_TICK]
            if not _gave_up(context.instance, work)
        ]
        return dg.SensorResult(requests, None if requests else "Nothing is ready to start.")

    return data_landed


def nightly_schedule(project: Project, keys: Keys) -> dg.ScheduleDefinition:
    @dg.schedule(
        cron_schedule="0 2 * * *",
        target=dg.AssetSelection.all(),
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Runs whatever is out of date, and retries what failed through no fault of its input.",
    )
    def nightly(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        recipes, busy = _survey(project, context.instance)
        refitting = any(work.phase == 0 for work in pending_work(recipes, retry=True))
        requests = [
            _request_all(recipe.dataset, keys)
            for recipe in recipes
            if dataset_tag(recipe.dataset) not in busy and _is_due(recipe, refitting)
        ]
        return [r for r in requests if r.asset_selection] or dg.SkipReason("Nothing is out of date.")

    return nightly


def _survey(project: Project, instance: dg.DagsterInstance) -> tuple[list[Recipe], set[str | None]]:
    """The data sets that have lain still for long enough, and the tags of those that have a run."""
    project = Project.open(project.root)  # timescore.toml may have changed
    if not project.is_locked("run"):
        with project.locked("run"):
            close_abandoned_runs(instance, of_commands=True)
    # Listed before the plan is made, so that a run which ends in between is not started again.
    busy = {run.tags.get(DATASET_TAG) for run in unfinished_runs(instance)}
    recipes = [standing.recipe for standing in publish(project)]
    match_partitions(instance, [recipe.dataset.name for recipe in recipes if recipe.dataset.kind == "cohort"])
    now, patience = time.time(), project.config.quiet_seconds
    return [recipe for recipe in recipes if abs(now - recipe.dataset.changed_at) >= patience], busy


def _gave_up(instance: dg.DagsterInstance, work: Work) -> bool:
    """If this very work was killed or cancelled, or twice left undone, record that and try it no more."""
    latest = instance.get_runs(dg.RunsFilter(tags={DATASET_TAG: dataset_tag(work.dataset)}), limit=2)
    tries = list(takewhile(lambda run: _was_a_try(run, work), latest))
    if not tries or (len(tries) == 1 and tries[0].is_success):
        return False
    reason = f"Dagster run {tries[0].run_id[:8]} ended early: it was cancelled, or killed for lack of memory."
    for step in work.steps:
        step.record_failure(Failure(reason, lasting=False))
    return True


def _was_a_try(run: dg.DagsterRun, work: Work) -> bool:
    """Stopping `timescore run` or the server says nothing about the work."""
    return run.tags.get(WORK_TAG) == work.fingerprint and not run.tags.keys() & {ABANDONED_TAG, COMMAND_TAG}


def _is_due(recipe: Recipe, refitting: bool) -> bool:
    is_scored = recipe.dataset.kind == "cohort" and any(step.done for step in recipe.steps)
    return bool(pending_work([recipe], retry=True)) or (refitting and is_scored)


def _request_all(dataset: Dataset, keys: Keys) -> dg.RunRequest:
    """Cohorts queue behind the models. A step is planned when it starts, and skips what is done by then."""
    is_cohort = dataset.kind == "cohort"
    own = ("cohorts",) if is_cohort else asset_key((dataset.kind, dataset.name), "")[:-1]
    tags = {DATASET_TAG: dataset_tag(dataset), PRIORITY_TAG: "-1" if is_cohort else "0"}
    return _request(
        dataset, sorted(key for key in keys if key[:-1] == own), tags, run_key=dataset_tag(dataset)
    )


def _request(
    dataset: Dataset, keys: list[tuple[str, ...]], tags: dict[str, str], run_key: str | None = None
) -> dg.RunRequest:
    partition = dataset.name if dataset.kind == "cohort" else None
    return dg.RunRequest(
        run_key,
        asset_selection=list(map(dg.AssetKey, keys)),
        partition_key=partition,
        run_config=QUIET,
        tags=tags,
    )
