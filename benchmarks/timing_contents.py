"""Which cultures a reference dates and calls mixed, alone and with the compendium."""

from contextlib import redirect_stderr
from io import StringIO

import polars as pl

from benchmarks.publish import publish
from benchmarks.publish import table as markdown
from benchmarks.timing_accuracy import show
from benchmarks.timing_labs import reference_without
from tests.real import study
from tests.studies import mixed, where
from timescore_assets.catalogue.building import read_source, source_studies
from timescore_assets.catalogue.entries import HERE, entries
from timescore_core import FitOptions, ScoreOptions, SignatureOptions, build_compendium, fit_reference, score
from timescore_core.composition.estimate import compose
from timescore_core.timing.reference.course import time_course
from timescore_core.timing.scoring.scores import score_chunks
from timescore_core.timing.validation.folds import fit_folds

LINEAGES = ("cardiac", "endoderm", "hepatic", "neural", "kidney")
DAY, TYPE = pl.col("day").cast(pl.Float64), pl.col("cell_type")


def source(name, condition=True):
    return where(read_source(HERE / "sources" / name), condition)


def cultures():
    """Each differentiated culture's lab, model-labelled type and samples, past the shared stages."""
    day = pl.col("day_numeric").cast(int)
    yield "Strober", "cardiac", where(study("cardiac_GSE122380"), day >= 6)
    yield "Bernardo", "cardiac", where(study("cardiac_bernardo"), DAY >= 6)
    yield "Liu", "cardiac", where(study("cardiac_liu", "linear"), DAY >= 6)
    yield "Gong", "cardiac", where(study("cardiac_gong"), DAY >= 6)
    yield "Matthews", "cardiac", study("cardiomyocytes_matthews")
    yield "Rampoldi", "cardiac", study("cardiomyocytes_rampoldi")
    yield "Blake", "endoderm", where(study("endoderm_blake"), (DAY >= 2) & (pl.col("species") == "human"))
    yield "Chu", "endoderm", where(study("endoderm_chu"), DAY >= 2)
    yield "Li", "endoderm", where(study("hepatic_li"), DAY.is_between(2, 3))
    yield "Li", "hepatic", where(study("hepatic_li"), DAY >= 7)
    yield "Barry", "neural", where(study("neural_barry"), DAY >= 6)
    yield "Testa", "neural", study("neural_testa")
    yield "GSE189981", "neural", where(study("neural_GSE189981", "linear"), DAY > 0)
    yield "GSE111082", "neural", study("brain_organoids_GSE111082")
    yield "Park", "neural", study("neurons_parkrnaseq")
    yield "Essayan-Perez", "neural", study("neurons_essayan_perez", "linear")
    yield "Phipson", "kidney", where(study("kidney_phipson"), DAY >= 10)
    for cell_type in ("endoderm", "pancreatic"):
        yield "De Franco", cell_type, source("defranco", cell_type == TYPE)
    for cell_type in ("endoderm", "neural", "endothelial", "trophoblast"):
        yield "Chu", cell_type, source("chu_types", cell_type == TYPE)
    yield "GSE108654", "pancreatic", study("beta_cells_GSE108654")
    yield "Munera", "intestinal", study("intestine_munera", "linear")
    yield "Werder", "lung", study("lung_werder")
    yield "Alasoo", "blood", study("macrophages_alasoo")
    yield "GSE252046", "mesenchymal", study("pericytes_GSE252046")
    yield "Seetharam", "trophoblast", where(study("trophoblast"), pl.col("group").str.contains("_STB_"))


def relation(cell_type, lineage):
    """Endoderm is a stage of the hepatic course, and may be dated there."""
    return (
        "own"
        if cell_type == lineage
        else "shared"
        if (cell_type, lineage) == ("endoderm", "hepatic")
        else "other"
    )


def counted(lab, cell_type, lineage, scores):
    return {
        "lab": lab,
        "type": cell_type,
        "reference": lineage,
        "relation": relation(cell_type, lineage),
        "samples": scores.height,
        "dated": scores["predicted_time"].count(),
        "mixed": (scores["status"] == "mixed").sum(),
    }


def with_compendium():
    """The culture's lab is in neither the compendium nor the reference, unless it alone has the lineage."""
    entry, rows, compendia = entries()["cultures"], [], {}
    with redirect_stderr(StringIO()):
        atlases = source_studies(entry)
    labs = {name: atlas.samples["lab"][0] for name, atlas in atlases.items()}
    for lab, cell_type, cohort in cultures():
        alone = (lab, cell_type) in (("Li", "hepatic"), ("Phipson", "kidney"))
        without = lab if lab in labs.values() and not alone else None
        if without not in compendia:
            kept = {name: atlas for name, atlas in atlases.items() if labs[name] != without}
            compendia[without] = build_compendium(kept, SignatureOptions(**entry.options)).require_profiles()
        composition = compose(cohort, compendia[without])
        for lineage in LINEAGES:
            reference = reference_without(lineage, without if lineage == cell_type else None)
            judged = reference.judged_by("cultures", compendia[without])
            for judge, model in (("compendium", judged), ("reference alone", reference)):
                scores = score_chunks([cohort], model, known=[composition])
                rows.append(
                    counted(lab, cell_type, lineage, scores.table)
                    | {"by": judge, "dates": scores.table["predicted_time"].is_not_null().to_list()}
                )
    table = pl.DataFrame(rows)
    own = table.filter(relation="own").group_by("by").agg(pl.sum("samples", "dated", "mixed"))
    wrong = (
        table.filter(relation="other").with_columns(place=pl.int_ranges("samples")).explode("dates", "place")
    )
    wrong = wrong.group_by("by", "lab", "type", "place").agg(pl.col("dates").any())
    wrong = wrong.group_by("by").agg(tried=pl.len(), wrong=pl.sum("dates"))
    rows = (
        (f"The {by}", f"{dated} of {samples}", f"{other} of {tried}")
        for by, samples, dated, _, tried, other in own.join(wrong, "by").sort("by").rows()
    )
    publish(
        "timing_method.md",
        "lineage",
        markdown(("Judged by", "Dated on its own lineage", "On any other"), rows),
    )
    is_miss = pl.when(relation="own").then(pl.col("dated") < pl.col("samples")).otherwise(pl.col("dated") > 0)
    show(
        "The misses",
        table.filter(is_miss, pl.col("relation") != "shared").drop("dates").sort("by", "relation"),
    )


def lone_references():
    """Other labs' cultures on one lab's course, by evidence and by the correlation cut of format 1."""
    courses = {
        ("Barry", "neural"): (study("neural_barry"), FitOptions()),
        ("Chu", "endoderm"): (study("endoderm_chu"), FitOptions()),
        ("Li", "hepatic"): (study("hepatic_li"), FitOptions()),
        ("Phipson", "kidney"): (study("kidney_phipson").only(["in_time_series=TRUE"]), FitOptions()),
        ("Strober", "cardiac"): (study("cardiac_GSE122380"), FitOptions(group="cell_line", validate=False)),
    }
    rows, cohorts = [], list(cultures())
    for (own_lab, lineage), course in courses.items():
        reference = fit_reference(*course).reference
        for lab, cell_type, cohort in (each for each in cohorts if each[0] != own_lab):
            cut = score(cohort, reference, ScoreOptions(min_correlation=0.65)).table["predicted_time"].count()
            rows.append(
                counted(lab, cell_type, lineage, score(cohort, reference).table) | {"by the cut": cut}
            )
    table, sums = pl.DataFrame(rows), pl.sum("samples", "dated", "by the cut", "mixed")
    show(
        "One lab's reference", table.group_by("reference", "relation").agg(sums).sort("reference", "relation")
    )
    cardiac = table.filter(reference="neural", type="cardiac").select("lab", "samples", "dated", "by the cut")
    show("Cardiac cultures on Barry's reference", cardiac)


def mixtures():
    """Held-out lines of GSE122380, with 30% of their RNA from elsewhere."""
    cardiac, options = study("cardiac_GSE122380"), FitOptions(group="cell_line")
    foreign = {
        name: source("chu_types", name == TYPE)
        for name in ("mesenchymal", "endothelial", "neural", "pluripotent")
    } | {"kidney": source("phipson", DAY >= 18), "hepatic": source("li", DAY >= 13)}
    # These took no part in setting the limits.
    foreign |= {"lung": study("lung_werder"), "blood": study("macrophages_alasoo")}
    day, tables = pl.col("day_numeric").cast(int), []
    for fold in fit_folds(time_course(cardiac, options), options):
        line = where(cardiac, pl.col("sample_id").is_in(fold.held_out))
        pure = score(line, fold.reference).table
        cases = {"none": line} | {name: mixed(line, cells, 0.3) for name, cells in foreign.items()}
        for other in (1, 8, 15):
            cases[f"day {other}"] = mixed(
                where(line, (day - other).abs() >= 6), where(line, day == other), 0.3
            )
        for name, cohort in cases.items():
            scores = score(cohort, fold.reference).table.join(
                pure.select("sample_id", pure="nearest_time"), "sample_id"
            )
            tables.append(scores.with_columns(contaminant=pl.lit(name)))
    name = pl.col("contaminant")
    kinds = {"none": "Nothing", "lung": "Lung cells or macrophages", "blood": "Lung cells or macrophages"}
    kinds |= {f"day {n}": f"Its own day {n}, six days or more away" for n in (1, 8, 15)}
    found = pl.concat(tables).group_by(
        name.replace_strict(kinds, default="One of six other types"), maintain_order=True
    )
    found = found.agg(
        (pl.col("status") == "mixed").mean(), (pl.col("nearest_time") - pl.col("pure")).abs().mean()
    )
    rows = ((kind, f"{called:.0%}", f"{moved:.1f}") for kind, called, moved in found.rows())
    publish(
        "timing_method.md", "mixtures", markdown(("Mixed in", "Called `mixed`", "The date moves by"), rows)
    )


def main():
    mixtures()
    lone_references()
    with_compendium()
