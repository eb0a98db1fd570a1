"""Build the shipped table of human GO Biological Process terms from Bioconductor's GO.db and org.Hs.eg.db.

python scripts/build_go_table.py $(dpkg -L r-bioc-go.db r-bioc-org.hs.eg.db | grep sqlite$)
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import polars as pl

from timescore_core.genes.enrichment import MIN_SET
from timescore_core.genes.ontology import GO_TABLE

TERMS = "SELECT go_id, term FROM go_term WHERE ontology = 'BP'"
ANCESTORS = """
    SELECT child.go_id, parent.go_id AS ancestor FROM go_bp_offspring AS link
    JOIN go_term AS parent ON parent._id = link._id JOIN go_term AS child ON child._id = link._offspring_id
    UNION SELECT go_id, go_id FROM go_term WHERE ontology = 'BP'
"""
# The evidence code ND records that nothing is known of a gene.
ANNOTATIONS = """
    SELECT DISTINCT go_id, CAST(gene_id AS INTEGER) AS entrez FROM go_bp JOIN genes USING (_id)
    WHERE evidence != 'ND'
"""


def query(sqlite_file: Path, sql: str) -> pl.DataFrame:
    with closing(sqlite3.connect(f"{sqlite_file.resolve().as_uri()}?mode=ro", uri=True)) as database:
        cursor = database.execute(sql)
        return pl.DataFrame(cursor.fetchall(), [column[0] for column in cursor.description], orient="row")


def go_table(ontology: Path, genes: Path) -> pl.DataFrame:
    """One row a term, with the genes annotated to it or to any term below it."""
    propagated = query(genes, ANNOTATIONS).join(query(ontology, ANCESTORS), on="go_id")
    members = propagated.group_by(go_id="ancestor").agg(pl.col("entrez").cast(pl.Int32).unique().sort())
    terms = query(ontology, TERMS).join(members, on="go_id")
    return terms.filter(pl.col("entrez").list.len() >= MIN_SET).sort("go_id")


def main(ontology: Path, genes: Path) -> None:
    about = dict(query(genes, "SELECT name, value FROM metadata").iter_rows())
    source = (
        f"Gene Ontology Biological Process (release {about['GOSOURCEDATE']}, CC BY 4.0; "
        f"Entrez Gene annotations of {about['GOEGSOURCEDATE']}, through GO.db and org.Hs.eg.db)"
    )
    go_table(ontology, genes).write_parquet(GO_TABLE, compression_level=19, metadata={"source": source})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
