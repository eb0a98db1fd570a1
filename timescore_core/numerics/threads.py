"""Threads for compiled kernels, and processes for archives. No result depends on how many there are."""

import gc
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from timescore_core.errors import TimescoreError
from timescore_core.numerics.arrays import Floats

T = TypeVar("T")
R = TypeVar("R")

_IN_FLIGHT = 4
_WORKER = "timescore-worker"
_blas_lock, _blas_limit, _blas_users = threading.Lock(), ExitStack(), 0
_kept: list[Callable[[Any], Any]] = []  # in a process of `in_processes`, its work


def thread_count() -> int:
    """The CPUs that this process may use, or fewer if `TIMESCORE_THREADS` says so."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    usable = min(usable, pl.thread_pool_size())  # which also heeds a container's CPU quota
    wanted = os.environ.get("TIMESCORE_THREADS") or str(usable)
    if not wanted.isdecimal() or int(wanted) < 1:
        raise TimescoreError(f"TIMESCORE_THREADS is '{wanted}', but must be a whole number from 1 up.")
    return min(usable, int(wanted))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads would compete with ours, and its sums depend on their number.

    The limit is the whole process's, so it is lifted by the last of the threads that are inside.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`[work(item) for item in items]`, spread over the threads."""
    return list(as_threads_finish(work, items))


def as_threads_finish(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The same results in the same order, each when it is ready. Work within work starts no more threads."""
    if thread_count() == 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, items)
        return
    with ThreadPoolExecutor(thread_count(), _WORKER) as pool:
        yield from pool.map(work, items)


def few_at_a_time(work: Callable[[T], R], items: Iterable[T], executor: Executor | None) -> Iterator[R]:
    """`Executor.map` would read every item into memory before the first is worked on."""
    if executor is None:
        yield from map(work, items)
        return
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(executor.submit(work, item))
        if len(pending) == _IN_FLIGHT:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


def in_processes(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, in this process and up to three more. Each gets `work` once, and keeps what that loads.

    Unlike Python's own, they never rerun a user's script.
    """
    from multiprocessing import current_process

    others = min(thread_count(), _IN_FLIGHT) - 1
    if not others or current_process().daemon:  # a pool's worker may start none
        yield from map(work, items)
        return
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    alone = dict.fromkeys(("TIMESCORE_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(others, initializer=_keep, initargs=[work, os.getpid()], env=alone)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            if sum(not future.done() for future in pending) < 2 * others:  # one at work, and one waiting
                pending.append(pool.submit(_do_kept, item))
            else:
                pending.append(own := Future[R]())
                own.set_result(work(item))
            while pending and pending[0].done():
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except BaseException as error:
        pool.shutdown(kill_workers=True)
        if isinstance(error, BrokenProcessPool):
            raise MemoryError("a process was ended; TIMESCORE_THREADS=1 keeps the work to one") from error
        raise
    pool.shutdown()


def _keep(work: Callable[[Any], Any], parent: int) -> None:
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    _kept.append(work)
    gc.freeze()  # or the pool would search all that was imported for cycles, after every item


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        while psutil.Process(parent).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _do_kept(item: Any) -> Any:
    return _kept[0](item)


def map_samples(work: Callable[[Floats], R], values: Floats) -> list[R]:
    """`work` on each column of genes x samples, which it gets as one contiguous array."""

    def on_block(part: slice) -> list[R]:
        return [work(sample) for sample in np.ascontiguousarray(values[:, part].T)]

    return [result for block in in_threads(on_block, blocks(values.shape[1], 16)) for result in block]


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]
