"""How results reach the disk: whole or not at all, versioned, and with users' text kept as text."""

import io
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from timescore_core.errors import TimescoreError, naming
from timescore_core.files.own_files import OwnFiles
from timescore_core.numerics.arrays import Arrays


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` only if the block ends well.

    It replaces a file, and never a folder that holds anything. In a user's folder, write with `OwnFiles`.
    """
    with naming(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".staging-", dir=target.parent, ignore_cleanup_errors=True) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            with suppress(OSError):  # it is new, or the file system has no modes
                shutil.copymode(target, draft)
            draft.replace(target)


def to_tsv(table: pl.DataFrame) -> bytes:
    """Tab-separated text in which a spreadsheet finds no formula: such text gets a leading apostrophe."""
    # All the text is searched at once, since compiling the patterns takes longer than a short column does.
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    cells = _defused(pl.concat([pl.Series(table.columns, dtype=pl.String), *map(table.get_column, texts)]))
    own = {name: cells.slice(table.width + n * table.height, table.height) for n, name in enumerate(texts)}
    safe = [own.get(column.name, column).alias(cells[n]) for n, column in enumerate(table)]
    return pl.DataFrame(safe).write_csv(separator="\t").encode()


def to_parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(content := io.BytesIO())
    return content.getvalue()


def _defused(texts: pl.Series) -> pl.Series:
    is_number = texts.cast(pl.Float64, strict=False).is_finite().fill_null(False)
    is_karyotype = texts.str.contains(r"^[+-](\d+|X)[pq]?(, [+-](\d+|X)[pq]?)*$").fill_null(False)  # harmless
    return texts.zip_with(is_number | is_karyotype, texts.str.replace(r"^([=+\-@\t\r])", "'$1"))


def model_files(kind: str, version: int, fields: Mapping[str, Any], arrays: Arrays) -> dict[str, bytes]:
    """`<kind>.json` and `<kind>.npz`: plain JSON and plain arrays, never a pickle."""
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    text = json.dumps({"format_version": version, **fields}, indent=1, allow_nan=False)
    return {f"{kind}.npz": content.getvalue(), f"{kind}.json": f"{text}\n".encode()}


def save_model(folder: Path, kind: str, files: Mapping[str, bytes]) -> None:
    """An earlier model's report goes with that model."""
    own = OwnFiles(folder, kind)
    own.require_free(files)
    if (report := OwnFiles(folder, f"{kind} report")).listed():
        report.withdraw()
    own.write(files, key=f"{kind}.json")


@contextmanager
def open_model(folder: Path, kind: str, version: int) -> Iterator[tuple[int, dict[str, Any], Arrays]]:
    """The version, fields and arrays of a saved model, in any version up to `version`.

    An array is read, and its checksum is tested, each time that it is asked for.
    """
    if not (folder / f"{kind}.json").is_file():
        raise TimescoreError(f"{folder} holds no {kind}: it has no {kind}.json.")
    try:
        fields = json.loads((folder / f"{kind}.json").read_bytes())
        found = fields.pop("format_version") if isinstance(fields, dict) else None
        if not isinstance(found, int) or found < 1:
            raise ValueError(f"{kind}.json has no valid format_version")
        if found > version:
            raise TimescoreError(
                f"The {kind} in {folder} has format version {found}, and this Timescore reads up to "
                f"{version}. Upgrade Timescore."
            )
        with np.load(folder / f"{kind}.npz", allow_pickle=False) as arrays:
            yield found, fields, arrays
    except TimescoreError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise TimescoreError(f"The {kind} in {folder} is damaged ({error}). Build it again.") from error


def prefixed(prefix: str, arrays: Arrays) -> dict[str, NDArray[Any]]:
    """The arrays of one part of a model, under names that no other part has."""
    return {f"{prefix}{name}": array for name, array in arrays.items()}


def part_of(prefix: str, arrays: Arrays) -> dict[str, Any]:
    """The same, back under their own."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
