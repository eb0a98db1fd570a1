"""The shipped table of human gene names, built by scripts/build_gene_table.py."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

GENE_TABLE = Path(__file__).with_name("human_genes.parquet")
LENGTH_TABLE = Path(__file__).with_name("human_lengths.parquet")  # by scripts/build_length_table.py
POSITION_TABLE = Path(__file__).with_name("human_positions.parquet")  # by scripts/build_position_table.py


@cache
def gene_table_source() -> str:
    """The database that the table was built from, with its dates."""
    return pl.read_parquet_metadata(GENE_TABLE)["source"]


def look_up(keys: pl.Series) -> pl.DataFrame:
    """For each upper-case key: its gene's `entrez`, its `kind`, and its `rank` among that gene's names."""
    names = _names()
    return _rows_of(keys.cast(pl.String), names["key"], names["entrez", "kind", "rank"])


def names_of(entrez: pl.Series, kind: str) -> pl.Series:
    """Each gene's preferred name of one kind, or null."""
    return _of_genes(entrez, _preferred(kind))["name"]


def lengths_of(entrez: pl.Series) -> pl.Series:
    return _of_genes(entrez, _read(LENGTH_TABLE))["length"]


def positions_of(entrez: pl.Series) -> pl.DataFrame:
    return _of_genes(entrez, _read(POSITION_TABLE))


def _of_genes(entrez: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    return _rows_of(entrez, table["entrez"], table)


def _rows_of(wanted: pl.Series, ordered: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    """A left join, without the cost of hashing the whole table for each list."""
    at = pl.Series(np.minimum(ordered.search_sorted(wanted).to_numpy(), len(ordered) - 1))
    return table.select(pl.all().gather(at.set(ordered.gather(at).ne_missing(wanted), None)))


@cache
def _preferred(kind: str) -> pl.DataFrame:
    own = _names().filter("is_preferred", kind=kind)
    return own.select("entrez", name=pl.coalesce("name", "key"))[np.argsort(own["entrez"].to_numpy())]


def _names() -> pl.DataFrame:
    return _read(GENE_TABLE)


@cache
def _read(path: Path) -> pl.DataFrame:
    """Each is sorted by its first column."""
    return pl.read_parquet(path, glob=False).rechunk()
