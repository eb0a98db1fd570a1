"""What the assets talk to. The store, the warehouse and the registry have packages of their own."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from timescore_assets.project.datasets import Dataset
from timescore_assets.project.layout import Project
from timescore_assets.registry.models import Registry
from timescore_assets.sources.loading import geo_tables, load_chunks, load_part
from timescore_assets.store.cache import Store
from timescore_assets.store.steps import Interruption
from timescore_assets.store.warehouse import Warehouse
from timescore_core.errors import TimescoreError
from timescore_core.studies.study import Study


class Downloads(dg.ConfigurableResource["Downloads"]):
    """A data set's files, with those of GEO or an address fetched once."""

    folder: str

    def chunks(self, dataset: Dataset) -> Iterator[Study]:
        """Of several data sets, each is one chunk."""
        try:
            if dataset.parts:
                yield from (self._part(dataset, name) for name in dataset.parts)
            else:
                yield from load_chunks(dataset.path, dataset.settings, Path(self.folder))
        except TimescoreError as error:
            if dataset.is_remote:  # it may work next time, with nothing changed here
                raise Interruption(str(error)) from error
            raise

    def geo_tables(self, dataset: Dataset) -> dict[str, pl.DataFrame]:
        return {} if dataset.parts else geo_tables(dataset.path, dataset.settings, Path(self.folder))

    def _part(self, dataset: Dataset, name: str) -> Study:
        part, paths = dataset.parts[name], [part.path for part in dataset.parts.values()]
        try:
            return load_part(part.path, paths, part.settings, Path(self.folder))
        except TimescoreError as error:
            raise TimescoreError(f"In {name}: {error}") from error


class Cluster(dg.ConfigurableResource["Cluster"]):
    """The Dask cluster that folds and chunks are spread over. With none, this machine's threads are used."""

    scheduler: str = ""

    @contextmanager
    def executor(self) -> Iterator[Executor | None]:
        if not self.scheduler:
            yield None
            return
        if find_spec("distributed") is None:
            raise OSError("'dask_scheduler' is set, but Dask is not installed. Install timescore[dask].")
        from distributed import Client

        with Client(self.scheduler, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            yield client.get_executor(pure=False)


def project_resources(project: Project, mlflow_uri: str = "") -> dict[str, Any]:
    state, config = str(project.state), project.config
    return {
        "store": Store(state=state),
        "warehouse": Warehouse(),
        "registry": Registry(state=state, uri=mlflow_uri or config.mlflow_uri, prefix=config.mlflow_prefix),
        "downloads": Downloads(folder=str(project.state / "downloads")),
        "cluster": Cluster(scheduler=config.dask_scheduler),
    }
