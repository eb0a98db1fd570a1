"""What makes a node of the graph into an asset, and how one of its steps is carried out."""

import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from timescore_assets.datasets import explain
from timescore_assets.outputs import Output, save_output
from timescore_assets.project import Project
from timescore_assets.steps import Failure, Step, failure_file
from timescore_core.errors import TimescoreError
from timescore_core.storage import staged
from timescore_core.threads import one_blas_thread

Compute: TypeAlias = Callable[[Project, Step, Path], Output]  # may put files of its own in that folder


class Interruption(TimescoreError):
    """A step could not finish, through no fault of its input."""


class Outdated(TimescoreError):
    """The data set is no longer as the run expected. Nothing is stored, not even a failure."""


@dataclass(frozen=True)
class Task:
    compute: Compute
    description: str
    checks: Mapping[str, str] = field(default_factory=dict)  # each check's description, by name


def carry_out(project: Project, step: Step, task: Task) -> None:
    """Store the step's whole output, or else why there is none."""
    for leftover in step.folder.parent.glob(".staging-*"):  # of a process that was killed
        shutil.rmtree(leftover)
    with _recording_failure(project, step), staged(step.folder) as draft:
        draft.mkdir()
        with one_blas_thread():
            output = task.compute(project, step, draft)
        save_output(step, output, draft)
    failure_file(step.folder).unlink(missing_ok=True)


@contextmanager
def _recording_failure(project: Project, step: Step) -> Iterator[None]:
    try:
        yield
    except Outdated:
        raise
    except Exception as error:
        reason = explain(project, error)
        try:
            step.record_failure(Failure(reason, lasting=_is_input_fault(error)))
        except OSError:  # the disk is full, so this is the only place to say it
            print(f"{step.dataset.label}, {step.node.label}: {reason}", file=sys.stderr)
        raise


def _is_input_fault(error: BaseException) -> bool:
    """A full disk, a refused connection or a missing permission may be gone at the next try."""
    cause = error.__cause__
    by_system = isinstance(cause, MemoryError) or (isinstance(cause, OSError) and cause.errno is not None)
    return isinstance(error, TimescoreError) and not isinstance(error, Interruption) and not by_system
