"""Build the shipped table of human genes' lengths from Bioconductor's geneLenDataBase (UCSC's hg19 genes).

python scripts/build_length_table.py "$(dpkg -L r-bioc-genelendatabase | grep hg19.knownGene)"
"""

import sys
from pathlib import Path

import polars as pl
import rdata

from timescore_core.genes.table import LENGTH_TABLE


def main(file: Path) -> None:
    """A gene's length is the median of its transcripts'."""
    (transcripts,) = rdata.read_rda(file, default_encoding="utf-8").values()
    table = pl.DataFrame(
        {"entrez": transcripts["Gene"].astype(str).tolist(), "length": transcripts["Length"].tolist()}
    )
    table = table.with_columns(pl.col("entrez").cast(pl.Int32, strict=False)).drop_nulls()
    lengths = table.group_by("entrez").agg(pl.col("length").median().cast(pl.Int32)).sort("entrez")
    lengths.write_parquet(LENGTH_TABLE, compression_level=19, metadata={"source": "UCSC Known Genes, hg19"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
