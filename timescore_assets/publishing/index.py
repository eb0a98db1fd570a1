"""`results/index.html`."""

import json
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from timescore_assets.freshness.plan import Plan
from timescore_assets.freshness.states import Standing
from timescore_assets.project.addresses import Addresses
from timescore_assets.project.state_files import read_json
from timescore_assets.publishing.database import connected
from timescore_assets.store.cache import RECORD
from timescore_assets.store.steps import FILES, MODEL, Step
from timescore_core.batches.dates import BatchDate, batch_dates, date_columns
from timescore_core.errors import TimescoreError
from timescore_core.readers.expression import find_files
from timescore_core.readers.formats.plain_tables import read_table
from timescore_core.readers.options import ReadOptions
from timescore_core.report.html import with_banner
from timescore_core.report.index import IndexEntry, index_page, reference_figures


def project_index(plan: Plan, standings: list[Standing], unwritten: Container[str], file: Path) -> bytes:
    addresses = Addresses.of(plan.project)
    experiments = [found for model in plan.models if (found := plan.history(model).experiment)]
    links = {"Dagster": f"{addresses.dagster}/asset-groups"}
    links |= {"MLflow": addresses.runs(experiments[0])} if experiments else {}
    with connected(file, read_only=True) as database:
        means, read = pl.DataFrame(database.table("batch_means")), _read_dates(database)
    cohorts = [one for one in standings if one.recipe.dataset.kind == "cohort"]
    dates = batch_dates({one.recipe.dataset.name: _sheet(one, read) for one in cohorts})
    entries = []
    for one in standings:
        entry = _entry(plan, one, one.recipe.dataset.results_folder not in unwritten)
        is_cohort = entry.kind == "cohort"
        entries.append(_dated(_with_verdicts(entry, one), one, dates[entry.name]) if is_cohort else entry)
    return with_banner(index_page(entries, means if means.height else None), links)


def _entry(plan: Plan, standing: Standing, is_written: bool) -> IndexEntry:
    """Only what matches the present inputs is linked or quoted."""
    dataset, model = standing.recipe.dataset, standing.recipe.model
    figures = {}
    if dataset.kind == "reference" and model and model.done:
        figures = reference_figures(json.loads((model.folder / MODEL / "metrics.json").read_bytes()))
    has_report = any(step.done and any(step.files(FILES)) for step in standing.recipe.steps)
    link = plan.project.page(dataset.report) if has_report and is_written else None
    about = dataset.kind, dataset.name, standing.state, standing.detail
    return IndexEntry(*about, link, figures, standing.warnings())


def _with_verdicts(entry: IndexEntry, standing: Standing) -> IndexEntry:
    if not (step := _verdicts(standing)):
        return entry
    facts, own = step.record["facts"], {check["message"] for check in step.record["checks"]}
    return replace(
        entry,
        detail=facts["contents"] if entry.state == "fresh" else f"{entry.detail} {facts['contents']}",
        warnings=[
            *(facts["faults"] or "").splitlines(),
            *(text for text in entry.warnings if text not in own),
        ],
        verdicts={verdict: facts[verdict] for verdict in ("pass", "review", "fail")},
    )


def _dated(entry: IndexEntry, standing: Standing, found: BatchDate) -> IndexEntry:
    """A batch whose date is unclear may be old, so the day of its scoring is no stand-in."""
    if found.day:
        day = datetime.combine(found.day, datetime.min.time())
        return replace(entry, date=day, is_dated_by_sheet=True, warnings=[*entry.warnings, *found.doubts])
    if found.doubts:
        return replace(entry, warnings=[*entry.warnings, f"Left off the charts. {' '.join(found.doubts)}"])
    return replace(entry, date=_first_scored(standing))


def _read_dates(database: DuckDBPyConnection) -> dict[str, pl.DataFrame]:
    """Each cohort's columns of dates, as they were read with its values."""
    entries = "SELECT name, unnest(map_entries(fields), recursive := true) FROM samples WHERE kind = 'cohort'"
    fields = pl.DataFrame(database.sql(entries))
    keys = date_columns(pl.DataFrame(schema=fields["key"].unique().to_list()))
    sheets: dict[str, dict[str, list[str | None]]] = defaultdict(lambda: defaultdict(list))
    for name, key, value in fields.filter(pl.col("key").is_in(keys)).rows():
        sheets[name][key].append(value)
    return {name: pl.DataFrame(own, dict.fromkeys(own, pl.String)) for name, own in sheets.items()}


def _sheet(standing: Standing, read: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Where the values cannot be read, the sheet alone."""
    dataset, steps = standing.recipe.dataset, standing.recipe.steps
    if steps and steps[0].source.done:
        return read.get(dataset.name, pl.DataFrame())
    with suppress(TimescoreError, OSError):
        if path := dataset.settings.get("samples") or find_files(dataset.path, ReadOptions()).sheet:
            return read_table(path)
    return pl.DataFrame()


def _verdicts(standing: Standing) -> Step | None:
    steps = (step for step in standing.recipe.steps if step.asset.name == "verdicts")
    return next((step for step in steps if step.done and step.has_rows), None)


def _first_scored(standing: Standing) -> datetime | None:
    """Scores of earlier inputs and models are never cleaned away, so this date does not move."""
    current = {step.folder: step.record for step in standing.recipe.steps}
    stored = next(iter(current)).parent.glob("[!.]*/") if current else ()
    scoring = (folder for folder in stored if folder.name.startswith(("timing_scores-", "physioscores-")))
    records = (current.get(folder) or read_json(folder / RECORD) for folder in scoring)
    times = [datetime.fromisoformat(record["created"]) for record in records if "created" in record]
    return min(times).astimezone().replace(tzinfo=None) if times else None
