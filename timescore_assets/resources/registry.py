"""The models in the registry, as folders on this machine. MLflow is imported only to fetch one."""

from pathlib import Path
from typing import Literal

from timescore_assets.datasets import find_datasets
from timescore_assets.graph import Model
from timescore_assets.plan import own_history, step_folder
from timescore_assets.project import Project
from timescore_assets.resources.versions import CHAMPION, Version, read_history
from timescore_assets.steps import Step
from timescore_core.errors import TimescoreError, suggestion
from timescore_core.storage import staged

MODEL = "model"  # the subfolder of a model step, and of its MLflow run's artifacts


def registered_folder(project: Path, kind: Literal["reference", "compendium"], name: str) -> Path:
    """The champion's model folder."""
    opened = Project.open(project)
    champion = own_history(opened, (kind, name)).aliased(CHAMPION)
    if champion is None:
        known = list(find_datasets(opened, kind))
        advice = suggestion(name, known) if known and name not in known else "Add it, and do 'timescore run'."
        raise TimescoreError(f"'{name}' is neither a folder nor a registered {kind}. {advice}")
    return version_folder(opened, (kind, name), champion)


def champion_folder(project: Project, step: Step) -> Path:
    """The one model that a cohort's step uses."""
    return version_folder(project, step.node.models[0], step.champion)


def version_folder(project: Project, model: Model, version: Version) -> Path:
    if not version.fingerprint:
        raise TimescoreError(
            f"Version {version.number} of {model[0]} {model[1]} was not registered by Timescore. "
            "Promote one that was."
        )
    fitted = step_folder(project, model, "model", version.fingerprint) / MODEL
    fetched = step_folder(project, model, "fetched", version.fingerprint)
    if fitted.is_dir():
        return fitted
    if not fetched.is_dir():
        from timescore_assets.resources.tracking import connected

        with connected(project) as client, staged(fetched) as draft:
            Path(
                client.download_artifacts(version.run_id, f"{MODEL}/data/{MODEL}", str(draft.parent))
            ).rename(draft)
    return fetched


def own_version(project: Project, model: Step) -> Version:
    """The version that a finished model step registered, whether or not it is champion."""
    version = read_history(project, model.dataset.kind, model.dataset.name).made_by(model.fingerprint)
    if version is None:
        raise OSError(f"The model of {model.dataset.label} has just been deleted from the registry.")
    return version
