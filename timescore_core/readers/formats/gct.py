"""GCT 1.2 and 1.3."""

from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.readers.formats.text import damaged, read_lines, split_rows
from timescore_core.readers.limits import require_shape
from timescore_core.readers.tables.columns import counts_rows
from timescore_core.readers.tables.grid import matrix_from_rows
from timescore_core.readers.tables.matrix import Matrix
from timescore_core.usual_names import distinct


def read_gct(path: Path, signed: bool) -> Matrix:
    rows = split_rows(read_lines(path), "\t", path.name)
    try:
        _, sizes, header = islice(rows, 3)
        height, width, gene_fields, sample_fields = [*map(int, sizes.split()), 1, 0][:4]
    except ValueError as error:
        raise TimescoreError(
            f"{path.name} is not a whole GCT file: its second line gives no sizes."
        ) from error
    require_shape(path.name, height + max(sample_fields, 0), width + max(gene_fields, 0))
    first = 1 + max(gene_fields, 0)
    names = [name.strip() for name in header.rstrip().split("\t")]
    fields = [row.split("\t") for row in islice(rows, max(sample_fields, 0))]
    top = list(islice(rows, 10))
    at = int(first > 1 and counts_rows([row.partition("\t")[0] for row in top]))  # GTEx numbers its rows
    split = (row.split("\t", first) for row in chain(top, rows))
    body = ("\t".join(cells[at : at + 1] + cells[first:]) for cells in split)
    matrix = matrix_from_rows(chain(["\t".join(["gene_id", *names[first:]])], body), path.name, "", signed)
    found = (len(matrix.ids), len(names) - first)
    if found != (height, width) or any(len(field) < len(names) for field in fields):
        raise damaged(path, f"it states {height:,} x {width:,} values and holds {found[0]:,} x {found[1]:,}")
    labels = distinct(["sample_id", *(field[0].strip() for field in fields)])
    described = pl.DataFrame([row[first : len(names)] for row in (names, *fields)], labels, orient="col")
    described = described.unique("sample_id", keep="first")
    matrix = replace(
        matrix, samples=matrix.samples.join(described, "sample_id", "left", maintain_order="left")
    )
    dropped = names[:at] + names[at + 1 : first]
    return matrix.noting(f"Gene annotation was dropped: {', '.join(dropped)}.") if dropped else matrix
