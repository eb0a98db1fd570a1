"""Entries are built on first use, and kept in the user's cache folder. The mirror may hold built ones too."""

import json
import shutil
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from timescore_assets.catalogue.entries import Entry, entries, source_folder
from timescore_assets.project.names import fingerprint
from timescore_assets.project.state_files import file_lock, read_json, write_json
from timescore_assets.sources.downloads import ATTEMPTS, Limited, mirror
from timescore_core.errors import TimescoreError, Unobtainable, listing
from timescore_core.files.stamps import all_intact, stamps
from timescore_core.files.storage import staged

RETRY_AFTER = 3600  # seconds; GitHub's limits are by the hour
_STAMPS, _LOST = ".built.json", "lost.json"


def cached(entry: Entry) -> Path | None:
    """The folder of its fullest build that is intact."""
    homes = (_home(entry, root) for root in (None, *filter(None, [mirror()])))
    pattern = f"{entry.fingerprint}*"
    folders = [folder for home in homes for folder in home.glob(pattern)]
    return next(
        (one for one in sorted(folders, key=lambda f: len(lost_in(f))) if _is_intact(entry, one)), None
    )


def lost_in(folder: Path) -> set[str]:
    """The sources that it, or its compendium, was built without."""
    return set(read_json(folder / _LOST).get("sources", ()))


def built(entry: Entry, retry: bool = False) -> Path:
    """Its folder. Lost sources are tried again each hour, or at once with `retry`."""
    if (found := cached(entry)) and not _is_due(entry, found, retry):
        return found
    with file_lock(_home(entry).with_suffix(".lock")):  # of two builds at once, the second takes the first's
        if not (found := cached(entry)):
            return _build(entry, retry)
        return _completed(entry, found, retry) if _is_due(entry, found, retry) else found


def hand_over(entry: Entry, target: Path) -> None:
    """Copy it, with its compendium, to a folder that can be another machine's mirror."""
    if entry.compendium:
        hand_over(entries()[entry.compendium], target)
    source = built(entry)
    if not _is_intact(entry, copy := _home(entry, target) / source.name):
        shutil.rmtree(copy, ignore_errors=True)
        with staged(copy) as draft:
            shutil.copytree(source, draft)


def _completed(entry: Entry, found: Path, retry: bool) -> Path:
    from timescore_assets.catalogue.obtaining import obtain

    _note_try(entry)
    lost = {name: source_folder(name) for name in sorted(lost_in(found))}
    if len(obtain(lost, ATTEMPTS if retry else 1)) < len(lost):
        with suppress(Unobtainable):
            return _build(entry, retry=True, instead_of=found)
    return found


def _build(entry: Entry, retry: bool, instead_of: Path | None = None) -> Path:
    from timescore_assets.catalogue.building import build
    from timescore_assets.catalogue.obtaining import obtain

    judge = built(entries()[entry.compendium], retry) if entry.compendium else None
    print(f"Building '{entry.name}' from public data. This is done once.", file=sys.stderr)
    lost = lost_in(judge) if judge else set()
    errors = obtain(entry.without(lost).folders, is_hopeless=lambda more: not entry.can_spare({*lost, *more}))
    if not entry.can_spare(lost := lost | errors.keys()):
        raise Unobtainable(_refusal(entry, lost, errors))
    if instead_of and len(lost) >= len(lost_in(instead_of)):
        return instead_of
    for error in errors.values():
        print(error, file=sys.stderr)
    folder = _home(entry) / "-".join([entry.fingerprint, *([fingerprint(sorted(lost))] if lost else [])])
    for leftover in (folder, *folder.parent.glob(".staging-*")):  # damaged, or of a killed build
        shutil.rmtree(leftover, ignore_errors=True)
    with staged(folder) as draft:
        build(entry.without(lost), judge).save(draft)
        if lost:
            write_json(draft / _LOST, {"sources": sorted(lost)})
            _note_try(entry)
        (draft / _STAMPS).write_text(json.dumps(stamps(draft)), encoding="utf-8")
    return folder


def _refusal(entry: Entry, lost: Collection[str], errors: Mapping[str, TimescoreError]) -> str:
    from timescore_assets.catalogue.obtaining import absent

    if limited := [error for error in errors.values() if isinstance(error, Limited)]:
        return f"'{entry.name}' cannot be built yet. {limited[0]}"
    if not errors:
        return (
            f"'{entry.name}' cannot be built without data that could not be downloaded "
            f"({listing(sorted(lost))}). 'timescore catalogue {entry.name}' tries again."
        )
    root, urls = mirror(), "".join(f"\n  {url}" for url, _ in absent(entry.folders).values())
    is_other = root and _home(entry, root).is_dir()
    other = f" The one in {root} is damaged, or from another release of Timescore." if is_other else ""
    return (
        f"'{entry.name}' cannot be built. {next(iter(errors.values()))}{other}\nOn a machine with a "
        "network, do 'timescore catalogue --out FOLDER', copy that folder here, and set TIMESCORE_MIRROR to "
        f"it. Or put these files in such a folder, under the same names:{urls}"
    )


def _is_due(entry: Entry, folder: Path, retry: bool) -> bool:
    if not lost_in(folder):
        return False
    return retry or abs(time.time() - read_json(_tries(entry)).get("last", 0)) >= RETRY_AFTER


def _note_try(entry: Entry) -> None:
    write_json(_tries(entry), {"last": time.time()})


def _tries(entry: Entry) -> Path:
    return _home(entry).with_suffix(".tried.json")


def _is_intact(entry: Entry, folder: Path) -> bool:
    with suppress(OSError):
        return all_intact(folder, read_json(folder / _STAMPS, f"{entry.kind}.json") or None, reread=True)
    return False


def _home(entry: Entry, root: Path | None = None) -> Path:
    return (root or user_cache_path("timescore")) / "catalogue" / entry.name
