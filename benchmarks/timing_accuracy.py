"""The figures of docs/accuracy.md within one lab."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.publish import publish
from benchmarks.publish import table as markdown
from tests.published import CASES, r_vst, real_case, validated, without_line_means
from tests.real import study, table
from tests.studies import coarse_reference, covered, some_genes, thinned, where
from timescore_core.library import fit_reference
from timescore_core.simulate import simulate_course
from timescore_core.timing.options import FitOptions
from timescore_core.timing.reference.course import time_course
from timescore_core.timing.reference.skill import quick_skill
from timescore_core.timing.scoring.scores import score
from timescore_core.timing.validation.folds import fit_folds

REFERENCES = {
    "Cardiac, GSE122380; lines": ("cardiac_GSE122380", "counts", FitOptions(group="cell_line")),
    "Endoderm, Blake; lines": ("endoderm_blake", "counts", FitOptions(group="line", only=("species=human",))),
    "Kidney, Phipson; replicates": ("kidney_phipson", "counts", FitOptions(only=("in_time_series=TRUE",))),
    "Mouse embryo, arrays; replicates": ("mouse_embryo", "log", FitOptions()),
    "Neural, Barry; timepoints": ("neural_barry", "counts", FitOptions()),
    "Worm larvae, in hours; series": ("worm_larval", "log", FitOptions(lab="series", time="time")),
}


def show(title, rows):
    with pl.Config(
        tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3
    ):
        pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape().set_fmt_str_lengths(60)
        print(f"\n{title}\n{pl.DataFrame(rows)}", flush=True)


def with_settings(reference, part, **values):
    changed = replace(getattr(reference.settings, part), **values)
    return replace(reference, settings=replace(reference.settings, **{part: changed}))


def degraded(folds, change):
    """Error and coverage as if every sample had a date and an interval, beside the share refused."""
    cardiac, rows = study("cardiac_GSE122380"), []
    for fold in folds:
        reference = with_settings(fold.reference, "intervals", genes_a_timepoint=0)
        cohort = change(cardiac.take_samples(cardiac.column("sample_id").is_in(fold.held_out).to_numpy()))
        normalized = reference.normalize(cohort)
        _, found, shared = np.intersect1d(normalized.genes, reference.temporal, return_indices=True)
        values = np.full((len(reference.temporal), cohort.samples.height), np.nan)
        values[shared] = normalized.values[found]
        readings = reference.path.read(values, reference.settings.intervals)
        rows.append(score(cohort, reference).table.with_columns(lower=readings.lower, upper=readings.upper))
        rows[-1] = rows[-1].with_columns(predicted_time=readings.nearest_time)
    scores = pl.concat(rows)
    error = (scores["predicted_time"] - scores["observed_time"]).abs().mean()
    width, refused = (scores["upper"] - scores["lower"]).median(), (scores["status"] == "low_quality").mean()
    return f"{error:.2f}", f"{covered(scores):.0%}", f"{width:.1f}", f"{refused:.0%}"


def between_timepoints():
    for days in ([1, 5, 10, 15], [1, 8, 15], [1, 15]):
        reference, between = coarse_reference(days)
        scores = score(between, reference).table
        error = (scores["nearest_time"] - scores["observed_time"]).abs().mean()
        yield ", ".join(map(str, days)), f"{error:.2f}", f"{covered(scores):.0%}"


def few_lines():
    cardiac, random = study("cardiac_GSE122380"), np.random.default_rng(1)
    lines, options = cardiac.column("cell_line"), FitOptions(group="cell_line", validate=False)
    for count in (2, 3):
        coverages = []
        for _ in range(20):
            chosen = lines.is_in(random.choice(lines.unique().sort(), count, replace=False)).to_numpy()
            reference = fit_reference(cardiac.take_samples(chosen), options).reference
            coverages.append(covered(score(cardiac.take_samples(~chosen), reference).table))
        yield f"{np.mean(coverages):.0%} with {count} lines ({min(coverages):.0%} at worst)"


def against_r():
    for case in CASES:
        *_, theirs, ours = real_case(case)
        found, expected = ((each["padj"] < 1e-7).fill_null(False) for each in (ours, theirs))
        error = (ours["statistic"] / theirs["statistic"] - 1).abs().quantile(0.99)
        yield {
            "test": case,
            "R": expected.sum(),
            "differ": (found != expected).sum(),
            "99% within %": 100 * error,
        }


def published():
    validation = validated(r_vst())[1]
    theirs = table("expected", "GSE122380", "held_out.tsv").select("sample_id", theirs="predicted_time")
    both = validation.held_out.filter(method="polyline").join(theirs, "sample_id")
    print(
        f"\nWith R's VST, {((both['nearest_time'] - both['theirs']).abs() <= 0.02).sum()} are within 0.02 day"
    )
    yield {"scale": "R's VST", **validation.metrics["polyline"]}
    yield {"scale": "less line means", **validated(without_line_means(r_vst()))[1].metrics["polyline"]}


def every_second_day():
    """Each line in turn, on the days that its reference lacks."""
    cardiac, options = study("cardiac_GSE122380"), FitOptions(group="cell_line")
    odd, tables = pl.col("day_numeric").cast(int) % 2 == 1, []
    for fold in fit_folds(time_course(where(cardiac, odd), options), options):
        tables.append(score(where(cardiac, ~odd & (pl.col("cell_line") == fold.name)), fold.reference).table)
    scores, error = pl.concat(tables), pl.col("nearest_time") - pl.col("observed_time")
    scatter = (error - error.median().over("observed_time")).abs().mean()
    mean, own = scores.select(error.abs().mean(), scatter=scatter).row(0)
    return (
        f"{mean:.2f} on the days between, and {covered(scores):.0%} are held. Of that error, {own:.2f} is "
        "scatter among cultures of one day"
    )


def passing_by_chance():
    random = np.random.default_rng(0)
    for lines, days in [(1, 3), (1, 4), (1, 5), (1, 7), (2, 2), (2, 4), (2, 7)]:
        course = simulate_course(genes=1000, lines=lines, times=np.linspace(0, 12, days))
        logs = np.log2(course.values / course.values.sum(axis=0) * 1e6 + 1)
        times = course.column("day").cast(float).to_numpy()
        passed = np.mean([quick_skill(logs, random.permutation(times)).clear for _ in range(200)])
        yield f"{lines} x {days}", f"{passed:.0%}"


def within_labs():
    for title, (name, units, options) in REFERENCES.items():
        fit = fit_reference(study(name, units), options)
        found, polyline = fit.validation.leading, fit.metrics["polyline"]["mae"]
        numbers = f"{found['mae']:.2f}", f"{found['coverage']:.0%}", f"{found['mean_width']:.1f}"
        yield title, found["samples"], *numbers, "" if fit.reference.labs else f"{polyline:.2f}"


def poor_libraries():
    options, random = FitOptions(group="cell_line"), np.random.default_rng(0)
    folds = fit_folds(time_course(study("cardiac_GSE122380"), options), options)
    for n in (1_000_000, 300_000, 100_000, 10_000):
        yield f"{n:,} reads", *degraded(folds, lambda s, n=n: thinned(s, n, random))
    for n in (2000, 500, 250):
        yield f"{n:,} genes", *degraded(folds, lambda s, n=n: some_genes(s, n, random))


def dates():
    header = "Reference; left out", "Samples", "Error", "Held", "Mean width", "The polyline's error"
    publish("accuracy.md", "within", markdown(header, within_labs()))
    publish("accuracy.md", "between", every_second_day())
    header = "The reference's days", "Error between them", "Held"
    publish("accuracy.md", "sparse", markdown(header, between_timepoints()))
    publish("accuracy.md", "few", ", and ".join(few_lines()))
    header = "Library", "Error", "Held", "Width", "`low_quality`"
    publish("accuracy.md", "degraded", markdown(header, poor_libraries()))


def guessing():
    designs, shares = zip(*passing_by_chance(), strict=True)
    publish("timing_method.md", "chance", markdown(("Lines x timepoints", *designs), [("Pass", *shares)]))


def main():
    guessing()
    show("Likelihood-ratio tests", list(against_r()))
    show("The published method", list(published()))
    dates()
