"""Which samples are held out together: lines where there are some, and otherwise replicates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from timescore_core.arrays import Indices
from timescore_core.errors import TimescoreError, listing
from timescore_core.timing.reference.course import TimeCourse

MAX_FOLDS = 20  # with more lines or replicates than this, they share out GROUPED_FOLDS
GROUPED_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Split:
    unit: str  # "lines" or "replicates"
    names: tuple[str, ...]
    folds: Indices  # each sample's place in `names`; -1 is never held out


def calibration_split(course: TimeCourse, least: int) -> Split | None:
    """A split that can predict `least` held-out samples, at most of the timepoints."""
    for split in _candidates(course):
        predicted = _predictable_timepoints(course, split)
        if len(predicted) >= least and len(np.unique(predicted)) > len(course.times) / 2:
            return split
    return None


def validation_split(course: TimeCourse) -> Split | None:
    """A split whose every fold leaves replicates to select genes with. Confounded folds are refused."""
    course.designs()
    for split in _candidates(course):
        if all(_can_refit(course, split, fold) for fold in range(len(split.names))):
            return split
    return None


def _candidates(course: TimeCourse) -> Iterator[Split]:
    if course.group:
        lines, codes = np.unique(course.covariates[course.group], return_inverse=True)
        if len(lines) > MAX_FOLDS:
            names = [listing(lines[fold::GROUPED_FOLDS], 3) for fold in range(GROUPED_FOLDS)]
            yield Split("lines", tuple(names), codes % GROUPED_FOLDS)
        elif len(lines) > 1:
            yield Split("lines", tuple(map(str, lines)), codes)
    folds = np.full(len(course.timepoints), -1)
    for timepoint in np.flatnonzero(np.bincount(course.timepoints) > 1):
        samples = np.flatnonzero(course.timepoints == timepoint)
        folds[samples] = np.arange(len(samples))
    if folds.max() >= MAX_FOLDS:
        folds[folds >= 0] %= GROUPED_FOLDS
    if folds.max() > 0:
        yield Split("replicates", tuple(f"replicate {fold + 1}" for fold in range(folds.max() + 1)), folds)


def _predictable_timepoints(course: TimeCourse, split: Split) -> Indices:
    """The timepoint of each held-out sample whose fold leaves another sample there."""
    times = course.timepoints
    held_out = [split.folds == fold for fold in range(len(split.names))]
    return np.concatenate([times[held][np.isin(times[held], times[~held])] for held in held_out])


def _can_refit(course: TimeCourse, split: Split, fold: int) -> bool:
    training = split.folds != fold
    timepoints = len(np.unique(course.timepoints[training]))
    if not 2 <= timepoints < training.sum():
        return False
    try:
        return course.designs(training)[0].residual_df > 0
    except TimescoreError as error:
        raise TimescoreError(f"With {split.names[fold]} held out for validation: {error}") from error
