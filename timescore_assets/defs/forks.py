"""A served run starts with its libraries imported, which saves it about three seconds."""

import multiprocessing
import sys

# Not Polars, whose threads a fork would lack.
_LIBRARIES = (
    *("dagster._grpc.server", "duckdb", "pyarrow.parquet", "numba.np.linalg", "scipy.linalg"),
    *("scipy.special", "matplotlib.figure"),
)


def fork_runs() -> None:
    """Dagster has no setting for this. If a release drops the attribute, runs only start slowly again."""
    from dagster._grpc.server import DagsterApiServer

    if sys.platform == "linux":  # macOS's own libraries do not survive a fork
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload([__name__, *_LIBRARIES])
        DagsterApiServer._mp_ctx = property(lambda _: forks, lambda *_: None)  # type: ignore[assignment]
