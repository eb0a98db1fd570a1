"""`timescore serve`."""

from pathlib import Path
from typing import Annotated

import typer

from timescore_assets import project as projects
from timescore_assets.cli.options import Project


def serve(
    project: Project = Path(),
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Dagster's port. Default: 3000.")] = None,
    mlflow_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="MLflow's port. Default: 5000.")
    ] = None,
) -> None:
    """Start Dagster's UI and daemon and MLflow's UI on 127.0.0.1, and keep the results up to date."""
    from timescore_assets.operations.serve import serve_project

    opened = projects.Project.open(project)
    serve_project(opened, port or opened.config.port, mlflow_port or opened.config.mlflow_port)
