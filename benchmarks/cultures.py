"""The labelled cultures that a composition is tried on, and mixtures of them made in software."""

from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from functools import cache
from io import StringIO

import numpy as np
import polars as pl

from tests.real import SHARED
from timescore_assets.catalogue.building import source_studies
from timescore_assets.catalogue.entries import entries
from timescore_core import Compendium, Study, read_study
from timescore_core.checking.models import NamedCompendium
from timescore_core.composition.atlas import Atlas
from timescore_core.composition.held_out import calibrated_profiles
from timescore_core.studies.pooling import on_common_genes, on_genes

PRECURSORS = dict(pair.split("=") for pair in entries()["cultures"].options["precursor"])
TRANSIENT = ("pluripotent", "mesoderm", "endoderm")
_TISSUE = "adult|fetal|embryonic|islets|hepatocytes|neurospheres"
# Labs that are in no entry: the data set, a column, and the types by patterns for it. Model-labelled.
_OUTSIDE = {
    "Alasoo": ("macrophages_alasoo", "identity", {".": "blood"}),
    "Gong": ("cardiac_gong", "day", {"^0": "pluripotent", "^[1-9]": "cardiac"}),
    "Gonzales": ("trisomy21_GSE101942", "identity", {"pluripotent": "pluripotent", "neuron": "neural"}),
    "GSE275240": ("lung_GSE275240", "markers_ok", {"yes": "lung"}),
    "Knowles": ("cardiomyocytes_knowles", "identity", {".": "cardiac"}),
    "Matthews": ("cardiomyocytes_matthews", "condition", {"Vehicle": "cardiac"}),
    "MorPhiC": ("neural_morphic", "stage", {".": "neural"}),
    "ParkRNASeq": ("neurons_parkrnaseq", "identity", {".": "neural"}),
}
# Every third lab, fixed before the markers and the model of shares were chosen.
SET_ASIDE = (
    *("Barry", "De Franco", "Fraser", "GSE108654", "GSE111082", "GSE207499", "GSE275240", "GSE67543"),
    *("Krendl", "Li", "MorPhiC", "Phipson", "Serio", "Testa", "Yabe"),
)


@dataclass(frozen=True, eq=False)
class Culture:
    lab: str
    cell_type: str
    stage: str
    day: float | None
    name: str
    values: np.ndarray  # on the catalogue's genes
    units: str

    @property
    def is_outside(self):
        return self.lab in _OUTSIDE


@cache
def catalogue_studies():
    with redirect_stderr(StringIO()):
        studies = source_studies(entries()["cultures"]).values()
    return on_common_genes([s.take_samples(s.samples["cell_type"].is_not_null().to_numpy()) for s in studies])


@cache
def atlas():
    return Atlas.of(catalogue_studies()).averaged()


@cache
def _without(labs):
    return calibrated_profiles(atlas().take(~atlas().labels["lab"].is_in(labs).to_numpy()), PRECURSORS)


def without(labs=()):
    """The catalogue's profiles, built and calibrated as if those labs had never been there."""
    return _without(tuple(sorted(set(labs) & set(atlas().labels["lab"]))))


def as_compendium(profiles):
    """With no signatures to speak of."""
    blank = Compendium((), ("none",), np.empty((0, 1)), np.empty((0, 4)), profiles=profiles)
    return NamedCompendium("cultures", blank)


def by_study():
    """A lab's cultures, of which some labs have tables in two units."""
    found = {}
    for culture in cultures():
        found.setdefault((culture.lab, culture.units), []).append(culture)
    return list(found.values())


def over_studies(table, *figures):
    """Each figure's mean and the number of studies: of those in view, and of those set aside."""
    each = table.group_by("set_aside", "lab").agg(figures)
    parts = (each.filter(set_aside=aside).drop("set_aside", "lab") for aside in (False, True))
    return [(*part.mean().row(0), part.height) for part in parts]


def percents(table, figure, digits=0):
    """`in view / set aside`."""
    return " / ".join("none" if x is None else f"{x:.{digits}%}" for x, _ in over_studies(table, figure))


@cache
def cultures():
    """Of all studies, without cancer lines, and the tissues and blood cells that were taken from people."""
    found = []
    for study in (*catalogue_studies(), *map(_outside, _OUTSIDE)):
        is_donated = (pl.col("cell_type") == "blood") & (pl.col("lab") != "Alasoo")
        is_tissue = pl.col("stage").str.contains(_TISSUE) | is_donated | (pl.col("cell_type") == "cell_line")
        for row in study.samples.with_row_index().filter(~is_tissue).iter_rows(named=True):
            labels = (
                row["lab"],
                row["cell_type"],
                row["stage"],
                row.get("day") and float(row["day"]),
                row["sample_id"],
            )
            found.append(Culture(*labels, study.values[:, row["index"]], study.units))
    return found


def _outside(name):
    folder, column, patterns = _OUTSIDE[name]
    study = read_study(SHARED / "data" / folder)
    types = pl.coalesce(pl.when(pl.col(column).str.contains(p)).then(pl.lit(t)) for p, t in patterns.items())
    samples = study.samples.with_columns(lab=pl.lit(name), cell_type=types, stage=pl.col(column))
    study = replace(study, samples=samples).take_samples(samples["cell_type"].is_not_null().to_numpy())
    return on_genes(study, catalogue_studies()[0].genes)


def as_study(columns, units):
    samples = pl.DataFrame({"sample_id": range(len(columns))})
    return Study(catalogue_studies()[0].genes, np.column_stack(columns), samples, units)


def mixed(host, other, share):
    """Each scaled to the same sum over the genes that both have."""
    parts = [2**c.values - 1 if c.units == "log" else c.values for c in (host, other)]
    has = np.isfinite(sum(parts))
    return 1e6 * sum(w * part / part[has].sum() for w, part in zip((1 - share, share), parts, strict=True))


def has_cultures_elsewhere(cell_type, labs):
    return any(c.cell_type == cell_type and c.lab not in labs and not c.is_outside for c in cultures())


def passes_but_for_health(checked):
    """For each culture: nothing holds it back but a stress, a chromosome or its sex."""
    is_held = pl.col("outcome").is_in(("review", "fail")) & ~pl.col("code").is_in(
        ("stress", "chromosomes", "sex")
    )
    return checked.findings.group_by("sample_id", maintain_order=True).agg(x=~is_held.any())["x"]
