"""Several data sets, each with its own units and gene ids, made ready to be fitted together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.genes.identifiers import match_genes, symbols
from timescore_core.study import Study


def on_common_genes(studies: Sequence[Study]) -> list[Study]:
    """Each study on the genes that at least half of them have, with NaN for those that it lacks.

    Human genes are joined across kinds of id, and get their symbols. Other ids must be spelt alike.
    """
    if len(studies) == 1:
        return list(studies)
    names = [_names(study) for study in studies]
    counts = pl.concat(pl.Series(own).unique() for own in names).value_counts()
    genes = tuple(counts.filter(2 * pl.col("count") >= len(studies)).to_series().sort())
    if not genes:
        raise TimescoreError("The data sets share no genes. Give them ids of one species and kind.")
    return [on_genes(study, genes) for study in studies]


def on_genes(study: Study, genes: tuple[str, ...]) -> Study:
    """With NaN for those that it lacks."""
    matched, row = match_genes(study, genes), {gene: index for index, gene in enumerate(genes)}
    values = np.full((len(genes), study.samples.height), np.nan)
    values[[row[gene] for gene in matched.genes]] = matched.values
    return replace(study, genes=genes, values=values)


def with_labs(studies: Mapping[str, Study], column: str | None) -> list[Study]:
    """Each study with a column `lab`: the one that is named, or its own, or else the study's name."""
    labelled = []
    for name, study in studies.items():
        found = study.column(column).name if column else study.find_column("lab")
        labs = study.samples[found].fill_null(name) if found else pl.lit(name)
        others = study.samples.drop(study.find_column("lab") or [])
        labelled.append(replace(study, samples=others.with_columns(lab=labs)))
    return labelled


def _names(study: Study) -> list[str]:
    named = [symbol for symbol in symbols(study.genes) if symbol]
    is_rodent = np.mean([gene != gene.upper() for gene in study.genes]) > 0.5
    return named if len(named) > len(study.genes) / 4 and not is_rodent else list(study.genes)
