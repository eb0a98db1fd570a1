"""Several data sets, each with its own units and gene ids, made ready to be fitted together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from timescore_core.counts.scales import USUAL_SPREAD, change_of_base, log_spread, unlogged
from timescore_core.errors import TimescoreError
from timescore_core.genes.identifiers import is_human, match_with_places, places_among, symbols
from timescore_core.numerics.arrays import Floats, placed_rows
from timescore_core.studies.study import Study


def on_common_genes(studies: Sequence[Study]) -> list[Study]:
    """Each study on the genes that at least half of them have, with NaN for those that it lacks.

    Human genes are joined across kinds of id, and get their symbols. Other ids must be spelt alike.
    """
    if len(studies) == 1:
        return list(studies)
    names = [list(filter(None, symbols(s.genes) if is_human(s.genes) else s.genes)) for s in studies]
    counts = pl.concat(pl.Series(own).unique() for own in names).value_counts()
    genes = tuple(counts.filter(2 * pl.col("count") >= len(studies)).to_series().sort())
    if not genes:
        raise TimescoreError("The data sets share no genes. Give them ids of one species and kind.")
    return [on_genes(study, genes) for study in studies]


def on_genes(study: Study, genes: tuple[str, ...]) -> Study:
    """With NaN for those that it lacks."""
    if study.genes == genes:
        return study
    matched, places = study, places_among(study.genes, genes)
    if (places < 0).any():
        matched, places = match_with_places(study, genes)
    return replace(study, genes=genes, values=placed_rows(matched.values, places, len(genes)))


def with_labs(studies: Mapping[str, Study], column: str | None) -> list[Study]:
    """Each study with a column `lab`: the one that is named, or its own, or else the study's name."""
    labelled = []
    for name, study in studies.items():
        found = study.column(column).name if column else study.find_column("lab")
        labs = study.samples[found].fill_null(name) if found else pl.lit(name)
        others = study.samples.drop(study.find_column("lab") or [])
        labelled.append(replace(study, samples=others.with_columns(lab=labs)))
    return labelled


def as_amounts(studies: Sequence[Study]) -> list[Floats]:
    """Logs are undone in the base that gives them the spread of the studies of amounts, or a usual one."""
    shared = np.all([np.isfinite(study.values).any(axis=1) for study in studies], axis=0)
    if not shared.any():
        raise TimescoreError("No gene is in all of the data sets. Give them ids of one species.")
    if all(study.units != "log" for study in studies):
        return [study.values for study in studies]

    def spread(study: Study) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = study.values[shared] if study.units == "log" else np.log2(study.values[shared])
            return float(np.median([log_spread(sample) for sample in logs.T]))

    spreads = [found for s in studies if s.units != "log" and np.isfinite(found := spread(s))]
    wanted = float(np.mean(spreads)) if spreads else USUAL_SPREAD
    return [
        unlogged(s.values, change_of_base(spread(s), wanted)) if s.units == "log" else s.values
        for s in studies
    ]


def per_million(study: Study) -> Floats:
    (amounts,) = as_amounts([study])
    return np.asarray(1e6 * amounts / np.maximum(np.nansum(amounts, axis=0), 1e-12))
