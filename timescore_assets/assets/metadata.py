"""What Dagster's pages show for a finished step."""

import base64
import io
import math
from collections.abc import Iterable
from typing import Any

import dagster as dg
import polars as pl

from timescore_assets.graph import Model
from timescore_assets.outputs import FILES, read_parquet
from timescore_assets.project import Project
from timescore_assets.resources.links import model_link, run_link
from timescore_assets.resources.versions import Version
from timescore_assets.steps import Step

_PREVIEW_ROWS = 8
_PLOT_PIXELS = (800, 800)
# The figure that explains an asset, by the start of its name. A report shows its first.
_PLOTS = {
    "raw_tables": "overview",
    "temporal_genes": "heatmap",
    "trajectory": "trajectory",
    "fold_trajectories": "held_out",
    "validation": "predicted_against_recorded",
    "signatures": "dendrogram",
    "summary": "timeline",
    "delay": "lags",
    "report": "",
}


def describe(project: Project, step: Step, versions: dict[Model, Version]) -> dict[str, Any]:
    """Users' text goes into plain text, JSON and tables, never into Markdown."""
    record = step.record
    metadata: dict[str, Any] = {"result": dg.MetadataValue.text(record["headline"])}
    metadata |= {name: value for name, value in record["facts"].items() if value is not None}
    metadata |= links(project, versions)
    if record["rows"]:
        table, rows = next(iter(record["rows"].items()))
        counted = "dagster/partition_row_count" if step.node.owner is None else "dagster/row_count"
        metadata |= {counted: rows, "dagster/table_name": table}
        metadata["preview"] = _preview(read_parquet(step.folder / f"{table}.parquet", _PREVIEW_ROWS))
    if record["plots"]:
        metadata |= plot(step, step)
    if record["notes"]:
        metadata["notes"] = dg.MetadataValue.text(" ".join(record["notes"]))
    return metadata | {"inputs": dg.MetadataValue.json(record["inputs"]), "fingerprint": step.fingerprint}


def plot(report: Step, step: Step) -> dict[str, dg.MetadataValue[str]]:
    """A small copy of the report's figure for that step, since Dagster keeps every one for good."""
    from PIL import Image

    start = _PLOTS.get(step.name)
    names = [name for name in report.record["plots"] if start is not None and name.startswith(start)]
    if not names:
        return {}
    small = io.BytesIO()
    with Image.open(report.folder / FILES / "figures" / f"{names[0]}.png") as image:
        image.thumbnail(_PLOT_PIXELS)
        image.convert("RGB").quantize().save(small, "png")
    encoded = base64.b64encode(small.getvalue()).decode()
    return {"plot": dg.MetadataValue.md(f"![{names[0]}](data:image/png;base64,{encoded})")}


def links(project: Project, versions: dict[Model, Version]) -> dict[str, dg.MetadataValue[str]]:
    return {
        f"MLflow run of {kind} {name}, version {version.number}": dg.MetadataValue.url(
            run_link(project, version)
        )
        for (kind, name), version in versions.items()
    }


def model_links(project: Project, models: Iterable[Model]) -> dict[str, dg.MetadataValue[str]]:
    """Known before any run, and so part of an asset's definition."""
    return {
        f"MLflow model of {kind} {name}": dg.MetadataValue.url(model_link(project, kind, name))
        for kind, name in models
    }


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
