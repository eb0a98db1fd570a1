"""The Dagster code location."""

import gc
import os
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from timescore_assets.defs.caching import dagster_asset
from timescore_assets.defs.forks import fork_runs
from timescore_assets.defs.groups import plan_of
from timescore_assets.defs.instance import COMMAND_TAG, JOB
from timescore_assets.defs.resources import project_resources
from timescore_assets.defs.schedules import nightly
from timescore_assets.defs.sensors import data_landed
from timescore_assets.project.layout import PROJECT_VARIABLE, Project
from timescore_assets.publishing.results import publish


def project_definitions(project: Project) -> dg.Definitions:
    """A group of assets for each reference and compendium, and one that has the cohorts as partitions."""
    plan = plan_of(project)
    # It may hold a password. Dagster shows and stores a resource's settings, but of a variable only its name.
    os.environ["TIMESCORE_MLFLOW_URI"] = project.config.mlflow_uri
    resources = project_resources(project, project.config.mlflow_uri and dg.EnvVar("TIMESCORE_MLFLOW_URI"))

    @dg.resource(description="Brings results/ up to date when a run ends, however it ends.")
    def publisher(context: dg.InitResourceContext) -> Iterator[None]:
        assert context.run
        chosen, cohort = context.run.asset_selection, context.run.tags.get("dagster/partition", "")
        is_whole = not (chosen or context.run.asset_check_selection)
        for node in (node for node in plan.graph if is_whole or dg.AssetKey(node.key) in (chosen or ())):
            plan.store.mark_shown(node.key, node.owner or cohort, None)  # it now shows as running, or failed
        if COMMAND_TAG in context.run.tags:  # `timescore run` publishes once for many runs
            yield
            return
        try:
            yield
        finally:
            publish(plan)

    return dg.Definitions(
        assets=[dagster_asset(project, node, plan.keys) for node in plan.graph],
        jobs=[dg.define_asset_job(JOB, description="Brings the chosen assets up to date.")],
        resources=resources | {"publisher": publisher, "io_manager": dg.mem_io_manager},
        sensors=[data_landed],
        schedules=[nightly],
        executor=dg.in_process_executor,  # a process for each step would cost more than most steps do
    )


@dg.definitions
def defs() -> dg.Definitions:
    fork_runs()
    gc.set_threshold(50_000)  # as the command does: each run imports libraries that live to its end
    return project_definitions(Project.open(Path(os.environ.get(PROJECT_VARIABLE, "."))))
