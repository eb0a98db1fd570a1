"""Gene sets: the shipped Gene Ontology table (built by scripts/build_go_table.py), or a user's GMT file."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.genes.enrichment import MIN_SET, GeneSets
from timescore_core.genes.id_types import in_rodent_case, other_species
from timescore_core.genes.identifiers import symbols
from timescore_core.genes.spelling import plain_ids
from timescore_core.genes.table import look_up

GO_TABLE = Path(__file__).with_name("human_go.parquet")
_MIN_HUMAN = 0.2  # share of the ids; whole annotations hold many genes with no symbol


def go_sets(genes: Sequence[str]) -> GeneSets:
    """The Biological Process terms of human genes, each with the genes of all terms below it."""
    ids, names = pl.Series("gene_id", genes, pl.String), pl.Series(symbols(genes), dtype=pl.String)
    species = other_species(plain_ids(genes)) or ("mouse or rat" if in_rodent_case(ids) else None)
    if species or names.count() < _MIN_HUMAN * len(genes):
        found = f"look like {species} genes" if species else "are not known as human genes"
        raise TimescoreError(
            f"The shipped Gene Ontology is human, and ids such as {listing(genes[len(genes) // 2 :][:2])} "
            f"{found}. Name a GMT file of gene sets with --gene-sets."
        )
    # Two ids of one gene would count as two draws.
    known = look_up(names.str.to_uppercase()).select("entrez", gene_id=ids).unique("entrez", keep="first")
    coded = pl.col(pl.String).cast(pl.Categorical)  # which makes a test of them several times faster
    terms = pl.read_parquet(GO_TABLE, glob=False).with_columns(coded).explode("entrez")
    members = terms.join(known.with_columns(coded), on="entrez").select(
        term_id="go_id", term="term", gene_id="gene_id"
    )
    return GeneSets(members, pl.read_parquet_metadata(GO_TABLE)["source"])


def read_gmt(path: Path | str, genes: Sequence[str]) -> GeneSets:
    """A line is a set's name, a description and its genes, between tabs. Human genes also match by symbol."""
    path, rows = Path(path), []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        fields = [field.strip() for field in line.split("\t")]
        if any(fields) and (len(fields) < 3 or not fields[0]):
            raise TimescoreError(
                f"Line {number} of {path} is no gene set. A GMT line has a name, a description and "
                "then the genes, with tabs between them."
            )
        rows += [(fields[0], gene) for gene in fields[2:] if gene]
    listed = pl.DataFrame(rows, {"term": pl.String, "name": pl.String}, orient="row")
    names = listed["name"].unique(maintain_order=True).to_list()
    members = listed.join(_matches(names, genes), on="name").select("term", "gene_id").unique()
    if members["gene_id"].n_unique() < MIN_SET:
        raise TimescoreError(
            f"{path} shares {members['gene_id'].n_unique()} genes with the data: it has "
            f"{listing(names[:2]) or 'no genes'}, against {listing(genes[:2])}. Use the same kind of id."
        )
    return GeneSets(members.select(term_id="term", term="term", gene_id="gene_id"), path.name)


def _matches(names: Sequence[str], genes: Sequence[str]) -> pl.DataFrame:
    def keys(ids: Sequence[str], column: str) -> pl.DataFrame:
        key = pl.Series(symbols(ids), dtype=pl.String).str.to_uppercase().fill_null(plain_ids(ids))
        return pl.DataFrame({column: ids, "key": key}, {column: pl.String, "key": pl.String})

    return keys(names, "name").join(keys(genes, "gene_id").unique("key", keep="first"), on="key")
