"""A data set's expression files, however many, as one matrix."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.folders import Files, files_in, is_hidden, is_ignored, sort_files
from timescore_core.readers.formats.any_format import read_matrix
from timescore_core.readers.formats.detection import file_kind
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.samples.names import sample_of_file
from timescore_core.readers.tables.matrix import Matrix, sample_table
from timescore_core.readers.tables.per_sample import STRANDS, choose_strand, side_by_side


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
        unpack(archive, Path(folder))
        inner = sort_files(archive.name, files_in(Path(folder)), files.within)
        yield Files(
            archive.name,
            inner.expression,
            files.sheet or inner.sheet,
            files.series or inner.series,
            files.platform or inner.platform,
            files.tx2gene or inner.tx2gene,
        )


def read_expression(files: Files, options: ReadOptions) -> Matrix:
    paths = files.expression
    if not paths:
        raise TimescoreError(f"{files.name} holds no expression file.")
    several = (
        f"{files.name} holds several files that could be the expression: {listing(p.name for p in paths)}. "
        "Name one, or those of the samples as in '*.counts', with --file."
    )
    parts: list[Matrix] = []
    for path in paths:
        try:
            part = read_matrix(path, options)
        except TimescoreError as error:
            if len(paths) == 1:
                raise
            raise TimescoreError(f"{error} {several}") from error
        if len(paths) > 1 and part.samples.height > 1 and part.sample_ids != STRANDS:
            raise TimescoreError(several)
        parts.append(replace(part, ids=parts[0].ids) if parts and part.ids == parts[0].ids else part)
    names = _sample_names(paths)
    if all(part.sample_ids == STRANDS for part in parts):
        parts = choose_strand(parts, names, options.strand)
    elif any(part.sample_ids == STRANDS for part in parts):
        raise TimescoreError(f"{files.name} mixes STAR's files with others. Name one kind with --file.")
    if len(parts) == 1:
        return parts[0]
    parts = [replace(part, samples=sample_table([name])) for part, name in zip(parts, names, strict=True)]
    return side_by_side(parts, files.name)


def _sample_names(paths: tuple[Path, ...]) -> list[str]:
    """By the files' names, or by their folders' where only those differ."""
    names = [sample_of_file(path) for path in paths]
    folders = [path.parent.name for path in paths]
    return folders if len(set(names)) < len(names) == len(set(folders)) else names
