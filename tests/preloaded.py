"""What `tests.forks` imports once. Only libraries: once Polars has computed anything, a fork would hang."""

import gc
from importlib import import_module

LIBRARIES = (
    *("dagster._grpc.server", "dagster._core.storage.sqlite_storage", "duckdb", "pyarrow.parquet"),
    *("numba.np.linalg", "scipy.linalg", "scipy.special", "matplotlib.figure"),
)

gc.disable()
for name in (*LIBRARIES, "polars", "click", "mlflow.pyfunc", "mlflow.store.tracking.sqlalchemy_store"):
    import_module(name)
import_module("numba.core.registry").cpu_target.target_context.refresh()  # as the first kernel would
gc.freeze()
gc.enable()
