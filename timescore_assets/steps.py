"""A step is one asset for one data set. Its output is a folder named by the fingerprint of its inputs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from timescore_assets.datasets import Dataset
from timescore_assets.graph import Model, Node
from timescore_assets.project import write_json
from timescore_assets.resources.versions import Version

RECORD = "record.json"
FAILED = ".failed.json"


@dataclass(frozen=True)
class Failure:
    reason: str
    lasting: bool  # the input is at fault, so only a change to it is worth another try


@dataclass(frozen=True, eq=False)
class Step:
    node: Node
    dataset: Dataset
    fingerprint: str
    folder: Path
    needs: tuple["Step", ...]
    champions: dict[Model, Version]
    atlases: tuple["Step", ...]
    done: bool
    failure: Failure | None

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def champion(self) -> Version:
        """Of a step that uses one model."""
        (version,) = self.champions.values()
        return version

    @property
    def options(self) -> set[type]:
        """The options classes that its fingerprint covers. It may read no other settings."""
        return {cls for step in (self, *self._ancestors()) for cls in step.node.options}

    @cached_property
    def record(self) -> dict[str, Any]:
        """What a finished step stored about itself."""
        record: dict[str, Any] = json.loads((self.folder / RECORD).read_bytes())
        return record

    def upstream(self, name: str) -> list["Step"]:
        """The steps of that name which this one rests on, directly or not."""
        return list(dict.fromkeys(step for step in self._ancestors() if step.name == name))

    def need(self, name: str) -> "Step":
        return self.upstream(name)[0]

    def record_failure(self, failure: Failure) -> None:
        write_json(failure_file(self.folder), vars(failure))

    def _ancestors(self) -> Iterator["Step"]:
        for step in self.needs:
            yield step
            yield from step._ancestors()


def failure_file(folder: Path) -> Path:
    return folder.with_name(folder.name + FAILED)


def read_failure(folder: Path) -> Failure | None:
    try:
        return Failure(**json.loads(failure_file(folder).read_bytes()))
    except FileNotFoundError:
        return None


def stored_records(store: Path) -> dict[Path, dict[str, Any]]:
    """The record of every finished step, current or not, by its folder."""
    return {path.parent: json.loads(path.read_bytes()) for path in sorted(store.glob(f"*/*/[!.]*/{RECORD}"))}
