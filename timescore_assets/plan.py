"""What is out of date. `timescore run`, `status`, the sensor, the schedule and the assets all ask here."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from timescore_assets.datasets import Dataset, find_datasets, scan_dataset
from timescore_assets.graph import Model, Node, cohort_nodes, compendium_nodes, reference_nodes
from timescore_assets.names import FOLDERS, fingerprint, slug
from timescore_assets.project import Project
from timescore_assets.resources.versions import CHAMPION, History, read_history
from timescore_assets.settings import Kind, holds_changes
from timescore_assets.steps import Step, read_failure
from timescore_core.physiospace.options import SignatureOptions
from timescore_core.times import is_time_column


@dataclass(frozen=True, eq=False)
class Recipe:
    """One data set's steps, each after those that it needs."""

    dataset: Dataset
    steps: tuple[Step, ...]

    def named(self, name: str) -> list[Step]:
        return [step for step in self.steps if step.name == name]


class Plan:
    """The project at one moment. Nothing is looked at until it is asked for."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._version = method_version()
        self._paths: dict[Kind, dict[str, Path]] = {}
        self._datasets: dict[Model, Dataset] = {}
        self._histories: dict[Model, History] = {}

    def names(self, kind: Kind) -> list[str]:
        if kind not in self._paths:
            self._paths[kind] = find_datasets(self.project, kind)
        return list(self._paths[kind])

    @property
    def models(self) -> list[Model]:
        return [(kind, name) for kind in FOLDERS if kind != "cohort" for name in self.names(kind)]

    def history(self, model: Model) -> History:
        if model not in self._histories:
            self._histories[model] = own_history(self.project, model)
        return self._histories[model]

    @cached_property
    def recipes(self) -> list[Recipe]:
        return [self.recipe(kind, name) for kind in FOLDERS for name in self.names(kind)]

    def recipe(self, kind: Kind, name: str) -> Recipe:
        dataset = self._dataset(kind, name)
        steps: dict[Node, Step] = {}
        for node in self._nodes(dataset):
            needs = tuple(steps[need] for need in node.needs if need in steps)
            if self._applies(node, dataset) and (needs or not node.needs):
                steps[node] = self._step(node, dataset, needs)
        return Recipe(dataset, tuple(steps.values()))

    @cached_property
    def cohort_nodes(self) -> list[Node]:
        return cohort_nodes(self.names("reference"), self.names("compendium"))

    def _dataset(self, kind: Kind, name: str) -> Dataset:
        if (kind, name) not in self._datasets:
            if kind not in self._paths:
                self.names(kind)
            self._datasets[kind, name] = scan_dataset(self.project, kind, name, self._paths[kind][name])
        return self._datasets[kind, name]

    def _nodes(self, dataset: Dataset) -> list[Node]:
        if dataset.kind == "cohort":
            return self.cohort_nodes
        if dataset.kind == "reference":
            return reference_nodes(dataset.name)
        return compendium_nodes(dataset.name, self.names("compendium"))

    def _applies(self, node: Node, dataset: Dataset) -> bool:
        if dataset.arriving:
            return False
        if node.name == "report":
            return bool(dataset.settings.get("report", self.project.config.report))
        if node.name in ("timing_scores", "delay") and holds_changes(dataset.settings):
            return False
        if node.name == "delay" and not _has_conditions(dataset):
            return False
        return not node.models or any(self.history(model).aliased(CHAMPION) for model in node.models)

    def _step(self, node: Node, dataset: Dataset, needs: tuple[Step, ...]) -> Step:
        champions = {model: v for model in node.models if (v := self.history(model).aliased(CHAMPION))}
        atlases = tuple(step for name in node.atlases if (step := self._atlas(name)).done)
        mark = fingerprint(
            self._version,
            node.key,
            dataset.name,
            dataset.chosen(*node.options),
            [need.fingerprint for need in needs] or [dataset.inputs(), dataset.problem],
            [(model, champion.number, champion.fingerprint) for model, champion in champions.items()],
            [(atlas.fingerprint, atlas.dataset.chosen(SignatureOptions)) for atlas in atlases],
        )
        folder = step_folder(self.project, (dataset.kind, dataset.name), node.name, mark)
        done = folder.is_dir()
        if node.name == "model":
            done = done and self.history((dataset.kind, dataset.name)).has_settled(mark)
        failure = None if done else read_failure(folder)
        return Step(node, dataset, mark, folder, needs, champions, atlases, done, failure)

    def _atlas(self, name: str) -> Step:
        return self._step(compendium_nodes(name, ())[0], self._dataset("compendium", name), ())


def own_history(project: Project, model: Model) -> History:
    """In a shared registry, a model none of whose versions was fitted here is another project's."""
    history = read_history(project, *model)
    fitted = (
        step_folder(project, model, "model", version.fingerprint).is_dir() for version in history.versions
    )
    return history if not project.config.mlflow_uri or any(fitted) else History()


def step_folder(project: Project, dataset: Model, step: str, fingerprint: str) -> Path:
    return project.store.joinpath(FOLDERS[dataset[0]], slug(dataset[1]), f"{step}-{fingerprint}")


def method_version() -> str:
    return version("timescore")


def _has_conditions(dataset: Dataset) -> bool:
    """Groups that are timepoints differ in time by design, which is no delay."""
    by, baseline, time = (dataset.settings.get(key) for key in ("by", "baseline", "time"))
    return by is not None and baseline is not None and not is_time_column(by, time)
