"""The registry, read through MLflow's client. MLFLOW_TRACKING_URI is not heeded: only `timescore.toml` is."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg
from pydantic import Field

from timescore_assets.project.addresses import is_server
from timescore_assets.project.names import FOLDERS, Model, slug
from timescore_assets.project.state_files import locked, read_json, write_json
from timescore_assets.registry import embedded
from timescore_assets.registry.history import CHALLENGER, CHAMPION, CHAMPION_TAG, FINGERPRINT_TAG, History
from timescore_assets.store.cache import Store, read_record, whole_folder
from timescore_assets.store.steps import MODEL, Step, Version
from timescore_core.errors import TimescoreError

if TYPE_CHECKING:
    from mlflow import MlflowClient

_MODEL_FILES = f"{MODEL}/data/{MODEL}"  # among a run's artifacts
_NO_TRACES = {"mlflow.experimentKind": "custom_model_development"}


class Registry(dg.ConfigurableResource["Registry"]):
    """MLflow: a run for each fit, and the model versions that score the cohorts."""

    state: str  # the project's .timescore
    uri: str = Field("", repr=False)  # empty for the embedded store
    prefix: str = ""

    @property
    def home(self) -> Path:
        return Path(self.state, "mlflow")

    @property
    def tracking_uri(self) -> str:
        return self.uri or embedded.embedded_uri(self.home)

    @contextmanager
    def connected(self) -> Iterator["MlflowClient"]:
        """MLflow's errors become OSError, as the fault of a service and not of any input."""
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError

        try:
            _prepare(self.home, self.uri)
            yield MlflowClient(self.tracking_uri, self.tracking_uri)
        except (MlflowException, SQLAlchemyError) as error:
            raise OSError(re.sub(r"://[^/\s]*@", "://", f"MLflow: {error}")) from None  # less any password

    def model_name(self, model: Model) -> str:
        """A slug has no dot, so two kinds never share a model."""
        kind = [model[0]] if model[0] != "reference" else []
        return ".".join([*([slug(self.prefix)] if self.prefix else []), *kind, slug(model[1])])

    def experiment(self, name: str) -> str:
        """Its id. It is made or restored if need be."""
        with self.connected() as client:
            if (found := client.get_experiment_by_name(name)) is None:
                place = None if is_server(self.uri) else (self.home / embedded.ARTIFACTS / name).as_uri()
                return client.create_experiment(name, place, _NO_TRACES)
            if found.lifecycle_stage != "active":
                client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)

    def history(self, model: Model) -> History:
        """In a shared registry, a model none of whose versions was fitted here is another project's."""
        history = self.any_history(model)
        if self.uri and not any(self._stored(version, MODEL).is_dir() for version in history.versions):
            return History()
        if history.champion and str(history.champion.number) != history.tags.get(CHAMPION_TAG):
            with self.connected() as client:
                client.set_registered_model_tag(self.model_name(model), CHAMPION_TAG, history.champion.number)
            return self.any_history(model)
        return history

    def any_history(self, model: Model) -> History:
        """Importing MLflow takes seconds, so its answer is kept until the embedded store's file changes."""
        if not (self.uri or embedded.exists(self.home)):
            return History()
        memory = Path(self.state, "histories", f"{self.model_name(model)}.json")
        found = read_json(memory, "asked", "versions", "tags", "experiment")
        if self.uri or not found or found["asked"] != embedded.last_change(self.home):
            with self.connected() as client:
                found = {"asked": embedded.last_change(self.home)} | self._ask(client, model)
            if not self.uri:
                write_json(memory, found)
        versions = (Version(model, n, run, made, tuple(names)) for n, run, made, names in found["versions"])
        return History(tuple(versions), found["tags"], found["experiment"])

    def own_version(self, model: Step) -> Version:
        """The version that a finished model step registered, whether or not it is champion."""
        version = self.history((model.dataset.kind, model.dataset.name)).made_by(model.fingerprint)
        if version is None:
            raise OSError(f"The model of {model.dataset.label} has just been deleted from the registry.")
        return version

    def folder(self, version: Version) -> Path:
        """The model on this machine: as it was fitted, or else fetched from its run."""
        if not version.fingerprint:
            raise TimescoreError(
                f"Version {version.number} of {' '.join(version.model)} was not registered by Timescore. "
                "Promote one that was."
            )
        fitted, fetched = (self._stored(version, step) for step in (MODEL, "fetched"))
        if read_record(fitted):
            return fitted / MODEL
        with locked(Path(self.state), "fetch"):
            if not read_record(fetched):
                with self.connected() as client, whole_folder(fetched) as (draft, _):
                    found = client.download_artifacts(version.run_id, _MODEL_FILES, str(draft.parent))
                    Path(found).rename(draft / MODEL)
        return fetched / MODEL

    def promote(self, version: Version) -> None:
        name = self.model_name(version.model)
        with self.connected() as client:
            client.set_registered_model_alias(name, CHAMPION, str(version.number))
            if CHALLENGER in version.aliases:
                client.delete_registered_model_alias(name, CHALLENGER)

    def _stored(self, version: Version, step: str) -> Path:
        return Store(state=self.state).folder(version.model, step, version.fingerprint)

    def _ask(self, client: "MlflowClient", model: Model) -> dict[str, Any]:
        named = f"name = '{self.model_name(model)}'"
        if not client.search_registered_models(named):
            return {"versions": [], "tags": {}, "experiment": ""}
        registered = client.get_registered_model(self.model_name(model))
        runs = client.get_experiment_by_name(FOLDERS[model[0]])
        found = {int(version.version): version for version in client.search_model_versions(named)}
        aliases = sorted((alias, int(number)) for alias, number in registered.aliases.items())
        versions = [
            (n, v.run_id or "", v.tags.get(FINGERPRINT_TAG, ""), [a for a, m in aliases if m == n])
            for n, v in sorted(found.items())
        ]
        experiment = runs.experiment_id if runs else ""
        return {"versions": versions, "tags": registered.tags, "experiment": experiment}


@cache
def _prepare(home: Path, uri: str) -> None:
    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with locked(home.parent, "setup"):
        if not uri:
            embedded.prepare(home)
        elif not is_server(uri):
            embedded.create_tables(uri, home)
