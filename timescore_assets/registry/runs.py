"""MLflow runs: one for each fit, with the same parameter and metric names for all of a kind."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from timescore_assets.registry.history import FINGERPRINT_TAG
from timescore_assets.store.steps import Step
from timescore_core.timing.fit import Fit
from timescore_core.timing.options import METHODS, FitOptions

_PARENT_TAG = "mlflow.parentRunId"
_ERRORS = ("mae", "median_error", "r", "r_squared", "within_1", "within_2")
_METRICS = (*_ERRORS, "coverage", "mean_width", "undated")
_CHECKSUMS = "inputs.json"
_MAX_SOURCE = 60_000  # characters: MLflow refuses a longer description of a run's data
_MINUTES = {"hours": 60, "days": 1440}


@dataclass(frozen=True)
class Run:
    name: str
    parameters: Mapping[str, object]
    metrics: Mapping[str, float | None]
    curves: Mapping[str, Mapping[int, float | None]] = field(default_factory=dict)  # a value at each step
    children: Sequence["Run"] = ()


def parameters(step: Step, options: type) -> dict[str, Any]:
    """Every option, set or not, so that runs line up."""
    return {option.name: option.default for option in fields(options)} | step.dataset.chosen(options)


def reference_run(step: Step, fit: Fit) -> Run:
    """Bare metric names are those between labs, or else of the method that scoring uses.

    Each fold is a child run.
    """
    reference, validation = fit.reference, fit.validation
    stored = {
        name: getattr(reference, name) for name in ("group", "time_unit", "method", "variance", "lineage")
    }
    settings = parameters(step, FitOptions) | stored | reference.filters
    sizes = {
        "samples": len(reference.samples),
        "timepoints": len(reference.times),
        "temporal_genes": len(reference.temporal),
        "folds": validation.held_out["held_out"].n_unique(),
        "labs": max(len(reference.labs), 1),
    }
    # A step is a whole number, so times that are not are counted in minutes.
    whole = all(time.is_integer() for time in reference.times)
    unit, steps = (reference.time_unit[:-1], 1) if whole else ("minute", _MINUTES[reference.time_unit])
    errors = validation.by_time.filter(method=reference.method).select("observed_time", "mae").rows()
    folds = validation.by_fold.group_by("held_out", maintain_order=True)
    by_fold = {name: _by_method(rows.to_dicts(), reference.method) for (name,), rows in folds}
    by_fold = {row["held_out"]: _between_labs(row) for row in validation.by_lab.to_dicts()} | by_fold
    children = [
        Run(f"{step.dataset.name} without {n}", {"held_out": n}, found) for n, found in by_fold.items()
    ]
    overall = [{"method": method, **validation.metrics[method]} for method in METHODS]
    return Run(
        step.dataset.name,
        {"reference": step.dataset.name, **settings},
        _by_method(overall, reference.method) | _between_labs(validation.metrics.get("between_labs")) | sizes,
        {f"mae_by_{unit}": {round(time * steps): error for time, error in errors}},
        children,
    )


def _between_labs(row: dict[str, Any] | None) -> dict[str, float | None]:
    return _by_method([row | {"method": "between_labs"}], "between_labs") if row else {}


def _by_method(rows: list[dict[str, Any]], default: str) -> dict[str, float | None]:
    """The bare names come first, because MLflow's compare view opens on the first metric."""
    bare = {name: row[name] for row in rows if row["method"] == default for name in _METRICS}
    return bare | {f"{row['method']}.{name}": row[name] for row in rows for name in _METRICS}


def log_run(client: MlflowClient, experiment: str, run: Run, step: Step) -> str:
    """Log a run and its children, in place of any that an interrupted attempt at this step left."""
    for leftover in client.search_runs([experiment], f"tags.`{FINGERPRINT_TAG}` = '{step.fingerprint}'"):
        client.set_terminated(leftover.info.run_id, "KILLED")
        client.delete_run(leftover.info.run_id)
    tags = {FINGERPRINT_TAG: step.fingerprint, "mlflow.source.name": "timescore"}
    parent = _log(client, experiment, run, tags)
    client.log_inputs(parent, [_input(step.source)])
    client.log_dict(parent, _checksums(step.source), _CHECKSUMS)
    for child in run.children:
        client.set_terminated(_log(client, experiment, child, tags | {_PARENT_TAG: parent}))
    return parent


def is_active(client: MlflowClient, run_id: str) -> bool:
    """A run that was deleted in MLflow's UI takes no more, though its model version lives on."""
    return bool(client.get_run(run_id).info.lifecycle_stage == "active")


def log_metrics(client: MlflowClient, run_id: str, metrics: Mapping[str, float | None]) -> None:
    if is_active(client, run_id):
        client.log_batch(run_id, _points({name: {0: value} for name, value in metrics.items()}))


def _log(client: MlflowClient, experiment: str, run: Run, tags: dict[str, str]) -> str:
    run_id: str = client.create_run(experiment, run_name=run.name, tags=tags).info.run_id
    curves = {**{name: {0: value} for name, value in run.metrics.items()}, **run.curves}
    client.log_batch(run_id, _points(curves), [Param(k, _text(v)) for k, v in run.parameters.items()])
    return run_id


def _points(curves: Mapping[str, Mapping[int, float | None]]) -> list[Metric]:
    now = int(time.time() * 1000)
    return [
        Metric(name, float(value), now, step)
        for name, curve in curves.items()
        for step, value in curve.items()
        if value is not None and math.isfinite(value)
    ]


def _text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else "" if value is None else str(value)


def _checksums(source: Step) -> dict[str, str]:
    """A ready model's step is its own source, and has no record until it is registered."""
    return dict(source.record.get("inputs") or source.dataset.inputs())


def _input(tables: Step) -> DatasetInput:
    checksums = _checksums(tables)
    listed = checksums if len(json.dumps(checksums)) < _MAX_SOURCE else f"see the artifact {_CHECKSUMS}"
    dataset = Dataset(
        name=tables.dataset.name,
        digest=tables.fingerprint,
        source_type="local",
        source=json.dumps({"uri": "/".join(tables.dataset.path.parts[-3:]), "sha256": listed}),
        profile=json.dumps(tables.record.get("facts", {})),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])
