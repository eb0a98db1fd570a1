"""What `tests.forks` does once for all of its processes.

Nothing here may compute with Polars or DuckDB: a fork would lack their threads, and hang.
"""

import gc
from importlib import import_module
from pkgutil import walk_packages

LIBRARIES = (
    *("dagster", "dagster._core.storage.sqlite_storage", "duckdb", "pyarrow.parquet", "mlflow.pyfunc"),
    *("mlflow.store.tracking.sqlalchemy_store", "mlflow.store.model_registry.sqlalchemy_store"),
    *("numba.np.linalg", "scipy.cluster.hierarchy", "scipy.optimize", "matplotlib.backends.backend_svg"),
    "pytest",  # a fork runs its parent's main module again
)

gc.disable()
for package in ("timescore_assets", "timescore_core"):  # the first of them turns the libraries' telemetry off
    for module in walk_packages(import_module(package).__path__, f"{package}."):
        if not module.name.endswith("_ui"):  # the web servers
            import_module(module.name)
for name in LIBRARIES:
    import_module(name)
import_module("numba.core.registry").cpu_target.target_context.refresh()  # as the first kernel would
import_module("sqlalchemy.orm").configure_mappers()  # as MLflow's first query would
gc.freeze()
gc.enable()
