"""Rows of text, from a delimited file or a worksheet, as a matrix."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from timescore_core.arrays import Floats, Mask
from timescore_core.errors import TimescoreError
from timescore_core.readers.columns import Columns, choose_columns
from timescore_core.readers.header import find_header
from timescore_core.readers.limits import require_shape
from timescore_core.readers.matrix import Matrix
from timescore_core.readers.numbers import NumberReader
from timescore_core.readers.orientation import oriented

_BLOCK_CELLS = 2_000_000


def matrix_from_rows(rows: Iterable[str], name: str, sample: str, signed: bool = False) -> Matrix:
    """`sample` names the values of a file that holds one sample and does not name it."""
    rows = iter(rows)
    top = list(islice(rows, 30))
    if not top:
        raise TimescoreError(f"{name} is empty.")
    width = top[-1].count("\t") + 1
    require_shape(name, 1, width)
    top += islice(rows, min(120, 20_000 // width))
    head = [[cell.strip() for cell in row.split("\t")] for row in top]
    header = find_header(head, name, sample)
    body = head[header.body :]
    heads = {i: [row[i] for row in body if i < len(row)] for i in range(len(header.names))}
    columns = choose_columns(header.names, heads, name, sample, signed)
    values, text, columns = _read_body(chain(top[header.body :], rows), header.names, columns, name)
    return oriented(name, header.names, columns, text, values).noting(*header.notes)


def _read_body(
    rows: Iterator[str], names: list[str], columns: Columns, name: str
) -> tuple[Floats, dict[int, pl.Series], Columns]:
    width, positions = len(names), np.array(list(columns.values))
    numbers = NumberReader(name)
    blocks: list[Floats] = []
    text: dict[int, list[pl.Series]] = {i: [] for i in (columns.ids, *columns.text)}
    filled, faults = np.zeros(len(positions), dtype=np.int64), dict[int, str]()
    height, needed = 0, max(columns.ids, *columns.values) + 1
    while block := list(islice(rows, max(1, _BLOCK_CELLS // width))):
        height += len(block)
        require_shape(name, height, width)
        cells = _cells(block, width, needed, name)
        for i, parts in text.items():
            parts.append(cells.gather_every(width, i).str.strip_chars())
        chosen = cells.gather((np.arange(len(block))[:, None] * width + positions).ravel())
        values, wrong = (part.reshape(len(block), -1) for part in numbers.read(chosen))
        for column in np.flatnonzero(wrong.any(axis=0)).tolist():
            row = int(wrong[:, column].argmax())
            faults.setdefault(
                column,
                f"{name} has {chosen[row * len(positions) + column][:40]!r} in row "
                f"'{text[columns.ids][-1][row]}', column '{names[positions[column]]}', which is not a number. "
                "Correct it, or leave it empty.",
            )
        filled += (~np.isnan(values) & ~wrong).sum(axis=0)
        blocks.append(values)
    for column, fault in faults.items():
        if filled[column] or not filled.any():
            raise TimescoreError(fault)
    if not filled.any():
        raise TimescoreError(f"{name} has no numbers: every value is missing.")
    kept = {i: column for (i, column), some in zip(columns.values.items(), filled, strict=True) if some}
    return (
        _stacked(blocks, slice(None) if filled.all() else filled > 0),
        {i: pl.concat(parts) for i, parts in text.items()},
        Columns(columns.ids, kept, columns.text, columns.counted),
    )


def _cells(block: list[str], width: int, needed: int, name: str) -> pl.Series:
    """The cells of all rows, end to end, `width` to a row."""
    for i, row in enumerate(block):
        if row.count("\t") != width - 1:
            cells = row.split("\t")
            if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                raise TimescoreError(
                    f"In {name}, the row that starts {cells[0][:40]!r} has {len(cells)} cells where the "
                    f"table has {width}. The file may be cut short, or a cell may hold the separator."
                )
            block[i] = "\t".join([*cells, *[""] * width][:width])
    return pl.Series(block, dtype=pl.String).str.split("\t").explode()


def _stacked(blocks: list[Floats], columns: slice | Mask) -> Floats:
    """The blocks as one array. Each is freed once copied, so a large matrix is not held twice."""
    if len(blocks) == 1:
        return blocks[0][:, columns]
    end = sum(map(len, blocks))
    values = np.empty((end, blocks[0][:1, columns].shape[1]))
    while blocks:
        block = blocks.pop()
        values[end - len(block) : end] = block[:, columns]
        end -= len(block)
    return values
