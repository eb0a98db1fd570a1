"""A data set's files, wherever they are, read into a study."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.options import option
from timescore_core.readers.dataset import read_chunks, read_study
from timescore_core.readers.expression import find_files
from timescore_core.readers.folders import Files
from timescore_core.readers.kinds import file_kind
from timescore_core.readers.options import ReadOptions
from timescore_core.study import Study

ACCESSION = re.compile(r"GSE\d+", re.IGNORECASE)


@dataclass(frozen=True)
class SourceOptions:
    url: str | None = option(None, "Address of the expression file.", "URL")
    sha256: str | None = option(None, "Checksum of the file at that address.", "HEX")
    geo: str | None = option(None, "GEO series accession.", "GSE")
    file: str | None = option(None, "Which file holds the expression, where there are several.", "NAME")

    def __post_init__(self) -> None:
        if self.geo is not None and not ACCESSION.fullmatch(self.geo):
            raise TimescoreError(f"'geo' is '{self.geo}', but must be a series accession such as GSE122380.")
        if self.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", self.sha256):
            raise TimescoreError(f"'sha256' is '{self.sha256}', but must be 64 hexadecimal digits.")
        if self.url and self.geo:
            raise TimescoreError("Give 'url' or 'geo', not both.")
        if self.sha256 and not self.url:
            raise TimescoreError("'sha256' is the checksum of the file at 'url', which is missing.")


def load_study(dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None) -> Study:
    """`downloads` is the cache folder; by default, the user's."""
    return read_study(*_locate(dataset, settings, downloads))


def load_chunks(
    dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None, *, keep_probes: bool = False
) -> Iterator[Study]:
    return read_chunks(*_locate(dataset, settings, downloads), keep_probes=keep_probes)


def raw_tables(
    dataset: Path, settings: Mapping[str, Any], downloads: Path | None = None
) -> dict[str, pl.DataFrame]:
    """GEO's own tables, unchanged: `geo_series`, `geo_samples`, and for arrays `geo_platform`."""
    from timescore_core.readers.features import read_platform
    from timescore_core.readers.geo_series import read_series

    files, options = _locate(dataset, settings, downloads)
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


def _locate(dataset: Path, settings: Mapping[str, Any], downloads: Path | None) -> tuple[Files, ReadOptions]:
    source = SourceOptions(**{f.name: settings[f.name] for f in fields(SourceOptions) if f.name in settings})
    options = ReadOptions(**{f.name: settings[f.name] for f in fields(ReadOptions) if f.name in settings})
    if settings.get("fold_changes") or settings.get("ready_made"):
        options = replace(options, signed=True)
    if ACCESSION.fullmatch(str(dataset)) and not dataset.exists():
        return _fetched(replace(source, geo=str(dataset)), Files(str(dataset), ()), downloads), options
    if not (source.url or source.geo):
        return _local(dataset, options, source.file), options
    here = source.file if source.file and (dataset / source.file).is_file() else None
    local = _local(dataset, options, here)
    return _fetched(source, local if here else replace(local, within=source.file), downloads), options


def _local(dataset: Path, options: ReadOptions, wanted: str | None) -> Files:
    """The data set's own files. A series file is its own annotation, and a SOFT file its own probe table."""
    files = find_files(dataset, options, wanted)
    if len(files.expression) != 1 or file_kind(files.expression[0]) not in ("series", "soft"):
        return files
    from timescore_core.readers.geo_series import holds_platform

    path = files.expression[0]
    return replace(files, series=path, platform=files.platform or (path if holds_platform(path) else None))


def _fetched(source: SourceOptions, local: Files, downloads: Path | None) -> Files:
    from timescore_assets.resources.downloads import cache_folder, fetch_url
    from timescore_assets.resources.geo import geo_files

    downloads = downloads or cache_folder()
    if source.geo:
        return geo_files(source.geo.upper(), downloads, source.file, local)
    assert source.url
    return replace(local, expression=(fetch_url(source.url, source.sha256, downloads, local.expression),))
