import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
os.environ["https_proxy"] = "http://127.0.0.1:9"  # nothing listens there, so no test reaches a real host
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)  # as the command does

# Dagster syncs a SQLite file for each event, which costs less in memory than on a disk.
MEMORY = Path("/dev/shm")
if MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 8e9 and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY))

if "TIMESCORE_TEST_FITS" not in os.environ:  # workers inherit the folder that tests/fits.py fills
    os.environ["TIMESCORE_TEST_FITS"] = tempfile.mkdtemp(prefix="timescore-fits-")
    atexit.register(shutil.rmtree, os.environ["TIMESCORE_TEST_FITS"])
os.environ["XDG_CACHE_HOME"] = str(Path(os.environ["TIMESCORE_TEST_FITS"], "cache"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# The longest files, and the one that builds the catalogue, so that no worker is left alone at the end.
# The second has kernels of its own, so two workers do not compile the same ones at the start.
FIRST = ("test_serve.py", "test_packaging.py", "test_catalogue.py", "test_landing.py")


def pytest_collection_finish():
    gc.freeze()  # what is imported lives to the end


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(FIRST)}
    items.sort(key=lambda item: (places.get(item.path.name, len(FIRST)), "core" in item.nodeid.split("/")))
