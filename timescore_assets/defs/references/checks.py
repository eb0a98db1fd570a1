"""A check that does not pass is a warning: it is shown beside the results, and blocks nothing."""

from timescore_assets.store.declarations import Check

MAX_ERROR_SHARE = 0.1  # of the time that the reference spans
MIN_COVERAGE = 0.8

VALIDATION = {
    "validation_error": f"The mean held-out error is at most {MAX_ERROR_SHARE:.0%} of the time spanned.",
    "interval_coverage": f"At least {MIN_COVERAGE:.0%} of held-out samples lie in their 90% intervals.",
}


def check_error(error: float | None, span: float, unit: str) -> Check:
    if error is None:
        return Check("validation_error", False, "The reference is unvalidated: its error is unknown.")
    message = f"The mean held-out error is {error:.2f} {unit}, over a course of {span:g} {unit}."
    return Check("validation_error", error <= MAX_ERROR_SHARE * span, message)


def check_coverage(coverage: float | None) -> Check:
    if coverage is None:
        return Check("interval_coverage", False, "The coverage of the intervals is unknown.")
    message = f"The 90% intervals hold {coverage:.0%} of held-out samples."
    return Check("interval_coverage", coverage >= MIN_COVERAGE, message)
