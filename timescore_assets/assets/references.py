"""The assets of a reference: from its raw tables to a validated, registered model."""

from pathlib import Path

import polars as pl

from timescore_assets.assets.checks import VALIDATION, check_coverage, check_error
from timescore_assets.assets.datasets import RAW_TABLES, supplied_matrix
from timescore_assets.assets.reports import REFERENCE_REPORT
from timescore_assets.assets.task import Task
from timescore_assets.outputs import Output, read_table
from timescore_assets.project import Project
from timescore_assets.resources.cluster import cluster
from timescore_assets.resources.registry import MODEL
from timescore_assets.settings import make_options
from timescore_assets.steps import Step
from timescore_assets.studies import stored_study
from timescore_core.timing.course import TimeCourse, time_course
from timescore_core.timing.fit import Fit
from timescore_core.timing.fitting import fit_trajectory
from timescore_core.timing.folds import fit_folds, load_folds, save_folds
from timescore_core.timing.options import METHODS, FitOptions
from timescore_core.timing.reference import Reference
from timescore_core.timing.selection import select_temporal_genes
from timescore_core.timing.validation import Validation, validate


def temporal_genes(project: Project, step: Step, folder: Path) -> Output:
    genes = select_temporal_genes(*_course(project, step))
    selected = int(genes["selected"].sum())
    directions = dict(genes.filter("selected")["direction"].value_counts().rows())
    headline = f"{selected:,} of {genes.height:,} genes are temporal."
    return Output(headline, {"genes": genes}, {"temporal_genes": selected, **directions})


def trajectory(project: Project, step: Step, folder: Path) -> Output:
    course, options = _course(project, step)
    reference = fit_trajectory(course, read_table(step.need("temporal_genes"), "genes"), options)
    reference.save(folder)
    times, unit = reference.times, reference.time_unit
    counts = pl.Series("time", list(reference.samples.values())).value_counts(name="samples").sort("time")
    return Output(
        f"{len(times)} timepoints, from {times[0]:g} to {times[-1]:g} {unit}.",
        {"timepoints": counts.with_columns(time_unit=pl.lit(unit))},
        {"timepoints": len(times), "components": reference.components, "method": reference.method},
        reference.notes,
    )


def fold_trajectories(project: Project, step: Step, folder: Path) -> Output:
    with cluster(project) as executor:
        folds = fit_folds(*_course(project, step), executor)
    save_folds(folds, folder)
    rows = [(fold.name, len(fold.held_out), len(fold.reference.temporal)) for fold in folds]
    schema = {"held_out": pl.String, "samples": pl.Int64, "temporal_genes": pl.Int64}
    headline = f"{len(folds)} folds." if folds else "No folds, so the reference is unvalidated."
    return Output(headline, {"folds": pl.DataFrame(rows, schema, orient="row")}, {"folds": len(folds)})


def validation(project: Project, step: Step, folder: Path) -> Output:
    course, options = _course(project, step)
    found = validate(course, load_folds(step.need("fold_trajectories").folder), options)
    own, span = found.metrics[options.method], float(course.sample_times.max() - course.sample_times.min())
    checks = [check_error(own["mae"], span, course.time_unit), check_coverage(own["coverage"])]
    methods = [{"method": m, "is_default": m == options.method, **found.metrics[m]} for m in METHODS]
    metrics = (
        pl.DataFrame(methods).cast({pl.Null: pl.Float64}).with_columns(time_unit=pl.lit(course.time_unit))
    )
    tables = {"held_out": found.held_out, "metrics": metrics, "error_by_time": found.by_time}
    return Output(checks[0].message, tables, own, found.notes, checks)


def model(project: Project, step: Step, folder: Path) -> Output:
    from timescore_assets.resources.registration import register
    from timescore_assets.resources.runs import reference_run

    reference = Reference.load(step.need("trajectory").folder)
    held_out = Validation(read_table(step.need("validation"), "held_out"), reference.method)
    fit = Fit.of(reference, read_table(step.need("temporal_genes"), "genes"), held_out)
    fit.save(folder / MODEL)
    run = reference_run(step, fit)
    version = register(project, step, folder / MODEL, run, lambda other: fit.is_worse_than(Fit.load(other)))
    facts = {"version": version.number, **{name: run.metrics[name] for name in ("mae", "coverage")}}
    headline = f"Registered as version {version.number}. {fit.reference.shortfall or ''}"
    return Output(headline.strip(), facts=facts)


def _course(project: Project, step: Step) -> tuple[TimeCourse, FitOptions]:
    options = make_options(FitOptions, step.dataset.settings)
    supplied = supplied_matrix(project, step.dataset)
    return time_course(stored_study(step.need("raw_tables")), options, supplied), options


TASKS = {
    "raw_tables": RAW_TABLES,
    "temporal_genes": Task(
        temporal_genes, "Genes that are expressed, change with time, and change by enough."
    ),
    "trajectory": Task(trajectory, "The path through the timepoint means, fitted on all samples."),
    "fold_trajectories": Task(
        fold_trajectories, "The whole fit made again without each line, genes included."
    ),
    "validation": Task(validation, "Each sample scored by the fold that never saw it.", VALIDATION),
    "model": Task(
        model, "The fit as an MLflow model version. It is champion unless it validates clearly worse."
    ),
    "report": REFERENCE_REPORT,
}
