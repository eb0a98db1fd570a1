"""Which column of a table holds the ids, which hold samples, and which are dropped."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from timescore_core.errors import TimescoreError, listing
from timescore_core.genes.identifiers import id_type
from timescore_core.readers.tables.numbers import is_number
from timescore_core.usual_names import (
    MEASURE,
    MISSING,
    id_rank,
    is_annotation,
    is_derived,
    is_fold_change,
    names_samples,
    plain,
)

_ESTIMATED_COUNTS = ("expectedcount", "numreads", "estcounts")  # RSEM, salmon, kallisto
_STRANDS = {"unstranded": "unstranded", "strandedfirst": "forward", "strandedsecond": "reverse"}
_ASSEMBLED = re.compile(r"(M?STRG\.|CUFF\.|XLOC_)[\d.]+")  # StringTie's and Cufflinks' own numbering


@dataclass(frozen=True)
class Columns:
    ids: int
    values: dict[int, str]  # position: sample name
    text: list[int]
    counted: bool  # the column's name says that these are counts


def is_text(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell not in MISSING and cell not in ("-", ".")]
    return sum(map(is_number, filled)) < len(filled) / 2


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether these are the row numbers that R and pandas write."""
    return (
        len(cells) > 1
        and cells[0] in ("0", "1")
        and all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))
    )


def choose_columns(
    names: list[str], heads: Mapping[int, Sequence[str]], name: str, sample: str, signed: bool
) -> Columns:
    """`heads` has the first cells of column 0 and of any that may be text. `signed` admits fold changes."""
    text = [i for i, cells in heads.items() if is_text(cells)]
    ids = id_column(names, heads, name)
    taken = {ids, *text} | ({0} if plain(names[0]) in ("", "x", "unnamed0") else set())
    taken |= {i for i, cells in heads.items() if i < ids and len(cells) >= 10 and counts_rows(cells)}
    values = {i: column for i, column in enumerate(names) if i not in taken and not is_annotation(column)}
    if changes := {i: column for i, column in values.items() if is_fold_change(column)}:
        # limma's and edgeR's statistics have names that samples might have too.
        tests = ("t", "B") if "AveExpr" in names else ("F", "LR") if "logCPM" in names else ()
        statistics = {i for i, column in values.items() if column in tests}
        values = {i: column for i, column in values.items() if i not in changes and i not in statistics}
        if not values and not signed:
            raise TimescoreError(f"{name} holds fold changes, not the expression of samples.")
        values = values or changes
    values = {i: column for i, column in values.items() if not is_derived(column)} or values
    counts = [i for i, column in values.items() if plain(column) in _ESTIMATED_COUNTS]
    if len(counts) == 1:
        return Columns(ids, {counts[0]: sample}, text, counted=True)
    if set(_STRANDS) <= {plain(column) for column in values.values()}:
        values = {i: _STRANDS[plain(column)] for i, column in values.items() if plain(column) in _STRANDS}
    values = _one_measure(values)
    if len(values) == 1 and all(map(MEASURE.fullmatch, values.values())):
        values = dict.fromkeys(values, sample)
    if not values:
        raise TimescoreError(f"{name} has no column of expression values. Its columns are {listing(names)}.")
    again = [i for i in heads if names[i] and names[i] == names[ids]]  # in tables pasted side by side
    return Columns(ids, values, sorted({*text, *again} - {ids}), counted=False)


def id_column(names: list[str], heads: Mapping[int, Sequence[str]], name: str) -> int:
    text = [i for i, cells in heads.items() if is_text(cells)]
    for i in text:
        if sum(bool(re.match(r"ENS[A-Z]*G\d{11}", cell)) for cell in heads[i]) > 0.9 * len(heads[i]):
            return i
    ranks = {i: rank for i, column in enumerate(names) if (rank := id_rank(column)) is not None}
    if usable := {i: rank for i, rank in ranks.items() if _names_most_rows(heads[i])}:
        if 0 in ranks and 0 not in usable:
            return min(usable, key=lambda i: usable[i])
        ranks = usable
    numbered = counts_rows(heads[0]) and ranks.get(0, 2) == 2
    if not names[0] and 0 not in text:  # R's row names, which may be what is left of its row numbers
        ranks |= {i: 3 for i in text if i not in ranks and id_type(heads[i]) == "symbol"}
    if numbered and (len(ranks) > (0 in ranks) or text):
        ranks.pop(0, None)
    elif (
        0 in ranks
        or names_samples(names[0])
        or (0 in text and not is_annotation(names[0]))
        or (not names[0] and not ranks)
    ):
        return 0
    if ranks:
        return min(ranks, key=lambda i: ranks[i])
    if text:
        return next((i for i in text if names_samples(names[i])), text[0])
    if re.search(r"gene|probe|entrez|locus|id$|^(x|v?1|unnamed0)$", plain(names[0])):
        return 0
    raise TimescoreError(
        f"{name} has no column of gene ids. If '{names[0]}' holds them, rename it to gene_id."
    )


def _names_most_rows(cells: Sequence[str]) -> bool:
    return sum(cell in MISSING or bool(_ASSEMBLED.fullmatch(cell)) for cell in cells) <= len(cells) / 3


def _one_measure(values: dict[int, str]) -> dict[int, str]:
    """Where every sample has several measures, as in `A_count` and `A_fpkm`: its counts, else its TPM."""
    measures: dict[str, dict[int, str]] = {}
    for i, column in values.items():
        words = {
            re.sub(r"^(raw|total|gene|reads?|counts?)+$", "counts", plain(word))
            for word in MEASURE.findall(column)
        }
        measures.setdefault(" ".join(sorted(words)), {})[i] = column
    samples = {
        measure: {plain(MEASURE.sub("", column)) for column in columns.values()}
        for measure, columns in measures.items()
    }
    for best in ("counts", "", "tpm", "fpkm", "rpkm", "cpm"):
        ours = samples.get(best, set())
        if sum(some == ours or (len(some) > 1 and some < ours) for some in samples.values()) > 1:
            return measures[best]
    return values
