"""A data set's expression files, however many, as one matrix."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.folders import Files, files_in, is_hidden, is_ignored, sort_files
from timescore_core.readers.formats.any_format import read_alike, read_matrix
from timescore_core.readers.formats.detection import file_kind
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.samples.names import sample_of_file
from timescore_core.readers.tables.columns import STRANDS
from timescore_core.readers.tables.matrix import Matrix, Reading, sample_table
from timescore_core.readers.tables.per_sample import choose_strand, side_by_side


def find_files(
    dataset: Path, options: ReadOptions, wanted: str | None = None, without: Sequence[Path] = ()
) -> Files:
    """The files of a folder, but not of the subfolders `without`; or the lone file."""
    if dataset.is_dir():
        named = (options.samples, options.platform, options.tx2gene)
        paths = [path for path in files_in(dataset) if not any(map(path.is_relative_to, without))]
        return sort_files(dataset.resolve().name, paths, wanted, named)
    if not dataset.exists():
        raise TimescoreError(f"There is no file or folder {dataset}.")
    return Files(dataset.name, (dataset,), within=wanted)


def would_be_read(path: Path, dataset: Path, options: ReadOptions, wanted: str | None) -> bool:
    """Whether a file at `path` would play a part in the data set, or leave its files' parts unclear."""
    path, dataset = path.resolve(), dataset.resolve()
    if not (dataset.is_dir() and path.is_relative_to(dataset)) or is_ignored(path.name):
        return False
    if any(map(is_hidden, path.relative_to(dataset).parts)):
        return False
    files, named = set(files_in(dataset)), (options.samples, options.platform, options.tx2gene)
    try:
        without = sort_files(dataset.name, sorted(files - {path}), wanted, named)
        return without != sort_files(dataset.name, sorted(files | {path}), wanted, named)
    except TimescoreError:
        return True


@contextmanager
def unpacked(files: Files) -> Iterator[Files]:
    """The same files, with an archive's content in its place."""
    if len(files.expression) != 1 or file_kind(files.expression[0]) != "archive":
        yield files
        return
    from tempfile import TemporaryDirectory

    from timescore_core.readers.archives import unpack

    archive = files.expression[0]
    with TemporaryDirectory(prefix="timescore-") as folder:
        inside = Path(folder, archive.name.partition(".")[0] or "sample")  # which may name a lone sample
        inside.mkdir()
        unpack(archive, inside)
        inner = sort_files(archive.name, files_in(inside), files.within)
        parts = ("sheet", "series", "platform", "tx2gene")
        yield replace(inner, **{part: path for part in parts if (path := getattr(files, part))})


def read_expression(files: Files, reading: Reading) -> Matrix:
    if not (paths := files.expression):
        raise TimescoreError(f"{files.name} holds no expression file.")
    names, folders = [sample_of_file(path) for path in paths], [path.parent.name for path in paths]
    apart = len(set(folders)) == len(paths) > 1
    names = folders if apart and len(set(names)) < len(names) else names
    if len(paths) == 1:
        parts = [read_matrix(paths[0], replace(reading, name=paths[0].name, sample=names[0]))]
        if parts[0].sample_ids != STRANDS:
            return parts[0]
    else:
        parts = list(_each_sample(files, names, replace(reading.options, sum_by=None)))
    if len({part.samples.height for part in parts}) > 1:
        raise TimescoreError(f"{files.name} mixes STAR's files with others. Name one kind with --file.")
    matrix = side_by_side(parts, names, files.name)
    if parts[0].sample_ids == STRANDS:
        matrix = choose_strand(matrix, reading.options.strand)
    # The GDC names a folder and its file differently, and a sheet may have either name.
    if apart and not any(name in path.parts for name, path in zip(names, paths, strict=True)):
        return replace(matrix, samples=sample_table(names, [pl.Series("folder", folders)]))
    return matrix


def _each_sample(files: Files, names: list[str], options: ReadOptions) -> Iterator[Matrix]:
    file_names = [path.name for path in files.expression]
    several = (
        f" {files.name} holds several files that could be the expression: {listing(file_names)}. "
        "Name one, or those of the samples as in '*.counts', with --file."
    )
    alike, paths = len(set(file_names)) < len(file_names), files.expression
    together, ahead, first = min(64, 2**24 // (paths[0].stat().st_size + 1) + 1), list[Matrix](), None
    for i, (path, sample) in enumerate(zip(paths, names, strict=True)):
        name = f"{sample}/{path.name}" if alike else path.name
        if first and (i - 1) % together == 0:
            ahead = read_alike(paths[i : i + together], paths[0], first)
        try:
            part = ahead.pop(0) if ahead else read_matrix(path, Reading(path.name, sample, options))
        except TimescoreError as error:
            raise TimescoreError(str(error).replace(path.name, name) + ("" if alike else several)) from error
        if part.samples.height > 1 and part.sample_ids != STRANDS:
            raise TimescoreError(several.strip())
        first = first or part
        yield replace(part, name=name, ids=first.ids if part.ids == first.ids else part.ids)
