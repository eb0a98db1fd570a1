import os
import signal
import subprocess
import sys
from subprocess import PIPE

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.real import study
from timescore_core.numerics.threads import one_blas_thread, thread_count
from timescore_core.physiospace.compendia.building import build_compendium


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_last_of_overlapping_calls_ends():
    with threadpool_limits(2):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


def test_signatures_do_not_depend_on_the_threads_of_blas():
    atlas, found = study("atlas_fetal"), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append(build_compendium(atlas))
    np.testing.assert_array_equal(found[0].values, found[1].values)
    np.testing.assert_array_equal(found[0].clustering, found[1].clustering)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_no_more_threads_start_than_the_process_has_cpus():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from timescore_core.numerics.threads import thread_count; print(thread_count())"
    )
    environment = os.environ | {"TIMESCORE_THREADS": "8", "POLARS_MAX_THREADS": "8"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1\n"


ARCHIVE = """
import os, time
from timescore_core.numerics.threads import in_processes

def work(item):
    return time.sleep(0.2) or os.getpid()

for pid in in_processes(work, range(1000)):
    if pid != os.getpid():
        print(pid, flush=True)
"""


@pytest.mark.skipif(thread_count() == 1, reason="One CPU starts no further process.")
def test_an_archives_processes_end_together_whichever_is_killed():
    def started():
        process = subprocess.Popen([sys.executable, "-c", ARCHIVE], stdout=PIPE, stderr=PIPE, text=True)
        return process, int(process.stdout.readline())

    process, worker = started()
    os.kill(worker, signal.SIGKILL)
    assert "MemoryError: a process was ended" in process.communicate(timeout=60)[1]
    process, worker = started()
    process.kill()
    process.communicate(timeout=60)  # the pipes close only when the workers have gone too
    assert not psutil.pid_exists(worker) or psutil.Process(worker).status() == psutil.STATUS_ZOMBIE
