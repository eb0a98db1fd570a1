"""The references' runs side by side, as MLflow's compare view has them."""

import polars as pl

from timescore_assets.registry.models import Registry
from timescore_core.errors import TimescoreError

_LEADING = ("reference", "version", "alias", "method", "mae", "time_unit", "r", "within_1", "coverage")
_COUNTS = ("samples", "timepoints", "temporal_genes", "folds")


def compare_references(registry: Registry, names: list[str]) -> pl.DataFrame:
    versions = [(name, v) for name in names for v in registry.history(("reference", name)).versions]
    if not versions:
        raise TimescoreError("No reference is registered yet. Add one, and do 'timescore run'.")
    rows = []
    with registry.connected() as client:
        for name, version in (entry for entry in versions if entry[1].run_id):
            logged = client.get_run(version.run_id).data
            metrics = {k: round(v, 4) for k, v in sorted(logged.metrics.items()) if "mae_by_" not in k}
            about = {"reference": name, "version": version.number, "alias": ", ".join(version.aliases)}
            leading = dict.fromkeys((*_LEADING, *_COUNTS))
            rows.append(leading | logged.params | metrics | about | {"run_id": version.run_id})
    table = pl.DataFrame(rows, infer_schema_length=None)
    table = table.select(sorted(table.columns, key=lambda name: (name == "run_id", "." in name)))
    return table.with_columns(pl.col(_COUNTS).cast(pl.Int64), pl.col(pl.String).replace("", None))
