"""Work on each sample alone, for a cohort of any size."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from timescore_core.numerics.threads import few_at_a_time, in_processes
from timescore_core.studies.study import Study, require_study

R = TypeVar("R")

PART = 100  # samples. More would not stay in the processor's cache
PARTS_AHEAD = 4  # from which processes gain more time than they take to start


def by_parts(
    work: Callable[[Study], R], chunks: Iterable[Study], executor: Executor | None = None
) -> Iterator[R]:
    """An archive is shared out among processes, since the work on a sample is too fine for threads."""
    if executor:  # which gets `work` anew with each item
        return chain.from_iterable(few_at_a_time(partial(_in_turn, work), chunks, executor))
    parts = chain.from_iterable(map(_parts, chunks))
    ahead = deque(islice(parts, PARTS_AHEAD))
    is_archive = sum(part.samples.height for part in ahead) > (PARTS_AHEAD - 1) * PART
    every = chain((ahead.popleft() for _ in range(len(ahead))), parts)  # which frees each in its turn
    return in_processes(work, every) if is_archive else map(work, every)


def _in_turn(work: Callable[[Study], R], chunk: Study) -> list[R]:
    return list(map(work, _parts(chunk)))


def _parts(chunk: Study) -> Iterator[Study]:
    return require_study(chunk).parts(PART)
