"""GCT 1.2 and 1.3."""

from itertools import chain, islice
from pathlib import Path

import polars as pl

from timescore_core.readers.formats.text import damaged, read_lines, split_rows
from timescore_core.readers.limits import require_shape
from timescore_core.readers.tables.columns import counts_rows
from timescore_core.readers.tables.grid import matrix_from_rows
from timescore_core.readers.tables.matrix import Matrix, Reading, sample_table


def read_gct(path: Path, reading: Reading) -> Matrix:
    rows = split_rows(read_lines(path), "\t", path.name)
    try:
        _, sizes, header = islice(rows, 3)
        height, width, gene_fields, sample_fields = [*map(int, sizes.split()), 1, 0][:4]
    except ValueError as error:
        raise damaged(path, "a GCT file's second line gives its sizes") from error
    require_shape(path.name, height + max(sample_fields, 0), width + max(gene_fields, 0))
    first = 1 + max(gene_fields, 0)
    names = [name.strip() for name in header.rstrip().split("\t")]
    fields = [row.split("\t") for row in islice(rows, max(sample_fields, 0))]
    top = list(islice(rows, 10))
    at = int(first > 1 and counts_rows([row.partition("\t")[0] for row in top]))  # GTEx numbers its rows
    split = (row.split("\t", first) for row in chain(top, rows))
    body = ("\t".join(cells[at : at + 1] + cells[first:]) for cells in split)
    matrix = matrix_from_rows(chain(["\t".join(["gene_id", *names[first:]])], body), reading)
    found = (len(matrix.ids), len(names) - first)
    if found != (height, width) or any(len(field) < len(names) for field in fields):
        raise damaged(path, f"it states {height:,} x {width:,} values and holds {found[0]:,} x {found[1]:,}")
    fields_of = (pl.Series(row[0].strip(), row[first : len(names)]) for row in fields)
    matrix = matrix.described(sample_table(names[first:], fields_of).unique("sample_id", keep="first"))
    dropped = names[:at] + names[at + 1 : first]
    return matrix.noting(f"Gene annotation was dropped: {', '.join(dropped)}.") if dropped else matrix
