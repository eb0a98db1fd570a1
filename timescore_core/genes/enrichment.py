"""Which gene sets hold more of some chosen genes than chance would put there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control, hypergeom

MIN_SET, MAX_SET = 10, 500  # genes of the universe
FDR = 0.05
DUPLICATE_JACCARD = 0.5


@dataclass(frozen=True, eq=False)
class GeneSets:
    members: pl.DataFrame  # `term_id`, `term` and `gene_id`: one row a set and gene, under the data's own ids
    source: str


def enrich(chosen: Sequence[str], universe: Sequence[str], sets: GeneSets) -> pl.DataFrame:
    """The hypergeometric test of each set, the most significant first.

    Only genes of the universe that are in some set count. With N of those, n chosen, K in the set and k in
    both, p = P(X >= k) for X ~ Hypergeometric(N, K, n). Every set of a testable size is adjusted for by
    Benjamini and Hochberg's method, whether or not it holds a chosen gene.
    """
    members = sets.members.filter(pl.col("gene_id").is_in(list(universe)))
    found = members.filter(pl.col("gene_id").is_in(list(chosen)))
    total, drawn = members["gene_id"].n_unique(), found["gene_id"].n_unique()
    genes = found.cast({"gene_id": pl.String}).sort("gene_id").group_by("term_id").agg(genes="gene_id")
    terms = (
        members.group_by("term_id")
        .agg(pl.first("term"), set_size=pl.len().cast(pl.Int64))
        .filter(pl.col("set_size").is_between(MIN_SET, MAX_SET))
        .join(genes, "term_id", "left")
        .select(
            pl.col("term_id", "term").cast(pl.String),
            hits=pl.col("genes").list.len().fill_null(0).cast(pl.Int64),
            set_size="set_size",
            genes=pl.col("genes").fill_null([]),
        )
    )
    sizes, of_term = np.unique(terms.select("hits", "set_size").to_numpy(), axis=0, return_inverse=True)
    pvalues = np.clip(hypergeom.sf(sizes[:, 0] - 1, total, sizes[:, 1], drawn), 0, 1)[of_term]
    terms = terms.with_columns(
        chosen=pl.lit(drawn, pl.Int64),
        universe=pl.lit(total, pl.Int64),
        fold_enrichment=(pl.col("hits") * total / (pl.col("set_size") * drawn)).fill_nan(None),
        pvalue=pl.Series(pvalues, dtype=pl.Float64),
        padj=pl.Series(false_discovery_control(pvalues), dtype=pl.Float64),
    ).sort("pvalue", "set_size", "term_id")
    return terms.select(pl.exclude("genes"), duplicate_of=_duplicates(terms), genes="genes")


def leading_terms(enrichment: pl.DataFrame) -> pl.DataFrame:
    """The significant terms, with near-duplicates collapsed."""
    return enrichment.filter(pl.col("padj") < FDR, pl.col("duplicate_of").is_null())


def _duplicates(terms: pl.DataFrame) -> pl.Series:
    """For each significant term, the better one that rests on mostly the same chosen genes, if any."""
    significant = terms.filter(pl.col("padj") < FDR)
    ids, sizes = significant["term_id"].to_list(), significant["hits"].to_numpy()
    genes = significant["genes"].explode(empty_as_null=False).rank("dense").to_numpy()
    has = np.zeros((len(ids), genes.max(initial=0) + 1), np.float32)
    has[np.repeat(np.arange(len(ids)), sizes), genes] = 1
    shared = has @ has.T
    is_alike = shared >= DUPLICATE_JACCARD * (sizes + sizes[:, None] - shared)
    is_kept, better = np.zeros(len(ids), bool), dict[str, str]()
    for row, term in enumerate(ids):
        if len(alike := np.flatnonzero(is_alike[row] & is_kept)):
            better[term] = ids[alike[0]]
        else:
            is_kept[row] = True
    return pl.Series([better.get(term) for term in terms["term_id"]], dtype=pl.String)
