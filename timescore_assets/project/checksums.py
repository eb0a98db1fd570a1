"""Checksums of files, remembered so that an unchanged file is read once."""

import os
import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from timescore_assets.project.state_files import read_json, write_json
from timescore_core.files.own_files import file_sha256

# Some file systems round times to two seconds, so a younger file could change again and look the same.
_SETTLED_SECONDS = 2


class StillWriting(Exception):
    """Another process has one of the files open for writing."""


def identity(stat: os.stat_result) -> tuple[int, ...]:
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def is_settled(stat: os.stat_result, by: float | None = None) -> bool:
    """Whether its last change was safely before that time, or now."""
    return (by or time.time()) - stat.st_ctime > _SETTLED_SECONDS


def checksums(files: Mapping[str, Path], memory: Path) -> dict[str, str]:
    """The SHA-256 of each labelled file. `memory` keeps those of the last call."""
    known = read_json(memory)
    found, settled = {}, {}
    for label, path in files.items():
        stat = path.stat()
        now, last, can_keep = list(identity(stat)), known.get(label), is_settled(stat)
        found[label] = last[-1] if isinstance(last, list) and last[:-1] == now else _read(path)
        if can_keep:
            settled[label] = [*now, found[label]]
    if settled != known:
        write_json(memory, settled)
    return found


def _read(path: Path) -> str:
    if str(path.resolve()) in _open_for_writing(int(time.monotonic())):
        raise StillWriting(path.name)
    return file_sha256(path)


@lru_cache(maxsize=1)
def _open_for_writing(second: int) -> set[str]:
    """Looked up once a second. An editor opens a file to read as well, and a copy only to write."""
    import psutil

    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", None) in ("w", "a")  # only Linux tells the mode
    }
