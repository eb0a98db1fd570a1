"""The raw tables of any data set."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from timescore_assets.assets.checks import DEPTH, check_depth
from timescore_assets.assets.task import Interruption, Outdated, Task
from timescore_assets.datasets import Dataset, scan_dataset
from timescore_assets.outputs import Output
from timescore_assets.project import Project, write_json
from timescore_assets.resources.downloads import file_name
from timescore_assets.sources import load_chunks, raw_tables
from timescore_assets.steps import Step
from timescore_assets.studies import save_chunk
from timescore_core.arrays import Floats
from timescore_core.errors import TimescoreError
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions
from timescore_core.study import Study


def read_tables(project: Project, step: Step, folder: Path) -> Output:
    dataset = step.dataset
    if dataset.problem:
        raise TimescoreError(dataset.problem)
    sheets, totals = [], []
    notes: list[str] = []
    with _unchanged(project, dataset), _fetching(dataset):
        for number, chunk in enumerate(load_chunks(dataset.path, dataset.settings, project.downloads)):
            save_chunk(dataset, chunk, folder, number)
            sheets.append(chunk.samples)
            totals.append(np.nansum(chunk.values, axis=0))
            notes += chunk.notes
        _save_raw(raw_tables(dataset.path, dataset.settings, project.downloads), folder / "raw")
    sheet, depths = pl.concat(sheets, how="diagonal"), np.concatenate(totals)
    facts = {"genes": len(chunk.genes), "samples": sheet.height, "units": chunk.units}
    return Output(
        f"{len(chunk.genes):,} genes x {sheet.height:,} samples ({chunk.units}).",
        {"samples": _samples_table(dataset, sheet, depths)},
        facts | ({"median_depth": float(np.median(depths))} if chunk.units == "counts" else {}),
        notes,
        [check_depth(sheet["sample_id"], depths, chunk.units, len(chunk.genes))],
        downloads=_downloads(dataset, folder),
    )


def supplied_matrix(project: Project, dataset: Dataset) -> Study | None:
    """The normalised matrix that a reference names in place of the VST."""
    if "normalized" not in dataset.settings:
        return None
    with _unchanged(project, dataset):
        return read_study(dataset.settings["normalized"], ReadOptions(units="log"))


@contextmanager
def _unchanged(project: Project, dataset: Dataset) -> Iterator[None]:
    """Neither a result nor an error counts if the files changed while they were read."""
    try:
        yield
    finally:
        now = scan_dataset(project, dataset.kind, dataset.name, dataset.path)
        if (now.checksums, now.settings, now.arriving) != (dataset.checksums, dataset.settings, None):
            raise Outdated(f"The files of {dataset.label} changed while they were read.")


@contextmanager
def _fetching(dataset: Dataset) -> Iterator[None]:
    """A download that failed may work next time, with nothing changed here."""
    try:
        yield
    except TimescoreError as error:
        if dataset.is_remote:
            raise Interruption(str(error)) from error
        raise


def _downloads(dataset: Dataset, folder: Path) -> dict[str, str]:
    """The stated checksum, which the download was held to; or else that of the values that it gave."""
    settings = dataset.settings
    if not dataset.is_remote:
        return {}
    source = settings.get("geo") or file_name(settings["url"])
    if "sha256" in settings:
        return {source: settings["sha256"].lower()}
    digest = hashlib.sha256()
    for part in sorted(folder.glob("chunks/*/*")):
        digest.update(part.read_bytes())
    return {f"{source}, as read": digest.hexdigest()}


def _save_raw(tables: dict[str, pl.DataFrame], folder: Path) -> None:
    write_json(folder / "names.json", list(tables))
    for number, table in enumerate(tables.values()):
        table.write_parquet(folder / f"{number}.parquet")


def _samples_table(dataset: Dataset, sheet: pl.DataFrame, totals: Floats) -> pl.DataFrame:
    """The sheet's own columns are entries of `fields`, so that any name is allowed."""
    entry = pl.Struct({"key": pl.String, "value": pl.String})
    names = sheet.columns[1:]
    fields = [[{"key": k, "value": v} for k, v in zip(names, row[1:], strict=True)] for row in sheet.rows()]
    table = pl.DataFrame([sheet["sample_id"], pl.Series("fields", fields, pl.List(entry))])
    return table.with_columns(total=pl.Series(totals), kind=pl.lit(dataset.kind), name=pl.lit(dataset.name))


RAW_TABLES = Task(read_tables, "The expression values and the sample sheet, as they were read.", DEPTH)
