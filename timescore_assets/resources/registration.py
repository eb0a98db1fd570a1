"""Registers a fit, and moves the aliases. Any of it can be interrupted and done again."""

import warnings
from collections.abc import Callable
from pathlib import Path
from platform import python_version
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow import MlflowClient

from timescore_assets.graph import Model
from timescore_assets.names import FOLDERS
from timescore_assets.plan import method_version, own_history
from timescore_assets.project import Project
from timescore_assets.resources import pyfunc
from timescore_assets.resources.registry import MODEL, version_folder
from timescore_assets.resources.runs import Run, log_run
from timescore_assets.resources.tracking import connected, experiment_id
from timescore_assets.resources.versions import (
    CHALLENGER,
    CHAMPION,
    FINGERPRINT_TAG,
    OFFERED_TAG,
    History,
    Version,
    model_name,
    read_history,
)
from timescore_assets.steps import Step

# An example would have to name thousands of genes; the model's description says what it takes.
warnings.filterwarnings("ignore", ".*An input example was not provided")


def register(
    project: Project, step: Step, folder: Path, run: Run, is_worse_than: Callable[[Path], bool]
) -> Version:
    """The model in `folder` as a version: champion, unless it is worse than the champion's folder."""
    model = (step.dataset.kind, step.dataset.name)
    name = model_name(project, *model)
    with connected(project) as client:
        _claim(project, client, name, step)
        if not read_history(project, *model).made_by(step.fingerprint):
            run_id = log_run(client, experiment_id(project, client, FOLDERS[model[0]]), run, step)
            _log_model(client, run_id, folder)
            client.set_terminated(run_id)
            source = f"{client.get_run(run_id).info.artifact_uri}/{MODEL}"
            made = client.create_model_version(name, source, run_id, {FINGERPRINT_TAG: step.fingerprint})
            client.log_param(run_id, "version", made.version)  # a refit's run may differ in nothing else
        history = read_history(project, *model)
        version, champion = history.made_by(step.fingerprint), history.aliased(CHAMPION)
        assert version
        if not history.has_settled(step.fingerprint):  # a choice made by hand since then stands
            waits = (
                champion and champion != version and is_worse_than(version_folder(project, model, champion))
            )
            if not waits and history.aliased(CHALLENGER):
                client.delete_registered_model_alias(name, CHALLENGER)
            client.set_registered_model_alias(name, CHALLENGER if waits else CHAMPION, str(version.number))
            client.set_registered_model_tag(name, OFFERED_TAG, step.fingerprint)
    return version


def promote(project: Project, model: Model, history: History, version: Version) -> None:
    name = model_name(project, *model)
    with connected(project) as client:
        client.set_registered_model_alias(name, CHAMPION, str(version.number))
        if history.aliased(CHALLENGER) == version:
            client.delete_registered_model_alias(name, CHALLENGER)


def _claim(project: Project, client: MlflowClient, name: str, step: Step) -> None:
    """In a shared registry, another project's cohorts must not be rescored by this one's model."""
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(
            name, description=f"A Timescore {step.dataset.kind}. `predict` takes a table of genes x samples."
        )
    model = (step.dataset.kind, step.dataset.name)
    history = read_history(project, *model)
    if history.versions and not (own_history(project, model).versions or history.made_by(step.fingerprint)):
        raise OSError(
            f"The registry's model '{name}' belongs to another project. "
            "Give this one an 'mlflow_prefix' in timescore.toml."
        )


def _log_model(client: MlflowClient, run_id: str, folder: Path) -> None:
    with TemporaryDirectory(dir=folder.parent) as scratch:
        mlflow.pyfunc.save_model(
            Path(scratch, MODEL),
            loader_module=pyfunc.__name__,
            data_path=folder,
            signature=pyfunc.signature(folder),
            conda_env={
                "dependencies": [
                    f"python={python_version()}",
                    "pip",
                    {"pip": [f"timescore=={method_version()}"]},
                ]
            },
        )
        client.log_artifacts(run_id, str(Path(scratch, MODEL)), MODEL)
