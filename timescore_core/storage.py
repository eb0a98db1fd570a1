"""How results reach the disk: whole or not at all, versioned, and with users' text kept as text."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from timescore_core.errors import TimescoreError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or folder to, which replaces `target` only if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".staging-{uuid.uuid4().hex}")
    scratch.mkdir()
    try:
        draft = scratch / target.name
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(scratch / f"{target.name}.replaced")
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def staged_model(target: Path, kind: str) -> Iterator[Path]:
    """Like `staged`, for a folder that the user named: it replaces an earlier model, and nothing else."""
    target = target.resolve()
    if target.exists() and not (target / f"{kind}.json").exists() and any(target.iterdir()):
        raise TimescoreError(f"{target} holds other files, and no {kind}. Name a new or empty folder.")
    with staged(target) as draft:
        draft.mkdir()
        yield draft
        ours = {"report.html", "figures", *(path.name for path in draft.iterdir())}
        for path in target.iterdir() if target.exists() else ():
            if path.name not in ours:
                path.rename(draft / path.name)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def to_tsv(table: pl.DataFrame) -> str:
    """Tab-separated text in which a spreadsheet finds no formula: such text gets a leading apostrophe."""
    columns = [_defused(column) if column.dtype == pl.String else column for column in table]
    names = _defused(pl.Series(table.columns, dtype=pl.String))
    safe = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    return safe.write_csv(separator="\t")


def write_tsv(table: pl.DataFrame, path: Path) -> None:
    with staged(path) as draft:
        draft.write_text(to_tsv(table), encoding="utf-8", newline="")


def _defused(texts: pl.Series) -> pl.Series:
    is_number = texts.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    return texts.zip_with(is_number, texts.str.replace(r"^([=+\-@\t\r])", "'$1"))


def save_model(
    folder: Path, kind: str, version: int, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write `<kind>.json` and `<kind>.npz`: plain JSON and plain arrays, never a pickle."""
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / f"{kind}.npz", allow_pickle=False, **arrays)
    text = json.dumps({"format_version": version, **fields}, indent=1, allow_nan=False)
    (folder / f"{kind}.json").write_text(text + "\n", encoding="utf-8")


def load_model(folder: Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The fields and arrays that `save_model` wrote."""
    if not (folder / f"{kind}.json").is_file():
        raise TimescoreError(f"{folder} holds no {kind}: it has no {kind}.json.")
    try:
        fields = json.loads((folder / f"{kind}.json").read_bytes())
        found = fields.pop("format_version")
        if found == version:
            with np.load(folder / f"{kind}.npz", allow_pickle=False) as arrays:
                return fields, dict(arrays)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise TimescoreError(f"The {kind} in {folder} is damaged ({error}). Build it again.") from error
    raise TimescoreError(
        f"The {kind} in {folder} has format version {found}, and this Timescore reads version {version}. "
        "Upgrade Timescore."
    )
