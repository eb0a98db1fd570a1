"""A step is one asset for one data set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from timescore_assets.project.datasets import Dataset
from timescore_assets.project.names import Model, fingerprint
from timescore_assets.project.settings import Kind
from timescore_assets.store.declarations import Asset
from timescore_core.errors import TimescoreError
from timescore_core.options import make_options

T = TypeVar("T")
MODEL = "model"  # the subfolder of a registered step, and of its MLflow run's artifacts
FILES = "files"  # the subfolder of a report
_SHOWING_VERSION = 2  # raise it when Dagster is to be told otherwise of the same stored results


class Interruption(TimescoreError):
    """A step could not finish, through no fault of its input."""


class Outdated(TimescoreError):
    """The data set is no longer as the run expected. Nothing is stored, not even a failure."""


@dataclass(frozen=True)
class Failure:
    reason: str
    lasting: bool  # the input is at fault, so only a change to it is worth another try


@dataclass(frozen=True)
class Version:
    """Of a model in the registry."""

    model: Model
    number: int
    run_id: str
    fingerprint: str  # of the step that registered it; empty if something else did
    aliases: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Node:
    """An asset's place in one project's graph."""

    asset: Asset
    kind: Kind
    key: tuple[str, ...]
    upstream: tuple[tuple[str, ...], ...]  # the keys of all that it depends on
    owner: str | None  # the reference or compendium; None for the assets that all cohorts share
    needs: tuple["Node", ...]
    models: tuple[Model, ...]  # whose champions it uses
    peers: tuple[Model, ...]

    @property
    def against(self) -> str | None:
        return self.models[0][1] if self.asset.for_each else None

    @cached_property
    def label(self) -> str:
        return self.asset.name.replace("_", " ") + (f" on {self.against}" if self.against else "")


@dataclass(frozen=True, eq=False)
class Step:
    node: Node
    dataset: Dataset
    fingerprint: str
    folder: Path
    needs: tuple["Step", ...]
    champions: tuple[Version, ...]
    peers: tuple["Step", ...]
    data_version: str  # what later assets follow: a model's is its champion, whatever was fitted last
    record: dict[str, Any]  # what it stored about itself; empty until it is done
    failure: Failure | None

    @property
    def asset(self) -> Asset:
        return self.node.asset

    @property
    def done(self) -> bool:
        return bool(self.record)

    @property
    def has_rows(self) -> bool:
        return bool(self.record["rows"])

    @property
    def champion(self) -> Version:
        (version,) = self.champions
        return version

    @property
    def source(self) -> "Step":
        """The step that read the data set's files."""
        return self.needs[0].source if self.needs else self

    @cached_property
    def declared(self) -> set[type]:
        """The options classes that its fingerprint covers. It may read no other settings."""
        return {*self.asset.settings, *(cls for need in self.needs for cls in need.declared)}

    @cached_property
    def scored_by(self) -> set[Version]:
        """The champions that it or its inputs used."""
        return {*self.champions, *(version for need in self.needs for version in need.scored_by)}

    @cached_property
    def outcome(self) -> str:
        """What Dagster should show for it, once it is done or cannot be."""
        versions = [step.data_version for step in (self, *self.needs)]
        return fingerprint(_SHOWING_VERSION, self.done, self.fingerprint, versions)

    def options(self, cls: type[T]) -> T:
        return make_options(cls, self.dataset.settings)

    def files(self, subfolder: str) -> Iterator[Path]:
        """Those that it stored there, in order."""
        names = (name for name in sorted(self.record["files"]) if name.startswith(f"{subfolder}/"))
        return (self.folder / name for name in names if "/." not in name)
