"""The platform: Dagster assets, DuckDB tables, the MLflow registry and the commands."""
