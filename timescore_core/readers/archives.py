"""Tar and zip archives, such as GEO's `_RAW.tar`."""

import shutil
import tarfile
import zipfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from timescore_core.errors import TimescoreError
from timescore_core.readers.folders import is_ignored
from timescore_core.readers.formats.text import damaged_if, open_bytes, read_blocks
from timescore_core.readers.limits import require_expansion, require_within


def unpack(archive: Path, folder: Path) -> None:
    """Write the archive's data files into `folder`, and nowhere else. Links are left out."""
    total = 0
    with damaged_if(archive, Exception):  # tarfile and zipfile raise many kinds
        for count, (name, size, content) in enumerate(_members(archive), 1):
            total += size
            require_expansion(archive, total)
            require_within(archive.name, count, "files")
            parts = PurePosixPath(name.replace("\\", "/")).parts
            if not parts or parts[0].startswith("/") or ".." in parts or ":" in parts[0][:2]:
                raise TimescoreError(f"{archive.name} has a file that lies outside it: {name}.")
            if not is_ignored(parts[-1]):
                target = folder.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with content, target.open("wb") as file:
                    shutil.copyfileobj(content, file)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if archive.suffix.casefold() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
            require_expansion(archive, sum(entry.file_size for entry in entries))
            yield from ((entry.filename, entry.file_size, zipped.open(entry)) for entry in entries)
        return
    with open_bytes(archive) as file, tarfile.open(fileobj=file, mode="r:") as tar:
        for member in tar:
            if member.isfile() and (extracted := tar.extractfile(member)):
                yield member.name, member.size, extracted
        # tarfile takes a cut between two files for the end, which is marked by blocks of zeros.
        file.seek(tar.offset)
        if file.read(512) != bytes(512):
            raise EOFError("it has no end marker")
        deque(read_blocks(file, archive), maxlen=0)
