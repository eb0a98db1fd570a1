"""The steps that are to be computed, or that Dagster has not been told of, gathered into runs."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from timescore_assets.freshness.plan import Plan, Recipe
from timescore_assets.project.datasets import Dataset
from timescore_assets.project.names import fingerprint
from timescore_assets.store.cache import Store
from timescore_assets.store.steps import Node, Step


class Phase(IntEnum):
    MODELS = 0
    STANDARDS = 1  # which are checked with the compendia
    SCORES = 2
    SLOW = 3


@dataclass(frozen=True)
class Work:
    """One run: a data set's steps of one phase."""

    dataset: Dataset
    phase: Phase
    steps: tuple[Step, ...]

    @property
    def fingerprint(self) -> str:
        return fingerprint([step.outcome for step in self.steps])


def pending_work(
    recipes: Iterable[Recipe], store: Store, retry: bool = False, tried: Container[str] = ()
) -> list[Work]:
    """All that can start now, of the most urgent phase. So no cohort is scored while a model is to be made.

    With `retry`, also what failed through no fault of its input.
    """
    found = [work for recipe in recipes if (work := first_work(recipe, store, retry, tried))]
    first = min((work.phase for work in found), default=None)
    return [work for work in found if work.phase == first]


def first_work(recipe: Recipe, store: Store, retry: bool, tried: Container[str] = ()) -> Work | None:
    ready: list[Step] = []
    outcomes = store.shown(recipe.dataset)
    for step in (step for step in recipe.steps if step.outcome not in tried):
        shown = outcomes.get(step.node.key[-1])
        if step.done:
            is_wanted = shown != step.outcome
        elif all(need.done or need in ready for need in step.needs):
            is_wanted = not step.failure or shown != step.outcome or (retry and not step.failure.lasting)
        else:  # it cannot be made, so its earlier result must stop showing
            is_wanted = shown not in (None, step.outcome)
        if is_wanted:
            ready.append(step)
    if not ready:
        return None
    first = min(phase_of(step) for step in ready)
    return Work(recipe.dataset, first, tuple(step for step in ready if phase_of(step) == first))


@dataclass(frozen=True)
class Unused:
    """An asset that does not apply to a data set."""

    node: Node
    name: str
    inputs: dict[tuple[str, ...], str]  # each one's data version, if it is a model
    outcome: str | None  # None if it has left the graph, and only its last result is to be withdrawn


def unreported(plan: Plan) -> Iterator[Unused]:
    """Those that Dagster has not been told of. They wait for the scores, when the champions are known."""
    models = {recipe.model.node.key: recipe.model.data_version for recipe in plan.recipes if recipe.model}

    @cache
    def due(node: Node) -> tuple[dict[tuple[str, ...], str], str | None]:
        inputs = {key: models.get(key, "") for key in node.upstream if key in plan.keys}
        is_shown = node.key in plan.keys
        return inputs, fingerprint(node.asset.code_version, [*inputs.items()]) if is_shown else None

    for recipe in plan.recipes:
        name, shown = recipe.dataset.name, plan.store.shown(recipe.dataset)
        for node in recipe.unused:
            inputs, outcome = due(node)
            if shown.get(node.key[-1]) != outcome:
                work = first_work(recipe, plan.store, retry=False)
                if not work or work.phase == Phase.SLOW:
                    yield Unused(node, name, inputs, outcome)


def phase_of(step: Step) -> Phase:
    if step.asset.slow:
        return Phase.SLOW
    if step.dataset.kind == "standard":
        return Phase.STANDARDS
    return Phase.SCORES if step.dataset.kind == "cohort" or step.asset.peers else Phase.MODELS
