"""The Dagster code location."""

import os
from pathlib import Path

import dagster as dg

from timescore_assets.assets import cohorts, compendia, references
from timescore_assets.assets.factory import define_asset
from timescore_assets.automation import landing_sensor, nightly_schedule
from timescore_assets.graph import compendium_nodes, reference_nodes
from timescore_assets.plan import Plan
from timescore_assets.project import PROJECT_VARIABLE, Project
from timescore_assets.resources.refreshing import warehouse_resource

TASKS = {"reference": references.TASKS, "compendium": compendia.TASKS, "cohort": cohorts.TASKS}


def project_definitions(plan: Plan, publishing: bool = True) -> dg.Definitions:
    """A group of assets for each reference and compendium, and one that has the cohorts as partitions."""
    project, atlases = plan.project, plan.names("compendium")
    nodes = [
        *(node for name in plan.names("reference") for node in reference_nodes(name)),
        *(node for name in atlases for node in compendium_nodes(name, atlases)),
        *plan.cohort_nodes,
    ]
    keys = {node.key for node in nodes}
    return dg.Definitions(
        assets=[define_asset(project, node, TASKS[node.kind][node.name]) for node in nodes],
        resources={"warehouse": warehouse_resource(project, publishing), "io_manager": dg.mem_io_manager},
        sensors=[landing_sensor(project, keys)],
        schedules=[nightly_schedule(project, keys)],
        executor=dg.in_process_executor,  # a process for each step would cost more than most steps do
    )


@dg.definitions
def defs() -> dg.Definitions:
    return project_definitions(Plan(Project.open(Path(os.environ.get(PROJECT_VARIABLE, ".")))))
