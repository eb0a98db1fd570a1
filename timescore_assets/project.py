"""A project's folders, and the locks that let several processes share them."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, TypeAlias

from filelock import FileLock, Timeout

from timescore_assets.config import Config, read_config
from timescore_assets.names import FOLDERS
from timescore_assets.resources.embedded import repoint_artifacts
from timescore_core.errors import TimescoreError

FORMAT_VERSION = 1  # of everything under .timescore
TEMPLATE = Path(__file__).with_name("template")
PROJECT_VARIABLE = "TIMESCORE_PROJECT"

# A process that needs several takes them in this order. The system frees the locks of a process that dies.
Lock: TypeAlias = Literal["serve", "run", "step", "publish", "setup"]


@dataclass(frozen=True)
class Project:
    root: Path
    config: Config

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The project in a folder, which may have been moved or copied there since it was last opened."""
        root = folder.resolve()
        if not any((root / "data" / name).is_dir() for name in FOLDERS.values()):
            raise TimescoreError(
                f"{root} is not a project: it has no data/references, data/compendia or data/cohorts. "
                "Name one with --project, or make one with 'timescore init'."
            )
        project = cls(root, read_config(root))
        project._require_known_format()
        repoint_artifacts(project.mlflow_home)
        return project

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Add what a project needs to a folder, and keep whatever it has."""
        for name in FOLDERS.values():
            (folder / "data" / name).mkdir(parents=True, exist_ok=True)
        for name in ("dagster.yaml", "workspace.yaml"):
            if not (folder / name).exists():
                shutil.copyfile(TEMPLATE / name, folder / name)
        return cls.open(folder)

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def state(self) -> Path:
        return self.root / ".timescore"

    @property
    def store(self) -> Path:
        return self.state / "store"

    @property
    def downloads(self) -> Path:
        return self.state / "downloads"

    @property
    def mlflow_home(self) -> Path:
        return self.state / "mlflow"

    @property
    def dagster_home(self) -> Path:
        return self.state / "dagster"

    @contextmanager
    def locked(self, name: Lock, waiting: str | None = None) -> Iterator[None]:
        """Hold a lock, first printing `waiting` if another process has it."""
        if waiting and self.is_locked(name):
            print(waiting, file=sys.stderr)
        with self._lock(name):
            yield

    def is_locked(self, name: Lock) -> bool:
        try:
            with self._lock(name).acquire(timeout=0.1):
                return False
        except Timeout:
            return True

    def configuration(self, name: str) -> Path:
        """The project's own `dagster.yaml` or `workspace.yaml`, or else the default."""
        return self.root / name if (self.root / name).is_file() else TEMPLATE / name

    def _lock(self, name: Lock) -> FileLock:
        return FileLock(self.state / "locks" / name)

    def _require_known_format(self) -> None:
        stamp = self.state / "format.json"
        if not stamp.exists():
            write_json(stamp, {"format_version": FORMAT_VERSION})
        found = json.loads(stamp.read_bytes())["format_version"]
        if found != FORMAT_VERSION:
            raise TimescoreError(
                f"{self.state} has format version {found}, and this Timescore reads version "
                f"{FORMAT_VERSION}. Upgrade Timescore."
            )


def write_json(path: Path, value: object) -> None:
    """Whole or not at all."""
    from timescore_core.storage import staged

    with staged(path) as draft:
        draft.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
