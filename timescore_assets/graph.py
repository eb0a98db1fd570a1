"""The assets and what each needs. The plan and the Dagster definitions are both drawn from this."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from timescore_assets.names import FOLDERS, slug
from timescore_assets.settings import Kind, SourceOptions
from timescore_core.physiospace.options import MapOptions, SignatureOptions
from timescore_core.readers.options import ReadOptions
from timescore_core.report.options import EnrichmentOptions
from timescore_core.timing.options import DelayOptions, FitOptions, ScoreOptions

Model: TypeAlias = tuple[Kind, str]  # a reference or a compendium, by name
Phase: TypeAlias = Literal[0, 1, 2]  # make models; use them; draw reports

_READING = (SourceOptions, ReadOptions)


@dataclass(frozen=True, eq=False)
class Node:
    kind: Kind
    owner: str | None  # the reference or compendium; None for the assets that all cohorts share
    name: str
    phase: Phase
    needs: tuple["Node", ...] = ()  # of the same data set
    options: tuple[type, ...] = ()  # the settings that can change its result
    models: tuple[Model, ...] = ()  # whose champions it uses
    against: str | None = None  # the reference or compendium, where there is one such asset for each
    atlases: tuple[str, ...] = ()  # the other compendia whose raw tables it reads

    @cached_property
    def key(self) -> tuple[str, ...]:
        if self.owner is not None:
            return asset_key((self.kind, self.owner), self.name)
        return ("cohorts", self.name if self.against is None else f"{self.name}_on_{slug(self.against)}")

    @property
    def label(self) -> str:
        return self.name.replace("_", " ") + (f" on {self.against}" if self.against else "")


def asset_key(model: Model, name: str) -> tuple[str, ...]:
    return (FOLDERS[model[0]], slug(model[1]), name)


def reference_nodes(name: str) -> list[Node]:
    def node(step: str, *needs: Node) -> Node:
        return Node("reference", name, step, 0, needs, (FitOptions,))

    tables = Node("reference", name, "raw_tables", 0, options=_READING)
    genes = node("temporal_genes", tables)
    trajectory = node("trajectory", tables, genes)
    folds = node("fold_trajectories", tables)
    validation = node("validation", tables, folds)
    model = node("model", genes, trajectory, folds, validation)
    report = Node("reference", name, "report", 2, (tables, model), (EnrichmentOptions,))
    return [tables, genes, trajectory, folds, validation, model, report]


def compendium_nodes(name: str, compendia: Iterable[str]) -> list[Node]:
    others = tuple(other for other in compendia if other != name)
    tables = Node("compendium", name, "raw_tables", 0, options=_READING)
    signatures = Node("compendium", name, "signatures", 0, (tables,), (SignatureOptions,))
    model = Node("compendium", name, "model", 0, (signatures,))
    naming = Node("compendium", name, "tissue_naming", 1, (model,), atlases=others)
    report = Node("compendium", name, "report", 2, (model,))
    return [tables, signatures, model, *([naming] if others else []), report]


def cohort_nodes(references: Iterable[str], compendia: Iterable[str]) -> list[Node]:
    tables = Node("cohort", None, "raw_tables", 1, options=_READING)

    def against(step: str, options: type, model: Model) -> Node:
        return Node("cohort", None, step, 1, (tables,), (options,), (model,), against=model[1])

    clocks: list[Model] = [("reference", name) for name in references]
    spaces: list[Model] = [("compendium", name) for name in compendia]
    scores = [
        *(against("timing_scores", ScoreOptions, model) for model in clocks),
        *(against("physioscores", MapOptions, model) for model in spaces),
    ]
    summary = Node("cohort", None, "summary", 1, (tables, *scores))
    delay = Node("cohort", None, "delay", 1, (summary,), (DelayOptions,))
    tissues = Node("cohort", None, "delay_tissues", 1, (delay,), (MapOptions,), tuple(spaces))
    report = Node("cohort", None, "report", 2, (summary, delay, tissues), (MapOptions, DelayOptions))
    return [tables, *scores, summary, delay, tissues, report]
