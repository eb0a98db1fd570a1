"""The project's Dagster instance, and the runs in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from timescore_assets.defs.metadata import not_applying
from timescore_assets.freshness.plan import Plan
from timescore_assets.freshness.work import Phase, Work, unreported
from timescore_assets.project.layout import TEMPLATE, Project
from timescore_assets.project.names import slug
from timescore_assets.project.state_files import locked, read_json, write_json
from timescore_core.errors import TimescoreError
from timescore_core.files.storage import staged

JOB = "update"
COHORTS = dg.DynamicPartitionsDefinition(name="cohorts")

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the event log still gets it all

DATASET_TAG = "timescore/dataset"
WORK_TAG = "timescore/work"
LANE_TAG = "timescore/lane"  # dagster.yaml lets one run of each lane go at a time
COMMAND_TAG = "timescore/command"  # on the runs of `timescore run`
ABANDONED_TAG = "timescore/abandoned"  # on a run that ended because its launcher did, or its inputs changed


@contextmanager
def open_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    from sqlalchemy.exc import SQLAlchemyError

    home, own = project.state / "dagster", project.root / "dagster.yaml"
    source = own if own.is_file() else TEMPLATE / own.name
    try:
        try:
            with locked(project.state, "setup"):
                _prepare_home(home, yaml.safe_load(source.read_bytes()) or {})
                instance = dg.DagsterInstance.from_config(str(home))
        except (yaml.YAMLError, dg.DagsterError) as error:
            raise TimescoreError(f"Dagster cannot start with {source}: {error}") from error
        with instance:
            yield instance
    except SQLAlchemyError as error:
        raise OSError(
            f"Dagster could not use its history: {getattr(error, 'orig', error)}. See that the disk is not "
            f"full. If the history is damaged, restore {home} from a backup, or move that folder away to "
            "start a new one. No result is lost."
        ) from error


def _prepare_home(home: Path, settings: dict[str, Any]) -> None:
    """Dagster reads only the `dagster.yaml` in its home. A new home appears with its databases whole."""
    if not home.exists():
        with staged(home) as draft:
            draft.mkdir()
            _write_settings(draft, settings)
            with dg.DagsterInstance.from_config(str(draft)) as instance:
                instance.get_runs(limit=1)
                instance.all_asset_keys()
                instance.all_instigator_state()
    _write_settings(home, settings)


def _write_settings(home: Path, settings: dict[str, Any]) -> None:
    from timescore_assets.defs.storage import storage_settings

    storage = {} if "storage" in settings else storage_settings(home)
    with staged(home / "dagster.yaml") as draft:
        text = yaml.safe_dump(storage | settings | {"telemetry": {"enabled": False}})
        draft.write_text(text, encoding="utf-8")


def run_request(work: Work, tags: dict[str, str] | None = None, run_key: str | None = None) -> dg.RunRequest:
    dataset, keys = work.dataset, [dg.AssetKey(step.node.key) for step in work.steps]
    own = {
        DATASET_TAG: f"{dataset.kind} {slug(dataset.name)}",
        WORK_TAG: work.fingerprint,
        LANE_TAG: "slow" if work.phase == Phase.SLOW else "quick",
        "dagster/priority": str(-work.phase),
    }
    partition = dataset.name if dataset.kind == "cohort" else None
    # Named, because the UI launches a previewed tick with only the checks that its requests name.
    checks = [dg.AssetCheckKey(dg.AssetKey(s.node.key), name) for s in work.steps for name in s.asset.checks]
    chosen: dict[str, Any] = {"asset_selection": keys, "asset_check_keys": checks, "partition_key": partition}
    return dg.RunRequest(run_key, QUIET, own | (tags or {}), **chosen)


def unfinished_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    unfinished = [s for s in dg.DagsterRunStatus if s.name not in ("SUCCESS", "FAILURE", "CANCELED")]
    return list(instance.get_runs(dg.RunsFilter(statuses=unfinished)))


def close_abandoned_runs(instance: dg.DagsterInstance, of_commands: bool) -> None:
    """End the runs of `timescore run`, or all others. The caller holds the lock that proves them dead."""
    for run in unfinished_runs(instance):
        if (COMMAND_TAG in run.tags) == of_commands:
            instance.add_run_tags(run.run_id, {ABANDONED_TAG: "true"})
            instance.report_run_canceled(run, "The process that ran this has ended.")


def match_plan(instance: dg.DagsterInstance, plan: Plan) -> None:
    """Give each cohort a partition, say which assets do not apply, and notice those that were wiped."""
    assert COHORTS.name
    known, cohorts = set(instance.get_dynamic_partitions(COHORTS.name)), plan.names["cohort"]
    if new := [name for name in cohorts if name not in known]:
        instance.add_dynamic_partitions(COHORTS.name, new)
    for name in known.difference(cohorts):
        instance.delete_dynamic_partition(COHORTS.name, name)
    _notice_wipes(instance, plan)
    for unused in unreported(plan):
        instance.report_runless_asset_event(not_applying(unused))
        plan.store.mark_shown(unused.node.key, unused.name, unused.outcome)


def _notice_wipes(instance: dg.DagsterInstance, plan: Plan) -> None:
    memory = plan.project.state / "dagster" / "shown" / "wipes.json"
    noticed = read_json(memory).get("until", 0)
    for wipe in instance.all_logs("", dg.DagsterEventType.ASSET_WIPED):  # a wipe belongs to no run
        if wipe.timestamp > noticed and (key := wipe.get_dagster_event().asset_key):
            plan.store.forget_shown(tuple(key.path))
            write_json(memory, {"until": wipe.timestamp})
