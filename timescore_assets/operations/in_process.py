"""Executes work through Dagster without its daemon."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

from timescore_assets.definitions import project_definitions
from timescore_assets.pending import Work
from timescore_assets.plan import Plan
from timescore_assets.project import Project
from timescore_assets.resources.instance import (
    COMMAND_TAG,
    QUIET,
    close_abandoned_runs,
    match_partitions,
    open_instance,
    run_tags,
)


@contextmanager
def executing(project: Project) -> Iterator[Callable[[Work], None]]:
    """A function that does one piece of work as one run. The caller holds the `run` lock."""
    with open_instance(project) as instance:
        close_abandoned_runs(instance, of_commands=True)
        job: dg.JobDefinition | None = None
        cohorts: list[str] = []

        def execute(work: Work) -> None:
            nonlocal job, cohorts
            keys = [dg.AssetKey(step.node.key) for step in work.steps]
            cohort = work.dataset.name if work.dataset.kind == "cohort" else None
            if job is None or not all(map(job.asset_layer.has, keys)) or cohort not in (None, *cohorts):
                plan = Plan(project)
                cohorts = plan.names("cohort")
                match_partitions(instance, cohorts)
                job = project_definitions(plan, publishing=False).resolve_implicit_global_asset_job_def()
            if all(map(job.asset_layer.has, keys)) and cohort in (None, *cohorts):  # or it was just removed
                job.execute_in_process(
                    QUIET,
                    instance,
                    partition_key=cohort,
                    raise_on_error=False,
                    asset_selection=keys,
                    tags=run_tags(work) | {COMMAND_TAG: "run"},
                )

        yield execute
