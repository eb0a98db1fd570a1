"""Build the shipped table of human gene names from the SQLite file of Bioconductor's org.Hs.eg.db.

python scripts/build_gene_table.py "$(dpkg -L r-bioc-org.hs.eg.db | grep sqlite$)"

`renamed_symbols.tsv` has the protein-coding genes that HGNC has renamed since that database, up to June 2026.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import polars as pl

from timescore_core.genes.table import GENE_TABLE

GENES = """
    SELECT _id, gene_id, symbol, gene_type = 'protein-coding' AS coding,
           _id IN (SELECT _id FROM chromosomes WHERE chromosome = 'MT') AS mitochondrial
    FROM genes JOIN gene_info USING (_id) JOIN genetype USING (_id)
    WHERE gene_type != 'biological-region'
"""
# NCBI links a gene to the Ensembl id on the primary assembly; Ensembl also links alternative haplotypes.
ENSEMBL = """
    SELECT _id, ensembl_id AS name, (_id, ensembl_id) IN (SELECT _id, ensembl_id FROM ncbi2ensembl) AS direct
    FROM ensembl
"""
ALIASES = "SELECT _id, upper(alias_symbol) AS name FROM alias"
RENAMED = Path(__file__).with_name("renamed_symbols.tsv")


def query(database: sqlite3.Connection, sql: str) -> pl.DataFrame:
    cursor = database.execute(sql)
    return pl.DataFrame(cursor.fetchall(), schema=[column[0] for column in cursor.description], orient="row")


def gene_table(database: sqlite3.Connection) -> pl.DataFrame:
    """One row a name. Each name stands for one gene, and a gene's preferred name of a kind comes first."""
    genes = query(database, GENES).with_columns(entrez=pl.col("gene_id").cast(pl.Int32))
    aliases = query(database, ALIASES).join(genes, on="_id").unique(["name", "entrez"])
    ensembl = query(database, ENSEMBL).join(genes, on="_id")
    ensembl = ensembl.sort("direct", "coding", "entrez", "name", descending=[True, True, False, False])

    # NCBI calls the mitochondrial genes ND1 or COX1, where HGNC and most count tables say MT-ND1 and MT-CO1.
    hgnc = aliases.filter(pl.col("mitochondrial") == 1, pl.col("name").str.contains("^MT[A-Z]"))
    current = pl.concat(
        [
            hgnc.select("entrez", "coding", name=pl.col("name").str.replace("^MT", "MT-")).sort("name"),
            genes.select("entrez", "coding", name="symbol"),
        ]
    ).sort("coding", "entrez", descending=[True, False], maintain_order=True)
    # Both symbols are in use, and results keep the database's, so the new one comes second.
    newer = pl.read_csv(RENAMED, separator="\t").join(current, left_on="old", right_on="name")
    current = pl.concat([current, newer.select("entrez", "coding", name="new").sort("name")])

    # An alias of several genes goes to the one that was renamed from it, else to the only coding one.
    renamed = pl.col("name").str.replace(r"^SEPT(\d+)$", "SEPTIN$1").str.replace("^DEC1$", "DELEC1")
    claim = 2 * (renamed == pl.col("symbol")).cast(pl.Int64) + pl.col("coding")
    old = aliases.filter(claim == claim.max().over("name")).filter(pl.col("name").is_unique())
    old = old.filter(~pl.col("name").str.contains(r"^\d+$")).sort("name")

    kinds = {
        "entrez": genes.with_columns(name="gene_id"),
        "ensembl": ensembl,
        "symbol": current,
        "alias": old,
    }
    names = pl.concat(table.select("name", "entrez", kind=pl.lit(kind)) for kind, table in kinds.items())
    names = names.filter(pl.col("name").str.to_uppercase().is_first_distinct())
    return by_key(names.cast({"kind": pl.Enum(list(kinds))}))


def by_key(names: pl.DataFrame) -> pl.DataFrame:
    """Sorted for a binary search. `name` is null where it is the key, and `rank` keeps each gene's order."""
    key = pl.col("name").str.to_uppercase()
    return names.select(
        key=key,
        name=pl.when(pl.col("name") != key).then("name"),
        entrez="entrez",
        kind="kind",
        rank=pl.int_range(pl.len(), dtype=pl.UInt8).over("entrez"),
        is_preferred=pl.struct("entrez", "kind").is_first_distinct(),
    ).sort("key")


def main(sqlite_file: Path) -> None:
    with closing(sqlite3.connect(f"{sqlite_file.resolve().as_uri()}?mode=ro", uri=True)) as database:
        about = dict(database.execute("SELECT name, value FROM metadata"))
        source = f"org.Hs.eg.db (Entrez Gene {about['EGSOURCEDATE']}, Ensembl {about['ENSOURCEDATE']})"
        # Every command reads it, and LZ4 takes half the time of Zstandard.
        gene_table(database).write_parquet(GENE_TABLE, compression="lz4", metadata={"source": source})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
