"""References fitted once for all tests of one run."""

from functools import cache

from tests.once import once
from tests.real import study
from timescore_core.library import fit_reference
from timescore_core.simulate import simulate_course
from timescore_core.timing.fit import Fit
from timescore_core.timing.options import FitOptions


def _once(name, course, options):
    return Fit.load(once(name, lambda folder: fit_reference(course, options).save(folder)))


@cache
def cardiac_fit():
    return _once("cardiac", study("cardiac_GSE122380"), FitOptions(group="cell_line"))


@cache
def kidney_fit():
    return _once("kidney", study("kidney_phipson"), FitOptions(only=("in_time_series=TRUE",)))


@cache
def simulated_fit():
    return _once("simulated", simulate_course(), FitOptions(group="cell_line"))
