"""The connection to MLflow. Only `timescore.toml` can point it elsewhere: MLFLOW_TRACKING_URI is not read."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from sqlalchemy.exc import SQLAlchemyError

from timescore_assets.project import Project
from timescore_assets.resources.embedded import ARTIFACTS, DATABASE, embedded_uri
from timescore_assets.resources.links import has_own_ui
from timescore_core.storage import staged

logging.getLogger("mlflow").setLevel(logging.WARNING)
logging.getLogger("alembic").setLevel(logging.WARNING)


def tracking_uri(project: Project) -> str:
    return project.config.mlflow_uri or embedded_uri(project.mlflow_home)


def artifact_root(project: Project) -> str:
    return (project.mlflow_home / ARTIFACTS).as_uri()


@contextmanager
def connected(project: Project) -> Iterator[MlflowClient]:
    """MLflow's errors become OSError, as the fault of a service and not of any input."""
    try:
        if not has_own_ui(project):
            _create_store(project)
        yield MlflowClient(tracking_uri(project), tracking_uri(project))
    except (MlflowException, SQLAlchemyError) as error:
        raise OSError(f"MLflow: {error}") from error


def experiment_id(project: Project, client: MlflowClient, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = None if has_own_ui(project) else f"{artifact_root(project)}/{name}"
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})
    if experiment.lifecycle_stage != "active":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


@cache
def _create_store(project: Project) -> None:
    """Two processes must not migrate one store, and half a migration must not be left behind."""
    with project.locked("setup"):
        if project.config.mlflow_uri:
            _migrate(project, project.config.mlflow_uri)
        elif not (project.mlflow_home / DATABASE).exists():
            with staged(project.mlflow_home / DATABASE) as draft:
                _migrate(project, embedded_uri(draft.parent))


def _migrate(project: Project, uri: str) -> None:
    SqlAlchemyStore(uri, artifact_root(project)).engine.dispose()  # type: ignore[no-untyped-call]
