"""The figures of docs/accuracy.md."""

from dataclasses import replace

import numpy as np
import polars as pl

from tests.published import CASES, r_vst, real_case, validated, without_line_means
from tests.real import study, table
from tests.studies import coarse_reference, covered, other_tissues, some_genes, thinned, where
from timescore_core.library import fit_reference
from timescore_core.simulate import simulate_course
from timescore_core.timing.options import METHODS, FitOptions
from timescore_core.timing.reference.course import time_course
from timescore_core.timing.reference.skill import quick_skill
from timescore_core.timing.scoring.scores import score
from timescore_core.timing.validation.folds import fit_folds

REFERENCES = {
    "cardiac_GSE122380": ("counts", FitOptions(group="cell_line")),
    "endoderm_blake": ("counts", FitOptions(group="line", only=("species=human",))),
    "kidney_phipson": ("counts", FitOptions(only=("in_time_series=TRUE",))),
    "mouse_embryo": ("log", FitOptions()),
    "endoderm_chu": ("counts", FitOptions()),
    "neural_barry": ("counts", FitOptions()),
    "hepatic_li": ("counts", FitOptions()),
}


def show(title, rows):
    with pl.Config(
        tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3
    ):
        pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape().set_fmt_str_lengths(60)
        print(f"\n{title}\n{pl.DataFrame(rows)}", flush=True)


def by_day(name, units, reference):
    scores = score(study(name, units), reference).table
    means = pl.col("nearest_time", "lower", "upper", "correlation").mean()
    found = scores.group_by("observed_time").agg(pl.len(), means, pl.col("status").unique().str.join(" "))
    return found.sort("observed_time").select(pl.lit(name).alias("study"), pl.all())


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
    return {
        "mean error": (scores["predicted_time"] - scores["observed_time"]).abs().mean(),
        "coverage": covered(scores),
        "width": (scores["upper"] - scores["lower"]).mean(),
        "low_quality": (scores["status"] == "low_quality").mean(),
        "off_trajectory": (scores["status"] == "off_trajectory").mean(),
    }


def between_timepoints():
    for days in ([1, 3, 5, 7, 9, 11, 13, 15], [1, 4, 7, 10, 13], [1, 5, 10, 15], [1, 8, 15], [1, 15]):
        reference, between = coarse_reference(days)
        scores = score(between, reference).table
        error = (scores["nearest_time"] - scores["observed_time"]).abs().mean()
        yield {"days": str(days), "samples": scores.height, "mean error": error, "coverage": covered(scores)}


def few_lines():
    cardiac, random = study("cardiac_GSE122380"), np.random.default_rng(1)
    lines, options = cardiac.column("cell_line"), FitOptions(group="cell_line", validate=False)
    for count in (2, 3):
        coverages = []
        for _ in range(20):
            chosen = lines.is_in(random.choice(lines.unique().sort(), count, replace=False)).to_numpy()
            reference = fit_reference(cardiac.take_samples(chosen), options).reference
            coverages.append(covered(score(cardiac.take_samples(~chosen), reference).table))
        yield {"lines": count, "mean coverage": np.mean(coverages), "worst": min(coverages)}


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
    return scores.select(pl.len(), error=error.abs().mean(), scatter=scatter, coverage=covered(scores))


def passing_by_chance():
    random = np.random.default_rng(0)
    for lines, days in [(1, 3), (1, 4), (1, 5), (1, 7), (1, 13), (2, 2), (2, 4), (2, 7), (3, 4), (6, 7)]:
        course = simulate_course(genes=1000, lines=lines, times=np.linspace(0, 12, days))
        logs = np.log2(course.values / course.values.sum(axis=0) * 1e6 + 1)
        times = course.column("day").cast(float).to_numpy()
        yield {
            "design": f"{lines} x {days}",
            "shuffled": np.mean([quick_skill(logs, random.permutation(times)).clear for _ in range(200)]),
            "noise": np.mean([quick_skill(random.normal(size=logs.shape), times).clear for _ in range(100)]),
        }


def main():
    show("References that beat guessing by chance", list(passing_by_chance()))
    show("Likelihood-ratio tests", list(against_r()))
    show("The published method", list(published()))
    fits = {name: fit_reference(study(name, units), options) for name, (units, options) in REFERENCES.items()}
    show(
        "Held out", [{"study": n, "method": m, **fit.metrics[m]} for n, fit in fits.items() for m in METHODS]
    )
    cardiac, kidney = fits["cardiac_GSE122380"].reference, fits["kidney_phipson"].reference
    cohorts = {"cardiac_liu": "linear", "cardiac_gong": "counts", "cardiomyocytes_matthews": "counts"}
    cohorts["kidney_phipson"] = "counts"
    show("On the cardiac reference", pl.concat(by_day(*cohort, cardiac) for cohort in cohorts.items()))
    show("On the kidney reference", by_day("cardiac_liu", "linear", kidney))
    show("On Blake's endoderm", by_day("endoderm_chu", "counts", fits["endoderm_blake"].reference))
    batches = score(study("kidney_phipson").only(["in_time_series=FALSE"]), kidney).table
    error = (batches["nearest_time"] - batches["observed_time"]).abs().mean()
    print(f"\nOther kidney batches ({batches.height}): error {error:.2f}, coverage {covered(batches):.0%}")
    tissues = pl.concat(score(atlas, cardiac).table for atlas in other_tissues())
    print(f"Other tissues: {tissues['predicted_time'].count()} of {tissues.height} dated")
    show("Between timepoints", list(between_timepoints()))
    show("Every second day, by held-out line", every_second_day())
    show("Few lines", list(few_lines()))

    options, random = REFERENCES["cardiac_GSE122380"][1], np.random.default_rng(0)
    course = time_course(study("cardiac_GSE122380"), options)
    folds = fit_folds(course, options)
    depths = (3_000_000, 1_000_000, 300_000, 100_000, 50_000, 30_000, 20_000, 10_000, 3_000)
    show("Reads", [{"reads": n, **degraded(folds, lambda s, n=n: thinned(s, n, random))} for n in depths])
    sizes = (8000, 4000, 2000, 1000, 500, 250, 120, 60, 30)
    show("Genes", [{"genes": n, **degraded(folds, lambda s, n=n: some_genes(s, n, random))} for n in sizes])
