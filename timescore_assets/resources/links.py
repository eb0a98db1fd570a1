"""Addresses in MLflow's UI."""

import os
from urllib.parse import urlsplit

from timescore_assets.project import Project
from timescore_assets.resources.versions import Version, model_name
from timescore_assets.settings import Kind

HOST = "127.0.0.1"
TRAINING_VIEW = "?workflowType=machine_learning"  # the UI otherwise opens on its pages for language models
MLFLOW_PORT_VARIABLE = "TIMESCORE_MLFLOW_PORT"  # how `serve` tells its runs which port it was given


def has_own_ui(project: Project) -> bool:
    return project.config.mlflow_uri.startswith(("http://", "https://"))


def mlflow_address(project: Project) -> str:
    """Without any password that the configured address holds."""
    if has_own_ui(project):
        parts = urlsplit(project.config.mlflow_uri)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
    return f"http://{HOST}:{os.environ.get(MLFLOW_PORT_VARIABLE, project.config.mlflow_port)}"


def model_link(project: Project, kind: Kind, name: str) -> str:
    return f"{mlflow_address(project)}/#/models/{model_name(project, kind, name)}{TRAINING_VIEW}"


def run_link(project: Project, version: Version) -> str:
    return f"{mlflow_address(project)}/#/runs/{version.run_id}"
