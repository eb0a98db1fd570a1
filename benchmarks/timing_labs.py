"""Dates between labs, each left out in turn. TIMESCORE_MIRROR may stand in for the network."""

from collections import Counter
from contextlib import redirect_stderr
from dataclasses import replace
from functools import cache
from io import StringIO

import numpy as np
import polars as pl

from benchmarks.publish import publish, table
from tests.real import SHARED, study
from tests.studies import covered
from timescore_assets.catalogue.building import source_studies
from timescore_assets.catalogue.entries import entries
from timescore_core import FitOptions, ScoreOptions, Study, fit_reference, score
from timescore_core.checking.measurements.date import shown, usual_limit
from timescore_core.genes.identifiers import match_genes
from timescore_core.studies.pooling import on_genes

TRUE, FOUND = pl.col("observed_time"), pl.col("nearest_time")
UNSCREENED = ScoreOptions(min_correlation=-1)  # so that every sample counts, with its interval
LABS = {
    "cardiac": ("Strober", "Bernardo", "Matthews", "Liu", "Gong", "GSE158578"),
    "endoderm": ("Blake", "Li", "Chu"),
    "neural": ("Barry", "GSE189981", "MorPhiC", "Essayan-Perez", "Testa"),
    "kidney": ("Phipson's other batches",),
}
SET_ASIDE = ("Liu", "Gong", "GSE158578", "Chu", "Testa")  # their errors took no part in choosing the model
IN_NO_REFERENCE = {
    "Matthews": lambda: study("cardiomyocytes_matthews").only(["condition=Vehicle"]),
    "Gong": lambda: study("cardiac_gong"),
    "GSE158578": lambda: study("mesoderm_GSE158578"),
    "MorPhiC": lambda: study("neural_morphic"),
    "Essayan-Perez": lambda: study("neurons_essayan_perez", "linear"),
    "Phipson's other batches": lambda: study("kidney_phipson").only(["in_time_series=FALSE"]),
}
LONE_COURSES = {
    "cardiac": ("Strober", "Bernardo", "Liu"),
    "endoderm": ("Blake", "Chu"),
    "neural": ("Barry",),
    "kidney": ("Phipson",),
}


@cache
def sources(entry):
    with redirect_stderr(StringIO()):
        return source_studies(entries()[entry])


@cache
def reference_without(entry, lab=None):
    """The catalogue's recipe, with none of that lab's samples, not even its undifferentiated ones."""
    kept = {name: s for name, s in sources(entry).items() if s.samples["lab"][0] != lab}
    return fit_reference(kept, FitOptions(**entries()[entry].options, validate=False)).reference


def course(entry, lab):
    if lab in IN_NO_REFERENCE:
        return IN_NO_REFERENCE[lab]()
    if lab == "Chu":  # whose day 0 is another source of the catalogue
        return study("endoderm_chu")
    return next(one for one in sources(entry).values() if one.samples["lab"][0] == lab)


def dated(entry, lab, reference):
    """Its differentiated samples. An interval's open side is counted to the reference's end."""
    found = score(course(entry, lab), reference, UNSCREENED).table.filter(TRUE > 0)
    width = pl.col("upper").fill_null(reference.times[-1]) - pl.col("lower").fill_null(0)
    labels = {"lineage": pl.lit(entry), "lab": pl.lit(lab), "last": pl.lit(reference.times[-1])}
    return found.with_columns(**labels, width=width)


def left_out(entry, lab, nearest=False):
    reference = reference_without(entry, None if lab in IN_NO_REFERENCE else lab)
    return dated(
        entry, lab, replace(reference, path=replace(reference.path, error=None)) if nearest else reference
    )


def reviewed(scores, factor=1):
    """The share that `check` sends for review, if their recorded days are multiplied by that factor."""
    earliest, latest = (usual_limit(FOUND, pl.col(side)) for side in ("lower", "upper"))
    recorded = (factor * TRUE).clip(None, pl.col("last"))
    is_out = (earliest > recorded) | (latest < recorded)
    return scores.select(is_out.fill_null(False).mean()).item()


def errors(scores):
    """Of a day's mean, and of a culture, on the days that the reference reaches."""
    reached = scores.filter(pl.col("last") >= TRUE)
    means = reached.group_by(TRUE).agg(FOUND.mean())
    return [one.select((FOUND - TRUE).abs().mean()).item() for one in (means, reached)]


def between_labs(studies):
    def rows(names):
        for one in (studies[name] for name in names):
            print(
                one["lab"][0],
                "at the nearest point, as in 0.2.0:",
                errors(left_out(*one["lineage", "lab"].row(0), True)),
            )
            numbers = (f"{value:.2f}" if value < 2 else f"{value:.1f}" for value in errors(one))
            shares = f"{covered(one):.0%}", f"{reviewed(one):.0%}"
            yield (
                one["lab"][0],
                one["lineage"][0],
                one.height,
                *numbers,
                f"{one['width'].median():.1f}",
                *shares,
            )

    def mean(title, names):
        shares = (np.mean([measure(studies[name]) for name in names]) for measure in (covered, reviewed))
        return f"**{title}**", *[""] * 5, *(f"**{share:.1%}**" for share in shares)

    used = [name for name in studies if name not in SET_ASIDE]
    header = (
        "Left out",
        "Lineage",
        "Cultures",
        "Error of a day's mean",
        "Of one culture",
        "Width",
        "Held",
        "Review",
    )
    body = [
        *rows(used),
        mean("Mean of these", used),
        *rows(SET_ASIDE),
        mean("Mean of the set aside", SET_ASIDE),
    ]
    publish("accuracy.md", "labs", table(header, [*body, mean("Mean of all", list(studies))]))


def doubled(studies):
    late = [studies[lab].filter(TRUE >= 5) for lab in LABS["cardiac"]]
    late = [one for one in late if one.height]
    shares = {one["lab"][0]: reviewed(one, 2) for one in late}
    each = ", ".join(f"{lab} {share:.0%}" for lab, share in shares.items())
    text = f"{reviewed(pl.concat(late), 2):.0%} of {sum(map(len, late))} cultures"
    publish(
        "timing_method.md",
        "doubled",
        f"{text}, or {np.mean([*shares.values()]):.0%} averaged over studies ({each})",
    )


def lone_courses():
    pairs = {}
    for entry, labs in LONE_COURSES.items():
        for own in labs:
            one = course(entry, own)
            group = "cell_line" if own in ("Strober", "Bernardo", "Liu", "Blake") else None
            reference = fit_reference(one, FitOptions(group=group, validate=False)).reference
            for lab in (lab for lab in LABS[entry] if lab != own):
                pairs[own, lab] = found = dated(entry, lab, reference)
                print(f"{lab} on {own}: {covered(found):.0%} of {found.height} held")
    parts = (
        [1 - covered(one) for (_, lab), one in pairs.items() if (lab in SET_ASIDE) == is_aside]
        for is_aside in (False, True)
    )
    used, aside = (f"{np.mean(part):.0%} over {len(part)} pairs" for part in parts)
    (own, lab), worst = min(pairs.items(), key=lambda pair: covered(pair[1]))
    missed = (
        f"{round(worst.height * (1 - covered(worst)))} of {lab}'s {worst.height} cultures on {own}'s course"
    )
    publish(
        "timing_method.md",
        "lone",
        f"{used} of labs, and {aside} with a set-aside study. The worst is {missed}",
    )


def ties():
    dates = score(study("cardiomyocytes_matthews"), reference_without("cardiac"), UNSCREENED).table
    ((_, most),) = Counter(dates["nearest_time"].round(1)).most_common(1)
    publish("timing_method.md", "ties", f"At most {most} of Matthews's {dates.height} cultures")


def units():
    """How far one sample's dates from counts, TPM and logs lie apart, as a share of its interval's width."""
    # Lengths from another annotation than the one by which Timescore takes out a trend with length.
    file, shares = pl.read_csv(SHARED / "downloads" / "GSE37704_featurecounts.csv"), []
    known = Study(
        tuple(file[:, 0]),
        file.select("length").to_numpy() * 1.0,
        pl.DataFrame({"sample_id": ["bases"]}),
        "log",
    )
    counted = {"cardiac": ("Strober", "Bernardo", "Matthews", "Gong"), "endoderm": ("Blake", "Chu")}
    for entry, labs in (counted | {"neural": ("Barry", "MorPhiC", "Testa")}).items():
        for lab in labs:
            counts, reference = (
                course(entry, lab),
                reference_without(entry, None if lab in IN_NO_REFERENCE else lab),
            )
            lengths = on_genes(match_genes(known, counts.genes, signed=True), counts.genes).values[:, 0]
            rates = counts.values / np.where(np.isnan(lengths), np.nanmedian(lengths), lengths)[:, None]
            tpm = replace(counts, values=1e6 * rates / np.nansum(rates, axis=0), units="linear")
            logs = replace(tpm, values=np.log1p(tpm.values).round(2), units="log")
            first, *others = (score(one, reference, UNSCREENED).table for one in (counts, tpm, logs))
            apart = np.ptp([one["nearest_time"].to_numpy() for one in (first, *others)], axis=0)
            width = first["upper"].fill_null(reference.times[-1]) - first["lower"].fill_null(0)
            has_day = [shown(row)[0] is not None for row in first.iter_rows(named=True)]
            shares += zip(apart / width.to_numpy(), has_day, strict=True)
    apart, has_day = np.array(shares).T
    text = f"{np.sum(apart <= 0.25)} of {len(apart)} samples, and by at most {apart[has_day > 0].max():.0%}"
    publish("timing_method.md", "units", f"{text} for those that are given a day")


def main():
    studies = {lab: left_out(entry, lab) for entry, labs in LABS.items() for lab in labs}
    between_labs(studies)
    doubled(studies)
    ties()
    units()
    lone_courses()
