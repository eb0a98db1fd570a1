"""A file for each sample, joined into one matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.limits import require_shape
from timescore_core.readers.tables.matrix import Matrix, sample_table
from timescore_core.usual_names import SUMMARY_ROW

STRANDS = ["unstranded", "forward", "reverse"]  # STAR's columns
_STRANDED = 0.85  # of the reads on one strand; a stranded library has about 0.98, an unstranded one 0.5


def choose_strand(files: list[Matrix], names: list[str], strand: str | None) -> list[Matrix]:
    """One of STAR's three columns, the same for every sample."""
    totals = np.array(
        [
            np.nansum(file.values[~pl.Series(file.ids).str.contains(SUMMARY_ROW).to_numpy()], axis=0)
            for file in files
        ]
    )
    if not (np.isfinite(totals) & (totals >= 0)).all():
        raise TimescoreError(f"The values of {listing(file.name for file in files)} are not all counts.")
    _, forward, reverse = totals.sum(axis=0)
    shares = (totals[:, 1] + 1) / (totals[:, 1] + totals[:, 2] + 2)
    shares = shares[totals[:, 0] >= min(1000, totals[:, 0].max())]  # a failed library has no say
    if strand:
        reason = "as stated"
    elif (shares >= _STRANDED).all() or (shares <= 1 - _STRANDED).all():
        strand, reason = "forward" if forward > reverse else "reverse", "the libraries are stranded"
    elif (abs(shares - 0.5) <= 0.1).all():
        strand, reason = "unstranded", "the libraries are unstranded"
    else:
        strand = "unstranded"
        reason = "the libraries are neither all stranded nor all unstranded, so check them, or give --strand"
    note = (
        f"STAR's {strand} column was taken: {reason}. "
        f"Totals: {totals[:, 0].sum():,.0f} unstranded, {forward:,.0f} forward and {reverse:,.0f} reverse."
    )
    column = STRANDS.index(strand)
    return [
        Matrix.of(file.name, file.ids, [name], file.values[:, [column]]).noting(*file.notes, note)
        for file, name in zip(files, names, strict=True)
    ]


def side_by_side(parts: Sequence[Matrix], name: str) -> Matrix:
    """Single samples joined by gene id. A gene that a file lacks is missing there, not zero."""
    ids, notes = parts[0].ids, list(dict.fromkeys(note for part in parts for note in part.notes))
    require_shape(name, len(ids), len(parts))
    if all(part.ids == ids for part in parts):
        values = np.hstack([part.values for part in parts])
    else:
        keys = [_numbered(part.ids) for part in parts]
        rows = {key: row for row, key in enumerate(dict.fromkeys(key for some in keys for key in some))}
        short = [part for part in parts if len(part.ids) < len(rows)]
        if odd := [part.name for part in short if len(part.ids) < len(rows) / 2]:
            raise TimescoreError(
                f"The files of {name} do not list the same genes: {listing(odd, 3)} have under half of the "
                f"{len(rows):,} ids. They may be cut short, or counted against another annotation."
            )
        ids, values = [gene for gene, _ in rows], np.full((len(rows), len(parts)), np.nan)
        for column, (part, some) in enumerate(zip(parts, keys, strict=True)):
            values[[rows[key] for key in some], column] = part.values[:, 0]
        if short:
            notes.append(f"{listing(part.sample_ids[0] for part in short)} lack some of the genes.")
    joined = Matrix.of(name, ids, sample_table([part.sample_ids[0] for part in parts]), values)
    units = {part.units for part in parts}
    return replace(joined, units=units.pop() if len(units) == 1 else None, notes=tuple(notes))


def _numbered(ids: list[str]) -> list[tuple[str, int]]:
    seen: Counter[str] = Counter()
    keys = []
    for gene in ids:
        keys.append((gene, seen[gene]))
        seen[gene] += 1
    return keys
