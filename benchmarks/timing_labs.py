"""References between labs, each left out in turn. TIMESCORE_MIRROR may stand in for the network."""

from contextlib import redirect_stderr
from dataclasses import replace
from functools import cache
from io import StringIO

import numpy as np
import polars as pl

from benchmarks.timing_accuracy import show
from tests.real import study
from tests.studies import covered, where
from timescore_assets.catalogue.building import source_studies
from timescore_assets.catalogue.entries import entries
from timescore_core import FitOptions, ScoreOptions, fit_reference, score

DAY = pl.col("day").cast(pl.Float64)
TRUE, FOUND = pl.col("observed_time"), pl.col("nearest_time")
UNSCREENED = ScoreOptions(min_correlation=-1)  # so that every sample counts, with its interval


@cache
def sources(entry):
    with redirect_stderr(StringIO()):
        return source_studies(entries()[entry])


@cache
def reference_without(entry, lab=None, until=np.inf):
    """The catalogue's recipe, with none of that lab's samples, not even its undifferentiated ones."""
    kept = {name: where(s, until >= DAY) for name, s in sources(entry).items() if s.samples["lab"][0] != lab}
    return fit_reference(kept, FitOptions(**entries()[entry].options, validate=False)).reference


def left_out(entry, lab, until=np.inf, options=UNSCREENED):
    outside = {"Gong": "cardiac_gong", "Matthews": "cardiomyocytes_matthews"}
    if lab in outside:
        cohorts = [study(outside[lab]).only(["condition=Vehicle"] if lab == "Matthews" else [])]
    else:
        cohorts = [s for s in sources(entry).values() if s.samples["lab"][0] == lab]
    reference = reference_without(entry, None if lab in outside else lab, until)
    table = pl.concat(score(cohort, reference, options).table for cohort in cohorts)
    width = pl.col("upper").fill_null(reference.times[-1]) - pl.col("lower").fill_null(0)
    return table.with_columns(lab=pl.lit(lab), width=width, reached=TRUE.le(reference.times[-1]))


def day_means(scores):
    return scores.group_by("lab", TRUE).agg(FOUND.mean(), samples=pl.len()).sort("lab", TRUE)


def summary(name, scores):
    """`at its own pace` is what is left once each lab's dates are divided by one factor."""
    means = day_means(scores)
    pace = ((FOUND * TRUE).sum() / (TRUE**2).sum()).over("lab")
    return {
        "labs": name,
        "error of a day's mean": means.select((FOUND - TRUE).abs().mean()).item(),
        "at its own pace": means.select((FOUND / pace - TRUE).abs().mean()).item(),
        "share of the day": means.filter(TRUE > 0).select((FOUND / TRUE - 1).abs().mean()).item(),
        "error of a sample": scores.select((FOUND - TRUE).abs().mean()).item(),
        "samples": scores.height,
        "coverage": covered(scores),
        "width": scores["width"].mean(),
    }


def by_lab(title, scores):
    rows = [summary(lab, part) for (lab,), part in scores.group_by("lab", maintain_order=True)]
    show(title, [*rows, summary("all", scores)])


def listed(scores):
    text = pl.format("{}: {}", TRUE.cast(pl.String).str.strip_suffix(".0"), FOUND.round(2)).str.join(", ")
    for lab, days in day_means(scores).group_by("lab", maintain_order=True).agg(text).rows():
        print(f"{lab}, recorded: dated. {days}")


def cardiac():
    labs = ("Bernardo", "Liu", "Gong")
    for until in (15, np.inf):
        scores = pl.concat(left_out("cardiac", lab, until) for lab in labs)
        by_lab(f"Cardiac to day 15, on a reference to day {min(until, 60)}", scores.filter(TRUE <= 15))
    strober, matthews = left_out("cardiac", "Strober"), left_out("cardiac", "Matthews")
    show("GSE122380 left out", [summary("Strober", strober)])
    listed(pl.concat([scores, strober, matthews]))
    ends = scores.group_by("lab").agg(
        undifferentiated=FOUND.filter(TRUE == 0).max(), differentiated=FOUND.filter(TRUE > 0).min()
    )
    show("The latest undifferentiated sample, and the earliest other", ends.sort("lab"))
    late = pl.concat([scores, matthews]).filter(TRUE >= 27)
    show("Day 27 and later", late.group_by("lab").agg(pl.len(), earliest=FOUND.min()).sort("lab"))
    return pl.concat([scores.filter(TRUE <= 15), strober])


def bernardos_runs():
    studies, tables = sources("cardiac"), []
    options = FitOptions(**entries()["cardiac"].options, validate=False)
    for run in studies["bernardo"].column("run").unique().sort():
        kept = studies | {"bernardo": where(studies["bernardo"], pl.col("run") != run)}
        cohort = where(studies["bernardo"], (pl.col("run") == run) & (DAY >= 20))
        tables.append(score(cohort, fit_reference(kept, options).reference).table)
    off = (FOUND / TRUE - 1).abs()
    found = (
        pl.concat(tables)
        .group_by(TRUE)
        .agg(
            pl.len(),
            FOUND.mean(),
            mean_share=off.mean(),
            worst_share=off.max(),
            within_a_quarter=(off <= 0.25).sum(),
        )
    )
    show("Bernardo's runs, each left out", found.sort(TRUE))


def other_lineage(entry, labs):
    scores = pl.concat(left_out(entry, lab) for lab in labs)
    by_lab(f"{entry.capitalize()}, within the other labs' span", scores.filter("reached"))
    listed(scores)
    order = (
        day_means(scores)
        .group_by("lab")
        .agg(
            rank_correlation=pl.corr(TRUE, FOUND, method="spearman"),
            steps=pl.len() - 1,
            back=(FOUND.diff() < 0).sum(),
        )
    )
    alone = pl.concat(left_out(entry, lab, options=None) for lab in labs)
    dated = alone.group_by("lab").agg(pl.len(), dated_without_compendium=pl.count("predicted_time"))
    show("Order, and samples dated", order.join(dated, "lab").sort("lab"))
    return scores.filter("reached")


def kidney_batches():
    scores = score(study("kidney_phipson").only(["in_time_series=FALSE"]), reference_without("kidney")).table
    scores = scores.with_columns(lab=pl.lit("other batches"), width=pl.col("upper") - pl.col("lower"))
    show("Phipson's other batches on the kidney reference", [summary("Phipson", scores)])
    print(f"Their day 18 is dated {sorted(scores.filter(TRUE == 18)['nearest_time'].round(1))}")


def worm():
    larvae = study("worm_larval", "log")
    fit = fit_reference(larvae, FitOptions(lab="series", time="time"))
    ages = larvae.samples.select("sample_id", age=pl.col("raptor_age").cast(pl.Float64))
    order = (
        fit.validation.reached.join(ages, "sample_id")
        .group_by("held_out")
        .agg(with_raptor=pl.corr(FOUND, "age"), with_recorded=pl.corr(FOUND, TRUE, method="spearman"))
    )
    paces = pl.DataFrame([{"held_out": lab.name, "pace": lab.pace} for lab in fit.reference.labs])
    found = fit.validation.by_lab.select("held_out", "samples", "mae", "coverage").join(order, "held_out")
    show("Worm larvae, each series left out (hours)", found.join(paces, "held_out").sort("held_out"))
    alone = replace(larvae, samples=larvae.samples.with_columns(pl.col("raptor_age").cast(float).round(1)))
    aged = fit_reference(alone, FitOptions(lab="series", time="raptor_age", time_unit="hours"))
    print(f"On RAPToR's ages, which have no pace: {aged.metrics['between_labs']['mae']:.2f} hours")


def main():
    held_out = [cardiac()]
    bernardos_runs()
    held_out.append(other_lineage("endoderm", ("Blake", "Chu", "Li")))
    held_out.append(other_lineage("neural", ("Barry", "GSE189981", "Testa")))
    everything = pl.concat(held_out)
    print(f"\nIntervals hold {covered(everything):.1%} of all {everything.height} held-out labs' samples.")
    kidney_batches()
    worm()
