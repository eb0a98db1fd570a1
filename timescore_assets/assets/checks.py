"""Asset checks. One that does not pass is a warning: it is shown beside the results, and blocks nothing."""

import polars as pl

from timescore_assets.outputs import Check
from timescore_core.arrays import Floats
from timescore_core.errors import listing
from timescore_core.timing.fit import Fit

MIN_READS = 1_000_000
MIN_READS_A_GENE = 50  # the bound for a panel, where it is the lower
MIN_GENE_SHARE = 0.5
MAX_ERROR_SHARE = 0.1  # of the time that the reference spans
MIN_COVERAGE = 0.8
MAX_UNDATED_SHARE = 0.2

DEPTH = {"depth": f"Every sample of counts has {MIN_READS:,} reads, or {MIN_READS_A_GENE} a gene."}
GENE_OVERLAP = {"gene_overlap": f"The cohort has {MIN_GENE_SHARE:.0%} of the model's genes."}
VALIDATION = {
    "validation_error": f"The mean held-out error is at most {MAX_ERROR_SHARE:.0%} of the time spanned.",
    "interval_coverage": f"At least {MIN_COVERAGE:.0%} of held-out samples lie in their 90% intervals.",
}
SUMMARY = {
    "undated_share": f"The best reference leaves at most {MAX_UNDATED_SHARE:.0%} of samples undated.",
    "reference_error": "The version that dates the samples passes validation_error.",
}


def check_depth(samples: pl.Series, totals: Floats, units: str, genes: int) -> Check:
    if units != "counts":
        return Check("depth", True, "The values are not counts, so their depth is unknown.")
    needed = min(MIN_READS, MIN_READS_A_GENE * genes)
    shallow = samples.filter(pl.Series(totals < needed))
    if shallow.is_empty():
        return Check("depth", True, f"The shallowest sample has {totals.min():,.0f} reads.")
    return Check("depth", False, f"Under {needed:,} reads: {listing(shallow, 4)}.")


def check_gene_overlap(model: str, used: int, genes: int) -> Check:
    message = f"The cohort has {used:,} of the {genes:,} genes of {model}."
    return Check("gene_overlap", used >= MIN_GENE_SHARE * genes, message)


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


def check_reference(name: str, fit: Fit) -> Check:
    """Whoever reads a cohort's dates may never look at its reference's checks."""
    reference, times = fit.reference, fit.reference.times
    error = fit.validation.metrics[reference.method]["mae"]
    accurate = check_error(error, float(times[-1] - times[0]), reference.time_unit)
    return Check("reference_error", accurate.passed, f"Dated on {name}. {accurate.message}")


def check_undated(reference: str, undated: int, samples: int) -> Check:
    message = f"{reference} leaves {undated:,} of {samples:,} samples undated."
    return Check("undated_share", undated <= MAX_UNDATED_SHARE * samples, message)
