"""The verdicts of docs/verdicts.md. Each study is judged by a catalogue built without it."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from benchmarks import publish
from benchmarks.cultures import (
    SET_ASIDE,
    TRANSIENT,
    as_compendium,
    as_study,
    by_study,
    catalogue_studies,
    cultures,
    mixed,
    passes_but_for_health,
    percents,
    without,
)
from benchmarks.timing_labs import reference_without, sources
from timescore_assets.catalogue.entries import entries
from timescore_core.checking.models import Models, NamedReference
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.checking.pipeline import check_chunks
from timescore_core.genes.identifiers import gene_lengths
from timescore_core.health.sex import MALE_LEVELS

SPOILED_A_STUDY = 3
CUTS = (1, 10)  # counts per million
DNA = (0.1,)  # of the RNA's reads
DNA_SCATTER = 0.4  # natural logs: a gene's mappable length is not quite the one that the compendium has
VERDICTS = ("pass", "review", "fail")


def main():
    table = pl.concat(part for group in by_study() for part in trials(group))
    show(table)
    return table


def show(table):
    pl.Config(tbl_rows=80, tbl_cols=20, tbl_width_chars=160, float_precision=3, fmt_str_lengths=60)
    good, is_spoiled = table.filter(trial="good"), ~pl.col("trial").str.starts_with("good")
    rows = [
        (
            name[0].upper() + name[1:],
            part.height,
            *(percents(part, (pl.col("verdict") == v).mean(), 1) for v in ("pass", "fail")),
            percents(part, pl.mean("but_for_health"), 1),
        )
        for (name,), part in table.group_by("trial", maintain_order=True)
    ]
    publish.publish(
        "verdicts.md",
        "verdicts",
        publish.table(("Cultures", "Number", "`pass`", "`fail`", "`pass`, [health](health.md) aside"), rows),
    )
    print("Good cultures", _over_studies(good, "lab"), sep="\n")
    kinds = pl.col("reasons").str.split("; ").list.first().str.replace_all(r"[\d.]+%?", "N").str.head(50)
    weighted = good.with_columns(share=1 / pl.len().over("lab") / pl.col("lab").n_unique())
    reasons = weighted.filter(pl.col("verdict") != "pass").group_by("verdict", kinds).agg(pl.sum("share"))
    print(reasons.sort("share", descending=True).head(20))
    wrongly = table.filter(is_spoiled, verdict="pass").group_by("trial", "lab", "added").len()
    print("Passed wrongly", wrongly.sort("trial", "added"), sep="\n")


def _over_studies(table, key):
    """Each study counts once, however many cultures it has."""
    shares = ((pl.col("verdict") == name).mean().alias(name) for name in VERDICTS)
    each = table.group_by(key, study="lab").agg(*shares, cultures=pl.len())
    return each.group_by(key).agg(pl.mean(*VERDICTS), pl.sum("cultures"), studies=pl.len()).sort(key)


def trials(group):
    """What is added comes from a study outside the catalogue, or from the host's own."""
    lab, random = group[0].lab, np.random.default_rng(0)
    profiles = without([lab])
    judged = partial(_judged, profiles=profiles)
    yield judged("good", group, references=_references(lab))
    late = [
        c for c in group if c.cell_type not in TRANSIENT and (c.day or np.inf) >= Criteria().differentiated_by
    ]
    hosts = [late[i] for i in random.permutation(len(late))[:SPOILED_A_STUDY]]
    if not hosts:
        return
    unseen = defaultdict(lambda: defaultdict(list))
    for culture in (c for c in cultures() if c.is_outside or c.lab == lab):
        unseen[culture.cell_type][culture.lab].append(culture)

    def one_of(cell_type):
        study = unseen[cell_type][random.choice(sorted(unseen[cell_type]))]
        return study[random.integers(len(study))]

    def others(host, among):
        return sorted(set(among) & set(profiles.types) - {*TRANSIENT, host.cell_type, "cell_line"})

    pairs = [(host, one_of(name)) for host in hosts for name in others(host, unseen)]
    for share in (0.3, 0.4):
        spoiled = [replace(a, values=mixed(a, b, share), units="linear") for a, b in pairs]
        yield judged(f"with {share:.0%} of another lineage", spoiled, [b for _, b in pairs])
    wrong = [replace(host, cell_type=str(random.choice(others(host, profiles.types)))) for host in hosts]
    yield judged("under the wrong `--expect`", wrong)

    stem_cells = [one_of("pluripotent") for _ in hosts]
    clean = np.column_stack([host.values for host in hosts])
    spiked = np.column_stack([mixed(a, b, 0.05) for a, b in zip(hosts, stem_cells, strict=True)])
    spiked *= np.nansum(clean, axis=0) / 1e6
    files = {"with 5% stem cells": spiked}
    if hosts[0].units == "counts":
        files |= _faulty_files(clean, np.rint(spiked), random)
    for trial, values in files.items():
        columns = [replace(host, values=column) for host, column in zip(hosts, values.T, strict=True)]
        yield judged(trial, columns, None if trial.startswith("good") else stem_cells)


def _faulty_files(clean, spiked, random):
    """A filter goes by the batch's mean, so in a clean batch it drops one culture's stem-cell genes."""

    def filtered(values, batch, cut):
        means = (1e6 * batch / np.nansum(batch, axis=0)).mean(axis=1, keepdims=True)
        return np.where(means >= cut, values, np.nan)

    files, lengths = {}, gene_lengths(catalogue_studies()[0].genes)
    lengths = np.nan_to_num(lengths, nan=np.nanmedian(lengths)) * random.lognormal(
        0, DNA_SCATTER, len(lengths)
    )
    lengths[np.isin(catalogue_studies()[0].genes, list(MALE_LEVELS))] = 0  # a female line's DNA has no Y
    for cut in CUTS:
        files[f"good, without genes under {cut} CPM"] = filtered(clean, clean, cut)
        files[f"with 5% stem cells, and that filter at {cut} CPM"] = filtered(spiked, clean, cut)
    for share, (name, values) in product(DNA, {"good": clean, "with 5% stem cells": spiked}.items()):
        reads = np.outer(lengths / lengths.sum(), share * np.nansum(values, axis=0))
        files[f"{name}, and {share:.0%} genomic DNA"] = values + random.poisson(reads)
    return files


def _references(lab):
    found = []
    for name, entry in entries().items():
        labs = {s.samples["lab"][0] for s in sources(name).values()} if entry.kind == "reference" else set()
        if labs:
            load = partial(reference_without, name, lab if lab in labs else None)
            found.append(NamedReference(name, load, entry.options["lineage"]))
    return [named for named in found if not _only_course(named.name, lab)]


def _only_course(name, lab):
    """Without that lab, no culture of the reference's own type is left."""
    typed = [s.samples.filter(cell_type=name)["lab"].to_list() for s in sources(name).values()]
    return {one for labs in typed for one in labs} == {lab}


def _judged(trial, group, added=None, *, profiles, references=()):
    study = as_study([c.values for c in group], group[0].units)
    sheet = {
        "day": pl.Series([c.day for c in group], dtype=pl.Float64),
        "expected": pl.Series([c.cell_type for c in group]),
    }
    study = replace(study, samples=study.samples.with_columns(**sheet))
    models = Models.of(as_compendium(profiles), *references)
    checked = check_chunks([study], models, CheckOptions(), Criteria())
    return checked.table.with_columns(
        but_for_health=passes_but_for_health(checked),
        trial=pl.lit(trial),
        lab=pl.lit(group[0].lab),
        name=pl.Series([c.name for c in group]),
        added=pl.Series([c.cell_type for c in added]) if added else pl.lit(None, pl.String),
        outside=group[0].is_outside,
        set_aside=pl.Series([c.lab in SET_ASIDE for c in added or group]) | (group[0].lab in SET_ASIDE),
    )
