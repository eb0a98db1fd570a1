"""Turns a node of the graph and its task into a Dagster asset."""

import sys
import warnings
from collections.abc import Iterator

import dagster as dg
from rich.console import Console
from rich.text import Text

from timescore_assets.assets.metadata import describe, links, model_links, plot
from timescore_assets.assets.task import Outdated, Task, carry_out
from timescore_assets.datasets import explain
from timescore_assets.graph import Model, Node, asset_key
from timescore_assets.names import FOLDERS, fingerprint, identifier, one_line
from timescore_assets.plan import Plan, Recipe
from timescore_assets.project import Project
from timescore_assets.resources.instance import ABANDONED_TAG, COHORTS
from timescore_assets.resources.versions import CHAMPION, Version
from timescore_assets.steps import Step
from timescore_core.errors import TimescoreError

_SLOW = ("delay", "report")  # so what came before them is published first
warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")

Events = Iterator[dg.MaterializeResult[None] | dg.AssetObservation]


def define_asset(project: Project, node: Node, task: Task) -> dg.AssetsDefinition:
    partitions = COHORTS if node.owner is None else None
    key = dg.AssetKey(node.key)
    upstream = [
        *(need.key for need in node.needs),
        *(asset_key(model, "model") for model in node.models),
        *(asset_key(("compendium", atlas), "raw_tables") for atlas in node.atlases),
    ]
    spec = dg.AssetSpec(
        key,
        deps=[dg.AssetKey(need) for need in upstream],
        description=task.description,
        group_name=f"{node.kind}_{identifier(node.owner)}" if node.owner else FOLDERS[node.kind],
        kinds={"mlflow" if node.name == "model" else "html" if node.name == "report" else "duckdb"},
        partitions_def=partitions,
        metadata=model_links(project, [(node.kind, node.owner)] if node.owner else node.models),
    )

    @dg.multi_asset(
        name="__".join(map(identifier, node.key)),
        specs=[spec],
        check_specs=[
            dg.AssetCheckSpec(name, asset=key, description=text, partitions_def=partitions)
            for name, text in task.checks.items()
        ],
        required_resource_keys={"warehouse"},
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        if node.name in _SLOW:
            context.resources.warehouse.refresh()
        try:
            with project.locked("step"):
                events = list(_materialize(project, node, task, node.owner or context.partition_key))
        except TimescoreError as error:
            if isinstance(error, Outdated):
                context.instance.add_run_tags(context.run.run_id, {ABANDONED_TAG: "true"})
            raise dg.Failure(explain(project, error)) from None
        yield from events

    return asset


def _materialize(project: Project, node: Node, task: Task, name: str) -> Events:
    """Planned afresh under the lock, since the inputs may have changed or another run may have done it."""
    plan = Plan(project)
    if name not in plan.names(node.kind):
        raise Outdated(f"There is no {node.kind} '{name}' in data/ any more.")
    recipe = plan.recipe(node.kind, name)
    if recipe.dataset.arriving:
        raise Outdated(recipe.dataset.arriving)
    step = next((step for step in recipe.steps if step.node.key == node.key), None)
    if step is None:
        checks = [dg.AssetCheckResult(check_name=check, passed=True) for check in task.checks]
        yield dg.MaterializeResult(metadata={"result": "Does not apply."}, check_results=checks)
        return
    if not step.done:
        _make(project, step, task)
    if node.name == "model":
        plan = Plan(project)
    versions = _versions(plan, recipe, step)
    if node.name in ("model", "report"):  # neither the run nor the figures existed when the others were made
        for earlier in recipe.steps[: recipe.steps.index(step)]:
            figure = plot(step, earlier)
            if figure or node.name == "model":
                late = figure | links(project, versions if node.owner else {})
                yield dg.AssetObservation(
                    earlier.node.key, metadata=late, partition=None if node.owner else name
                )
    yield dg.MaterializeResult(
        metadata=describe(project, step, versions),
        data_version=dg.DataVersion(_data_version(plan, step)),
        check_results=list(_check_results(step, task)),
    )


def _make(project: Project, step: Step, task: Task) -> None:
    if missing := [need.node.label for need in step.needs if not need.done]:
        raise Outdated(f"Materialise {missing[0]} first: it is out of date.")
    doing = one_line(f"{step.dataset.label}, {step.node.label}")
    with Console(stderr=True).status(Text(doing)):
        carry_out(project, step, task)
    print(f"{doing}: {one_line(step.record['headline'])}", file=sys.stderr)


def _versions(plan: Plan, recipe: Recipe, step: Step) -> dict[Model, Version]:
    """The registered versions that a step belongs to or was scored by."""
    dataset = step.dataset
    if dataset.kind == "cohort":
        steps = [step] if step.champions else recipe.steps
        return {model: version for other in steps for model, version in other.champions.items()}
    own = plan.history((dataset.kind, dataset.name)).made_by(recipe.named("model")[0].fingerprint)
    return {(dataset.kind, dataset.name): own} if own else {}


def _data_version(plan: Plan, step: Step) -> str:
    """Cohorts follow the champion, so a challenger must not make them look out of date."""
    if step.name != "model":
        return step.fingerprint
    champion = plan.history((step.dataset.kind, step.dataset.name)).aliased(CHAMPION)
    return fingerprint(champion and champion.fingerprint)


def _check_results(step: Step, task: Task) -> Iterator[dg.AssetCheckResult]:
    stored = {check["name"]: check for check in step.record["checks"]}
    for name in task.checks:
        check = stored.get(name, {"passed": not step.record["declined"], "message": step.record["headline"]})
        yield dg.AssetCheckResult(
            check_name=name,
            passed=check["passed"],
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"finding": dg.MetadataValue.text(check["message"])},
        )
