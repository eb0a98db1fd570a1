"""The executor that folds and chunks are spread over."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.util import find_spec

from timescore_assets.project import Project


@contextmanager
def cluster(project: Project) -> Iterator[Executor | None]:
    """The project's Dask cluster, or None for this machine's threads."""
    if not project.config.dask_scheduler:
        yield None
        return
    if find_spec("distributed") is None:
        raise OSError("'dask_scheduler' is set, but Dask is not installed. Install timescore[dask].")
    from distributed import Client

    with Client(project.config.dask_scheduler, set_as_default=False) as client:  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False)
