"""The small files under `.timescore/`: JSON that appears whole, and the locks that processes share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias

from timescore_core.files.storage import staged

# A process that needs several takes them in this order. The system frees the locks of a process that dies.
Lock: TypeAlias = Literal["serve", "run", "slow", "step", "fetch", "publish", "setup"]


def write_json(path: Path, value: object) -> None:
    with staged(path) as draft:
        draft.write_text(json.dumps(value) + "\n", encoding="utf-8")


def read_json(path: str | PathLike[str], *keys: str) -> dict[str, Any]:
    """Empty if the file is missing or damaged, or lacks one of the keys: what it held is worked out again."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs more than a small file)
            found = json.loads(file.read().decode())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return found if isinstance(found, dict) and found.keys() >= set(keys) else {}


@contextmanager
def locked(state: Path, name: Lock, waiting: str | None = None) -> Iterator[None]:
    """Hold a lock, first printing `waiting` if another process has it."""
    if waiting and is_locked(state, name):
        print(waiting, file=sys.stderr)
    with file_lock(state / "locks" / name):
        yield


def is_locked(state: Path, name: Lock) -> bool:
    try:
        with file_lock(state / "locks" / name, timeout=0.1):
            return False
    except TimeoutError:
        return True


@contextmanager
def file_lock(path: Path, timeout: float = -1) -> Iterator[None]:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(timeout)
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and (error.filename or isinstance(error, TimeoutError)):
            raise
        raise OSError(
            f"{path} cannot be locked ({error}). Its folder must be on a file system with locks, such as a "
            "local disk."
        ) from error
    with held:
        yield
