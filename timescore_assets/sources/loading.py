"""A data set's files, wherever they are, read into a study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from timescore_assets.project.settings import ACCESSION, SourceOptions, with_implied
from timescore_core.options import make_options
from timescore_core.readers.dataset import read_chunks, read_study
from timescore_core.readers.expression import find_files
from timescore_core.readers.folders import Files
from timescore_core.readers.formats.detection import file_kind
from timescore_core.readers.options import ReadOptions
from timescore_core.studies.study import Study


def load_study(dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None) -> Study:
    """`downloads` is the cache folder; by default, the user's."""
    return read_study(*locate(dataset, settings, downloads))


def load_part(
    part: Path, others: Sequence[Path], settings: Mapping[str, Any], downloads: Path | None
) -> Study:
    """One of a folder's several data sets, of which the others may lie inside it."""
    return read_study(*locate(part, settings, downloads, [path for path in others if path.parent == part]))


def load_chunks(
    dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None, *, keep_probes: bool = False
) -> Iterator[Study]:
    return read_chunks(*locate(dataset, settings, downloads), keep_probes=keep_probes)


def geo_tables(
    dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None
) -> dict[str, pl.DataFrame]:
    """GEO's own tables, unchanged: `geo_series`, `geo_samples`, and for arrays `geo_platform`."""
    from timescore_core.readers.features import read_platform
    from timescore_core.readers.formats.geo_series import read_series

    files, options = locate(dataset, settings, downloads)
    if files.series is None:
        return {}
    series = read_series(files.series)
    schema = {"key": pl.String, "value": pl.String}
    tables = {
        "geo_series": pl.DataFrame(series.fields, schema, orient="row"),
        "geo_samples": series.annotation,
    }
    if platform := options.platform or files.platform:
        tables["geo_platform"] = read_platform(platform)
    return tables


def locate(
    dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None, without: Sequence[Path] = ()
) -> tuple[Files, ReadOptions]:
    source, options = make_options(SourceOptions, settings), make_options(ReadOptions, with_implied(settings))
    if ACCESSION.fullmatch(str(dataset)) and not dataset.exists():
        return _fetched(replace(source, geo=str(dataset)), Files(str(dataset), ()), downloads), options
    if not (source.url or source.geo):
        return _local(dataset, options, source.file, without), options
    here = source.file if source.file and (dataset / source.file).is_file() else None
    local = _local(dataset, options, here, without)
    return _fetched(source, local if here else replace(local, within=source.file), downloads), options


def _local(dataset: Path, options: ReadOptions, wanted: str | None, without: Sequence[Path]) -> Files:
    """The data set's own files. A series file is its own annotation, and a SOFT file its own probe table."""
    files = find_files(dataset, options, wanted, without)
    if len(files.expression) != 1 or file_kind(files.expression[0]) not in ("series", "soft"):
        return files
    from timescore_core.readers.formats.geo_series import holds_platform

    path = files.expression[0]
    return replace(files, series=path, platform=files.platform or (path if holds_platform(path) else None))


def _fetched(source: SourceOptions, local: Files, downloads: Path | None) -> Files:
    from timescore_assets.sources.downloads import cache_folder, fetch_url
    from timescore_assets.sources.geo import geo_files

    downloads = downloads or cache_folder()
    if source.geo:
        return geo_files(source.geo.upper(), downloads, source.file, local)
    assert source.url
    return replace(local, expression=(fetch_url(source.url, source.sha256, downloads, local.expression),))
