"""Threads for compiled kernels, which release the GIL. No result depends on how many there are."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from timescore_core.errors import TimescoreError

T = TypeVar("T")
R = TypeVar("R")


def thread_count() -> int:
    """The CPUs that this process may use, or fewer if `TIMESCORE_THREADS` says so."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("TIMESCORE_THREADS") or str(usable)
    if not wanted.isdecimal() or int(wanted) < 1:
        raise TimescoreError(f"TIMESCORE_THREADS is '{wanted}', but must be a whole number from 1 up.")
    return min(usable, int(wanted))


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`[work(item) for item in items]`, spread over the threads."""
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]
