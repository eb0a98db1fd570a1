"""Each step's fingerprint, and whether it is done. The commands, the sensor and the assets all ask here."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from timescore_assets.freshness.graph import lay_out
from timescore_assets.project.checksums import is_settled
from timescore_assets.project.datasets import Dataset, find_datasets, scan_dataset
from timescore_assets.project.layout import Project
from timescore_assets.project.names import FOLDERS, Model, fingerprint
from timescore_assets.project.settings import Kind
from timescore_assets.registry.history import History
from timescore_assets.registry.models import Registry
from timescore_assets.store.cache import Store, read_failure, read_record
from timescore_assets.store.declarations import AssetGroup
from timescore_assets.store.steps import Node, Step


@dataclass(frozen=True, eq=False)
class Recipe:
    """One data set's steps, each after those that it needs."""

    dataset: Dataset
    steps: tuple[Step, ...]
    unused: tuple[Node, ...]  # the assets that do not apply to it

    @property
    def model(self) -> Step | None:
        return next((step for step in self.steps if step.asset.registers), None)


class Plan:
    """The project at one moment. Nothing is looked at until it is asked for."""

    def __init__(
        self, project: Project, groups: Iterable[AssetGroup], store: Store, registry: Registry
    ) -> None:
        self.project, self.store, self.registry = project, store, registry
        self.history = cache(registry.history)
        self._groups = {group.kind: group for group in groups}
        self._paths = {kind: find_datasets(project, kind) for kind in FOLDERS}
        self.names = {kind: list(paths) for kind, paths in self._paths.items()}
        self.nodes = cache(lambda kind, owner: lay_out(self._groups[kind], owner, self.names))
        self._dataset = cache(lambda kind, name: scan_dataset(project, kind, name, self._paths[kind][name]))
        self._began, self._earlier = time.time(), dict[str, Recipe]()

    def anew(self) -> "Plan":
        """As it is now. Under the same models, a cohort that has lain still is not read again."""
        plan = Plan(self.project, self._groups.values(), self.store, self.registry)
        if "recipes" in vars(self) and self._versions == plan._versions:
            cohorts = (recipe for recipe in self.recipes if recipe.dataset.kind == "cohort")
            plan._earlier = {one.dataset.name: one for one in cohorts if self._has_lain_still(one.dataset)}
        return plan

    @property
    def _versions(self) -> dict[Model, History]:
        return {model: self.history(model) for model in self.models}

    def _has_lain_still(self, dataset: Dataset) -> bool:
        paths = (*dataset.files, self.store.home((dataset.kind, dataset.name)))
        with suppress(OSError):
            return bool(dataset.files) and all(is_settled(path.stat(), self._began) for path in paths)
        return False

    @property
    def models(self) -> list[Model]:
        return [(kind, name) for kind in FOLDERS if kind != "cohort" for name in self.names[kind]]

    @cached_property
    def recipes(self) -> list[Recipe]:
        return [self.recipe(kind, name) for kind in FOLDERS for name in self.names[kind]]

    @cached_property
    def graph(self) -> list[Node]:
        """The assets that Dagster shows: all of the cohorts', and those that each model has."""
        nodes: list[Node] = []
        for kind, name in self.models:
            dataset = self._dataset(kind, name)
            for node in self.nodes(kind, name):
                if dataset.arriving or _suits(node, dataset, (need for need in node.needs if need in nodes)):
                    nodes.append(node)
        return [*nodes, *self.nodes("cohort", None)]

    @cached_property
    def keys(self) -> frozenset[tuple[str, ...]]:
        return frozenset(node.key for node in self.graph)

    def recipe(self, kind: Kind, name: str) -> Recipe:
        if kind == "cohort" and name in self._earlier:
            return self._earlier[name]
        dataset, nodes = self._dataset(kind, name), self.nodes(kind, None if kind == "cohort" else name)
        if dataset.arriving:
            return Recipe(dataset, (), ())
        steps: dict[Node, Step] = {}
        for node in nodes:
            needs = tuple(steps[need] for need in node.needs if need in steps)
            has_model = not (models := _used(node, dataset)) or any(self.history(m).champion for m in models)
            if has_model and _suits(node, dataset, (need.node for need in needs)):
                steps[node] = self._step(node, dataset, needs)
        return Recipe(dataset, tuple(steps.values()), tuple(node for node in nodes if node not in steps))

    def _step(self, node: Node, dataset: Dataset, needs: tuple[Step, ...]) -> Step:
        asset, own = node.asset, (dataset.kind, dataset.name)
        champions = tuple(
            version for model in _used(node, dataset) if (version := self.history(model).champion)
        )
        peers = tuple(step for peer in node.peers if (step := self._peer(node, peer)).done)
        # What follows a fit names its version and writes to its run, and a deleted one is registered anew.
        fitted = [self.history(own).made_by(need.fingerprint) for need in needs if need.asset.registers]
        used = [*champions, *filter(None, fitted)]
        mark = fingerprint(
            own,
            node.label,
            asset.code_version,
            dataset.chosen(*asset.settings),
            [need.fingerprint for need in needs] or [dataset.inputs(), dataset.problem],
            [(version.model, version.number, version.fingerprint) for version in used],
            [(peer.fingerprint, peer.dataset.chosen(*asset.settings)) for peer in peers],
        )
        folder, data_version = self.store.folder(own, asset.name, mark), mark
        record = read_record(folder)
        if asset.registers:
            champion = self.history(own).champion
            data_version = fingerprint(champion and (champion.number, champion.fingerprint))
            record = record if self.history(own).has_settled(mark) else {}
        failure = None if record else read_failure(folder)
        return Step(node, dataset, mark, folder, needs, champions, peers, data_version, record, failure)

    def _peer(self, node: Node, peer: Model) -> Step:
        (theirs,) = (other for other in self.nodes(*peer) if other.asset is node.asset.peers)
        return self._step(theirs, self._dataset(*peer), ())


def _suits(node: Node, dataset: Dataset, inputs: Iterable[Node]) -> bool:
    required = {name for name in node.asset.inputs if node.asset.parameters[name] is Step}
    return node.asset.when(dataset) and required <= {need.asset.name for need in inputs}


def _used(node: Node, dataset: Dataset) -> list[Model]:
    return [
        model for model in node.models if model[0] != "standard" or model[1] == dataset.settings.get("like")
    ]
