"""Whether each data set's results match its inputs, and why not."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from timescore_assets.pending import pending_work
from timescore_assets.plan import Plan, Recipe
from timescore_assets.resources.versions import CHALLENGER, CHAMPION
from timescore_assets.steps import Step
from timescore_core.errors import listing

State: TypeAlias = Literal["fresh", "stale", "waiting", "failed"]


@dataclass(frozen=True, eq=False)
class Standing:
    recipe: Recipe
    state: State
    detail: str

    def warnings(self) -> list[str]:
        """The checks that its current results did not pass, and the models that could not be used."""
        found = []
        for step in (step for step in self.recipe.steps if step.done):
            found += [check["message"] for check in step.record["checks"] if not check["passed"]]
            if step.record["declined"]:
                found.append(f"No {step.node.label}: {step.record['declined']}")
        return found


def standings(plan: Plan) -> list[Standing]:
    awaited = [work.dataset.label for work in pending_work(plan.recipes) if work.phase == 0]
    return [Standing(recipe, *_judge(plan, recipe, awaited)) for recipe in plan.recipes]


def _judge(plan: Plan, recipe: Recipe, awaited: list[str]) -> tuple[State, str]:
    dataset = recipe.dataset
    undone = [step for step in recipe.steps if not step.done]
    models = _models(plan, recipe)
    if dataset.arriving:
        return "waiting", f"{dataset.arriving} {models}".strip()
    if reason := dataset.problem or next((_reason(step) for step in undone if step.failure), None):
        return "failed", f"{reason} {models}".strip()
    if undone:
        return "stale", f"{_why_stale(undone)} {models}".strip()
    if dataset.kind == "cohort" and awaited:
        return "stale", f"Waits for {listing(awaited)}."
    return "fresh", recipe.named("summary")[0].record["headline"] if dataset.kind == "cohort" else models


def _reason(step: Step) -> str:
    assert step.failure
    reason = step.failure.reason if step.name != "report" else f"No report: {step.failure.reason}"
    return reason if step.failure.lasting else f"{reason.rstrip('.')}. 'timescore run' tries again."


def _why_stale(undone: list[Step]) -> str:
    if undone[0].name == "raw_tables":
        return "Its files or settings changed." if undone[0].folder.parent.exists() else "Not run yet."
    return f"To do: {listing(step.node.label for step in undone)}."


def _models(plan: Plan, recipe: Recipe) -> str:
    if recipe.dataset.kind == "cohort":
        return ""
    history = plan.history((recipe.dataset.kind, recipe.dataset.name))
    champion, challenger = history.aliased(CHAMPION), history.aliased(CHALLENGER)
    if champion is None:
        return ""
    text = f"Version {champion.number} is champion"
    present = next((history.made_by(step.fingerprint) for step in recipe.named("model")), None)
    if present != champion:
        text += ", from earlier inputs"
    if challenger and challenger != champion:
        text += f"; version {challenger.number} validates clearly worse, and waits as challenger"
    if present and present != champion:
        text += f". Its report and figures are those of version {present.number}"
    return f"{text}."
