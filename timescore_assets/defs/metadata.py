"""What Dagster's pages show for a finished step."""

import base64
import io
import math
from collections.abc import Iterator
from typing import Any

import dagster as dg
import polars as pl

from timescore_assets.freshness.plan import Plan, Recipe
from timescore_assets.freshness.states import describe_versions
from timescore_assets.project.addresses import Addresses
from timescore_assets.store.steps import FILES, Step

Events = Iterator[dg.MaterializeResult[None] | dg.AssetObservation | dg.AssetCheckResult]

_PREVIEW_ROWS = 8
_PLOT_PIXELS = 800


def events(plan: Plan, step: Step, context: dg.AssetExecutionContext) -> Events:
    """A run and a report's figures come after the steps that they describe, and are added to those."""
    checks = [_check(step, key.name) for key in sorted(context.selected_asset_check_keys)]
    if not context.selected_asset_keys:  # the UI can ask for the checks alone
        yield from checks
        return
    recipe, record = plan.recipe(step.dataset.kind, step.dataset.name), step.record
    links = _links(plan, recipe, step)
    for earlier in (other for other in recipe.steps if other.done and other.node.key != step.node.key):
        if late := links if step.asset.registers else _plot(step, earlier):
            partition = None if step.node.owner else step.dataset.name
            yield dg.AssetObservation(earlier.node.key, metadata=late, partition=partition)
    result = f"{record['headline']} {describe_versions(plan, recipe) if step.asset.registers else ''}"
    metadata = {"result": dg.MetadataValue.text(result.strip())} | links | _plot(step, step) | _describe(step)
    version = dg.DataVersion(step.data_version)
    yield dg.MaterializeResult(metadata=metadata, data_version=version, check_results=checks)


def _check(step: Step, name: str) -> dg.AssetCheckResult:
    """One that could not be made does not pass."""
    unmade = {"passed": False, "message": f"Not checked. {step.record['headline']}"}
    check: dict[str, Any] = next((c for c in step.record["checks"] if c["name"] == name), unmade)
    finding, warn = {"finding": dg.MetadataValue.text(check["message"])}, dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(check_name=name, passed=check["passed"], severity=warn, metadata=finding)


def _describe(step: Step) -> dict[str, Any]:
    """Users' text goes into plain text, JSON and tables, never into Markdown."""
    record = step.record
    metadata = {name: value for name, value in record["facts"].items() if value is not None}
    if record["rows"]:
        table, rows = next(iter(record["rows"].items()))
        counted = "dagster/partition_row_count" if step.node.owner is None else "dagster/row_count"
        metadata |= {counted: rows, "dagster/table_name": table}
        first = pl.read_parquet(step.folder / f"{table}.parquet", n_rows=_PREVIEW_ROWS, glob=False)
        metadata["preview"] = _preview(first)
    if record["notes"]:
        metadata["notes"] = dg.MetadataValue.text(" ".join(record["notes"]))
    return metadata | {"inputs": dg.MetadataValue.json(record["inputs"]), "fingerprint": step.fingerprint}


def _links(plan: Plan, recipe: Recipe, step: Step) -> dict[str, Any]:
    """To the report, and to the runs of the versions that the step belongs to or was scored by."""
    addresses, own = Addresses.of(plan.project), (step.dataset.kind, step.dataset.name)
    versions = list(step.champions) or [version for other in recipe.steps for version in other.champions]
    if recipe.model and (fitted := plan.history(own).made_by(recipe.model.fingerprint)):
        versions = [fitted, *([champion] if (champion := plan.history(own).champion) else [])]
    runs = {v: addresses.runs(plan.history(v.model).experiment, v.run_id) for v in versions}
    links = {f"MLflow run of {' '.join(v.model)}, version {v.number}": run for v, run in runs.items()}
    if step.dataset.wants_report:
        links["Report"] = addresses.page(plan.project.page(step.dataset.report))
    return {label: dg.MetadataValue.url(address) for label, address in links.items()}


def _plot(report: Step, step: Step) -> dict[str, Any]:
    """A small copy of the report's figure for that step, since Dagster keeps every one for good."""
    start = step.asset.figure
    names = [name for name in report.record["plots"] if start is not None and name.startswith(start)]
    if not names:
        return {}
    from PIL import Image

    small = io.BytesIO()
    with Image.open(report.folder / FILES / "figures" / f"{names[0]}.png") as image:
        reduced = image.reduce(math.ceil(max(image.size) / _PLOT_PIXELS))
    reduced.quantize(method=Image.Quantize.FASTOCTREE).save(small, "png")
    encoded = base64.b64encode(small.getvalue()).decode()
    return {"plot": dg.MetadataValue.md(f"![{names[0]}](data:image/png;base64,{encoded})")}


def _preview(table: pl.DataFrame) -> dg.TableMetadataValue:
    table = table.drop("fingerprint", "model_fingerprint", "cohort", "kind", "name", strict=False)
    records = [dg.TableRecord({k: _cell(v) for k, v in row.items()}) for row in table.iter_rows(named=True)]
    columns = [dg.TableColumn(name, str(dtype.base_type()).lower()) for name, dtype in table.schema.items()]
    return dg.MetadataValue.table(records, dg.TableSchema(columns))


def _cell(value: Any) -> str | int | float | bool | None:
    if isinstance(value, float):
        return float(f"{value:.4g}") if math.isfinite(value) else None
    if isinstance(value, list):
        return ", ".join("=".join(map(str, v.values())) if isinstance(v, dict) else str(v) for v in value)
    return value if value is None or isinstance(value, int | str) else str(value)
