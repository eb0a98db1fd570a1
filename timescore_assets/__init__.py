"""The platform: Dagster assets, DuckDB tables, the MLflow registry and the commands."""

import os

# Users' data is unpublished. These are set before either library is imported, and subprocesses inherit them.
os.environ.update(
    DAGSTER_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    MLFLOW_UV_AUTO_DETECT="false",  # would copy the files of whatever uv project is nearby into each model
)
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # or a server that is down costs minutes

# Polars sizes its pool when it is imported. A value that is no count is refused where threads are started.
if os.environ.get("TIMESCORE_THREADS", "").lstrip("0").isdecimal():
    os.environ.setdefault("POLARS_MAX_THREADS", os.environ["TIMESCORE_THREADS"])
