"""A plan's unfinished steps, gathered into Dagster runs."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from timescore_assets.datasets import Dataset
from timescore_assets.graph import Phase
from timescore_assets.names import fingerprint
from timescore_assets.plan import Recipe
from timescore_assets.steps import Step


@dataclass(frozen=True)
class Work:
    """One run: a data set's steps of one phase."""

    dataset: Dataset
    phase: Phase
    steps: tuple[Step, ...]

    @property
    def fingerprint(self) -> str:
        return fingerprint([step.fingerprint for step in self.steps])


def pending_work(recipes: Iterable[Recipe], retry: bool = False, tried: Container[str] = ()) -> list[Work]:
    """What can start now, most urgent first. With `retry`, also what failed through no fault of its input.

    Nothing uses a model while one is still to be made, or a cohort would be scored twice.
    """
    found = [work for recipe in recipes if (work := _first_work(recipe, retry, tried))]
    return [work for work in found if work.phase == 0] or sorted(found, key=lambda work: work.phase)


def _first_work(recipe: Recipe, retry: bool, tried: Container[str]) -> Work | None:
    ready: list[Step] = []
    for step in recipe.steps:
        wanted = not step.done and (step.failure is None or (retry and not step.failure.lasting))
        if (
            wanted
            and step.fingerprint not in tried
            and all(need.done or need in ready for need in step.needs)
        ):
            ready.append(step)
    if not ready:
        return None
    phase = min(step.node.phase for step in ready)
    return Work(recipe.dataset, phase, tuple(step for step in ready if step.node.phase == phase))
