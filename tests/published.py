"""The analyses that R's results were made by, repeated with ours."""

from dataclasses import replace
from functools import cache

from tests.real import study, table
from timescore_core.counts.design import additive_design
from timescore_core.counts.lrt import likelihood_ratio_test
from timescore_core.timing.options import FitOptions
from timescore_core.timing.reference.course import time_course
from timescore_core.timing.validation.accuracy import validate
from timescore_core.timing.validation.folds import fit_folds

CASES = {
    "cardiac_line_day": ("cardiac_GSE122380", [], ["cell_line"], "day_numeric"),
    "cardiac_day": ("cardiac_GSE122380", [], [], "day_numeric"),
    "kidney_day": ("kidney_phipson", ["in_time_series=TRUE"], [], "day"),
    "endoderm_line_day": ("endoderm_blake", ["species=human"], ["line"], "day"),
}


def designs(course, covariates, time):
    terms = {name: course.column(name).to_numpy() for name in covariates}
    samples = course.samples.height
    return additive_design(terms | {time: course.column(time).to_numpy()}, samples), additive_design(
        terms, samples
    )


@cache
def real_case(case):
    name, only, covariates, time = CASES[case]
    course, expected = study(name).only(only), table("expected", "lrt", f"{case}.tsv.gz")
    row = {gene: index for index, gene in enumerate(course.genes)}
    counts = course.values[[row[gene] for gene in expected["gene_id"]]]
    full, reduced = designs(course, covariates, time)
    return counts, full, reduced, expected, likelihood_ratio_test(counts, full, reduced, 1e-7)


OPTIONS = FitOptions(group="cell_line", method="polyline")


@cache
def r_vst():
    cardiac = study("cardiac_GSE122380")
    values = table("expected", "GSE122380", "vst.tsv.gz").select(cardiac.sample_ids).to_numpy()
    return replace(cardiac, values=values, units="log")


def validated(normalized):
    course = time_course(study("cardiac_GSE122380"), OPTIONS, normalized)
    folds = fit_folds(course, OPTIONS)
    return folds, validate(course, folds, OPTIONS)


def without_line_means(normalized):
    values, lines = normalized.values.copy(), normalized.column("cell_line")
    for line in lines.unique():
        own = (lines == line).to_numpy()
        values[:, own] -= values[:, own].mean(axis=1, keepdims=True)
    return replace(normalized, values=values)
