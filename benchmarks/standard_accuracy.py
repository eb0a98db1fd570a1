"""The figures of docs/standard.md. A study of the catalogue is judged by a compendium built without it."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from benchmarks.cultures import as_compendium, passes_but_for_health, percents, without
from benchmarks.publish import publish
from benchmarks.publish import table as markdown
from benchmarks.standard_cultures import (
    ADDED_LABS,
    HOSTS,
    KNOWN,
    STEM,
    UNKNOWN,
    UNKNOWN_TYPES,
    Hosts,
    added,
    sequenced,
    splits,
    whole,
)
from timescore_core import Study
from timescore_core.checking.making_standard import make_standard
from timescore_core.checking.models import Models, NamedStandard
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.checking.pipeline import check_chunks
from timescore_core.composition.building import with_genes_chosen
from timescore_core.standard.options import StandardOptions
from timescore_core.standard.sensitivity import sensitivity, type_limits

SHARES = {"unknown": (0.01, 0.03, 0.1), "stem": (0.001, 0.003, 0.01), "known": (0.03, 0.1, 0.3)}
FLAGGED = ~pl.col("but_for_health")  # a line's own gain would flag all that is mixed into it


def main(set_aside=True):
    """The page is written only when the studies that were set aside are run too."""
    pl.Config(tbl_rows=80, tbl_cols=20, tbl_width_chars=180, float_precision=3, fmt_str_lengths=90)
    hosts = {name: one for name, one in HOSTS.items() if set_aside or not one.is_set_aside}
    table = pl.concat(part for name, one in hosts.items() for part in _trials(name, one))
    flagged = table.filter(pl.col("trial").is_in(["good", "unknown"])).with_columns(flagged=FLAGGED)
    print(flagged.pivot("share", index="lab", values="flagged", aggregate_function="mean", sort_columns=True))
    print(table.filter(pl.col("verdict") != "pass", trial="good")["lab", "reasons"])
    show = partial(publish, "standard.md") if set_aside else print
    show("accuracy", markdown(("Cultures", "In view / set aside"), _rows(table)))
    show("changes", markdown(("Also tried", "Flagged"), [*_new_runs(), *_drugs(set_aside)]))
    return table


def _rows(table):
    good, known = table.filter(trial="good"), table.filter(trial="known")
    is_found = pl.col("meaning").fill_null("").str.contains(pl.format("% {}", "added"))
    has_stem_cells = (pl.col("pluripotent_lower") > 0).filter(~pl.col("is_young"))
    yield "Good ones pass", percents(good, (pl.col("verdict") == "pass").mean())
    yield (
        "The same, leaving their [health](health.md) aside, as all below do",
        percents(good, 1 - FLAGGED.mean()),
    )
    yield "Stem cells are detected in good ones", percents(good, has_stem_cells.mean())
    for trial, cells, outcome, figure in (
        ("stem", "stem cells", "detected", has_stem_cells),
        ("unknown", "unknown cells", "flagged", FLAGGED),
        ("known", "a known type", "in `meaning`", is_found),
    ):
        for share in SHARES[trial]:
            part = table.filter(trial=trial, share=share)
            yield f"With {100 * share:g}% of {cells}: {outcome}", percents(part, figure.mean())
        limit = "twice the report's limit" if trial == "stem" else "the report's limit"
        yield f"At {limit}", percents(table.filter(trial=f"{trial}, at its limit"), figure.mean())
    above, share = pl.col("above"), pl.col("share")
    yield "From 3 to 30%, it is the `off_target`", percents(known, (above > 0).mean())
    yield "Its share is off by, in points", percents(known, (above - share).abs().mean(), 1).replace("%", "")
    yield (
        "Its interval holds the share",
        percents(known, share.is_between("above_lower", "above_upper").mean()),
    )


def _new_runs():
    for (study,), part in pl.concat(_runs()).group_by("study", maintain_order=True):
        yield study, _counted(part)


def _drugs(set_aside):
    for study, treated in _treated(set_aside):
        for (treatment,), part in treated.sort("treatment").group_by("treatment", maintain_order=True):
            yield f"{study}: {treatment}", _counted(part)


def _counted(cultures):
    return f"{cultures.filter(FLAGGED).height} of {cultures.height}"


def _judge(members, lab):
    profiles = without([lab, *ADDED_LABS])
    profiles = with_genes_chosen(profiles, ~np.isin(profiles.cell_types, UNKNOWN_TYPES))
    models = Models.of(as_compendium(profiles))
    standard = make_standard({"good": (members, StandardOptions(group="line"))}, models, Criteria())
    models = replace(models, like=NamedStandard("good", standard))

    def judged(study):
        checked = check_chunks([study], models, CheckOptions(), Criteria())
        return replace(
            checked, table=checked.table.with_columns(but_for_health=passes_but_for_health(checked))
        )

    return judged, standard


def _trials(name, hosts):
    random, part = np.random.default_rng(1), int(hosts.is_set_aside)
    others = [("unknown", None, source) for source in UNKNOWN[part]]
    others += [("stem", None, source) for source in STEM[part] if hosts.cell_type != "endoderm"]
    others += [("known", kind, source) for kind, source in KNOWN[part].items() if kind != hosts.cell_type]
    for members, held in splits(hosts, random):
        judge, standard = _judge(sequenced(members, random), hosts.lab)
        limits = _claimed(standard)
        columns, rows = [*sequenced(held, random).values.T], [("good", 0.0, None)] * held.samples.height
        for trial, kind, source in others:
            claimed = [(f"{trial}, at its limit", limit)] if (limit := limits.get(kind or trial)) else []
            for label, share in [*((trial, share) for share in SHARES[trial]), *claimed]:
                host = held.take_samples(random.integers(held.samples.height, size=1))
                columns.append(sequenced(host, random, added(*source), min(share, 0.5)).values[:, 0])
                rows.append((label, share if label == trial else None, kind))
        sheet = pl.DataFrame({"sample_id": [f"s{number}x" for number in range(len(rows))]})
        checked = judge(Study(held.genes, np.column_stack(columns), sheet, "counts"))
        trials = pl.DataFrame(
            rows, {"trial": pl.String, "share": pl.Float64, "added": pl.String}, orient="row"
        )
        yield _above(checked, trials).with_columns(
            lab=pl.lit(name), set_aside=hosts.is_set_aside, is_young=hosts.cell_type == "endoderm"
        )


def _claimed(standard):
    """The shares at which its report says that cells are found."""
    limits = sensitivity(standard).row(0, named=True)
    named = dict(type_limits(standard)["cell_type", "limit"].rows())
    return named | {"unknown": limits["any_cells"], "stem": 2 * (limits["stem_cells"] or 0)}


def _above(checked, trials):
    """What the user reads of the added type: the verdict's own columns, which name the largest only."""
    is_named = pl.col("off_target").eq_missing(pl.col("added"))
    return checked.table.hstack(trials).with_columns(
        pl.when(pl.col("added").is_not_null())
        .then(pl.when(is_named).then(f"off_target_{own}").otherwise(0))
        .alias(name)
        for name, own in (("above", "fraction"), ("above_lower", "lower"), ("above_upper", "upper"))
    )


def _with_lines(study, column):
    return replace(study, samples=study.samples.select("sample_id", line=column))


def _runs():
    """A whole differentiation, or one of two ways of culturing, is new to the standard."""
    random = np.random.default_rng(2)
    for day in (10, 15, 20, 40, 60):
        for members, held in splits(
            Hosts("cardiac_bernardo", "cardiac", "condition", (f"day={day}",)), random
        ):
            judge = _judge(sequenced(members, random), "Bernardo")[0]
            yield judge(sequenced(held, random)).table.with_columns(
                study=pl.lit("Good cardiac cultures of a new differentiation")
            )
    park = whole("neurons_parkrnaseq")
    is_first, park = park.samples["condition"].str.contains("Msc").to_numpy(), _with_lines(park, "cell_line")
    for run in (is_first, ~is_first):
        members = park.take_samples(random.permutation(np.flatnonzero(run))[:8])
        judge = _judge(sequenced(members, random), None)[0]
        yield judge(sequenced(park.take_samples(~run), random)).table.with_columns(
            study=pl.lit("Good neurons, cultured in another way")
        )


def _treated(set_aside):
    """Cardiomyocytes after 24 hours of a drug, against a standard of the untreated ones."""
    random = np.random.default_rng(3)
    studies = [("GSE243674", "cardiomyocytes_matthews", "line", "Vehicle", ["treatment_time=24h"])]
    if set_aside:
        studies.append(("Other lines", "cardiomyocytes_knowles_dox", "cell_line", "untreated", []))
    for title, name, line, untreated, only in studies:
        members, tried = whole(name).only([f"condition={untreated}"]), whole(name).only(only)
        tried = tried.take_samples((tried.samples["condition"] != untreated).to_numpy())
        judge = _judge(sequenced(_with_lines(members, line), random), None)[0]
        judged = judge(sequenced(_with_lines(tried, line), random)).table
        yield title, judged.with_columns(treatment=tried.samples["condition"])
