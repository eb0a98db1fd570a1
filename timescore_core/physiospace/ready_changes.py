"""Changes that were worked out elsewhere: a table of fold changes, or lists of up and down genes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.genes.identifiers import match_genes
from timescore_core.physiospace.compendium import Compendium
from timescore_core.physiospace.contrasts import require_few_enough
from timescore_core.physiospace.gene_sets import DOWN, UP
from timescore_core.physiospace.options import MIN_SET, MapOptions
from timescore_core.physiospace.scores import PhysioScores
from timescore_core.physiospace.space import Space
from timescore_core.study import Study

# As DESeq2, edgeR, limma, Seurat and Scanpy name it, beside columns that are no fold changes.
_FOLD_CHANGE_COLUMNS = ("log2FoldChange", "logFC", "log2FC", "avg_log2FC", "avg_logFC", "logfoldchanges")
_UNTESTED = "Ready-made changes have no samples to permute, so the scores only rank the tissues."


def map_fold_changes(
    table: pl.DataFrame, compendium: Compendium, options: MapOptions | None = None
) -> PhysioScores:
    """PhysioScores of log fold changes: `gene_id`, and one column a contrast. A repeated gene is averaged."""
    if "gene_id" not in table.columns:
        raise TimescoreError(f"The fold changes need a column 'gene_id', but have: {listing(table.columns)}.")
    numbers = [name for name, kind in table.schema.items() if kind.is_numeric() and name != "gene_id"]
    if not numbers:
        raise TimescoreError("The fold changes have no column of numbers beside 'gene_id'.")
    text = [name for name in table.columns if name not in (*numbers, "gene_id")]
    changes = (
        table.drop_nulls("gene_id")
        .group_by(pl.col("gene_id").cast(pl.String))
        .agg(pl.col(numbers).cast(pl.Float64).fill_nan(None).mean())
        .sort("gene_id")
    )
    study = Study(
        tuple(changes["gene_id"]),
        changes.drop("gene_id").to_numpy(),
        pl.DataFrame({"sample_id": numbers}),
        "log",
        (f"Left out for not being numbers: {listing(text)}.",) if text else (),
    )
    return map_fold_change_study(study, compendium, options or MapOptions())


def map_fold_change_study(study: Study, compendium: Compendium, options: MapOptions) -> PhysioScores:
    """The same for a study whose columns are fold changes."""
    known = {name.casefold() for name in _FOLD_CHANGE_COLUMNS}
    named = np.array([name.casefold() in known for name in study.sample_ids])
    if named.any() and not named.all():
        study = study.take_samples(named)
        study = study.noting(f"Of this table of test results, only {listing(study.sample_ids)} is mapped.")
    require_few_enough(study.samples.height)
    if infinite := int(np.isinf(study.values).sum()):
        study = study.noting(f"Infinite fold changes are left out: {infinite:,}.")
    finite = replace(study, values=np.where(np.isinf(study.values), np.nan, study.values), units="log")
    study = match_genes(finite, compendium.genes)
    changes = np.ascontiguousarray(study.values.T)
    scores = Space(compendium, study.genes, options).score_changes(study.sample_ids, changes, changes)
    return replace(scores, notes=(*study.notes, *scores.notes, _UNTESTED))


def map_gene_lists(
    up: Sequence[str],
    down: Sequence[str],
    compendium: Compendium,
    options: MapOptions | None = None,
    label: str = "gene_lists",
) -> PhysioScores:
    """PhysioScores with the two lists as the gene sets, whatever their sizes."""
    raised, lowered = _shared(up, "up", compendium), _shared(down, "down", compendium)
    if both := sorted(raised & lowered):
        raise TimescoreError(
            f"A gene cannot be both up and down, but these are in both lists: {listing(both)}."
        )
    genes = sorted(raised | lowered)
    sets = np.array([[UP if gene in raised else DOWN for gene in genes]], dtype=np.int8)
    space = Space(compendium, genes, options or MapOptions())
    scores = space.score_sets([label], sets, np.full(sets.shape, np.nan), None)
    found = (
        f"The compendium has {len(raised):,} of the {len(set(up)):,} up genes "
        f"and {len(lowered):,} of the {len(set(down)):,} down genes."
    )
    return replace(scores, notes=(found, *scores.notes, _UNTESTED))


def _shared(genes: Sequence[str], side: str, compendium: Compendium) -> set[str]:
    """The list's genes under the compendium's ids."""
    listed = tuple(sorted(set(map(str, genes))))
    if len(listed) >= MIN_SET:
        study = Study(listed, np.zeros((len(listed), 1)), pl.DataFrame({"sample_id": [side]}), "log")
        listed = match_genes(study, compendium.genes).genes
    if len(listed) < MIN_SET:
        raise TimescoreError(
            f"The {side} list has {len(listed)} genes to test, and needs at least {MIN_SET}."
        )
    return set(listed)
