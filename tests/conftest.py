import atexit
import gc
import os
import shutil
import tempfile

from hypothesis import settings

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)  # as the command does

if "TIMESCORE_TEST_FITS" not in os.environ:  # workers inherit the folder that tests/fits.py fills
    os.environ["TIMESCORE_TEST_FITS"] = tempfile.mkdtemp(prefix="timescore-fits-")
    atexit.register(shutil.rmtree, os.environ["TIMESCORE_TEST_FITS"])
os.environ["XDG_CACHE_HOME"] = os.path.join(os.environ["TIMESCORE_TEST_FITS"], "cache")  # noqa: PTH118

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
