"""Rows that stand for one gene, made into one row."""

import numpy as np

from timescore_core.numerics.arrays import Floats, Indices, take_rows
from timescore_core.studies.study import Units


def combining_rule(units: Units) -> str:
    return "the one with the highest mean is kept" if units == "log" else "they are summed"


def combine_rows(values: Floats, rows: Indices, genes: Indices, units: Units) -> Floats:
    """One row a gene, in the order of the genes' numbers, where `values[rows[i]]` belongs to `genes[i]`."""
    if units == "log":
        return take_rows(values, highest_rows(values, rows, genes))
    order = np.argsort(genes, kind="stable")
    rows, first = rows[order], np.diff(genes[order], prepend=-1) != 0
    combined = take_rows(values, rows[first])
    np.add.at(combined, np.cumsum(first)[~first] - 1, values[rows[~first]])
    return combined


def average_rows(values: Floats, rows: Indices, genes: Indices) -> Floats:
    """For changes, where the highest row would be the most raised one and not the best measured."""
    present = combine_rows(np.isfinite(values).astype(np.float64), rows, genes, "counts")
    sums = combine_rows(np.where(np.isfinite(values), values, 0), rows, genes, "counts")
    return np.asarray(sums / np.where(present > 0, present, np.nan))


def highest_rows(values: Floats, rows: Indices, genes: Indices) -> Indices:
    """Each gene's row with the highest mean, in the order of the genes' numbers."""
    rivals = np.bincount(genes)[genes] > 1
    theirs = values[rows[rivals]]
    present = np.isfinite(theirs).sum(axis=1)
    means = np.zeros(len(rows))
    means[rivals] = np.where(present > 0, np.nansum(theirs, axis=1) / np.maximum(present, 1), -np.inf)
    order = np.lexsort((-means, genes))
    highest: Indices = rows[order][np.diff(genes[order], prepend=-1) != 0]
    return highest
