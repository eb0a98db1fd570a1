"""Any data set as a study."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.expression import find_files, read_expression, unpacked
from timescore_core.readers.folders import Files
from timescore_core.readers.gene_rows import gene_rows, plan_rows
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.tables.matrix import Matrix
from timescore_core.readers.tables.units import decide_units
from timescore_core.study import Study, Units

_DEFAULTS = ReadOptions()


def read_study(source: Any, options: ReadOptions = _DEFAULTS, *, samples: Any = None) -> Study:
    """Read a file, a folder, a polars or pandas table, or AnnData. `samples` is a sheet or its path."""
    (study,) = _read(source, options, samples, whole=True, keep_probes=False)
    return study


def read_chunks(
    source: Any, options: ReadOptions = _DEFAULTS, *, samples: Any = None, keep_probes: bool = False
) -> Iterator[Study]:
    """The same study in chunks of samples, which share their genes, units and notes."""
    return _read(source, options, samples, whole=False, keep_probes=keep_probes)


def _read(source: Any, options: ReadOptions, sheet: Any, whole: bool, keep_probes: bool) -> Iterator[Study]:
    if isinstance(sheet, str | PathLike):
        options, sheet = replace(options, samples=Path(sheet)), None
    if isinstance(source, str | PathLike):
        source = find_files(Path(source), options)
    if not isinstance(source, Files):
        if hasattr(source, "obs_names"):
            from timescore_core.readers.formats.single_cells import matrix_from_anndata

            matrix = matrix_from_anndata(source, "The AnnData", options)
        else:
            from timescore_core.readers.formats.frames import as_polars, matrix_from_frame

            matrix = matrix_from_frame(as_polars(source), "The table", options.units == "log")
        yield from _studies(_described(matrix, options, sheet, None), options, whole, keep_probes)
        return
    with unpacked(source) as files:
        options = replace(
            options,
            samples=options.samples or files.sheet,
            platform=options.platform or files.platform,
            tx2gene=options.tx2gene or files.tx2gene,
        )
        matrix = read_expression(files, options)
        series = files.series if files.series not in files.expression else None
        yield from _studies(_described(matrix, options, sheet, series), options, whole, keep_probes)


def _described(matrix: Matrix, options: ReadOptions, sheet: Any, series: Path | None) -> Matrix:
    names = matrix.sample_ids
    if not all(names):
        raise TimescoreError(f"In {matrix.name}, sample {names.index('') + 1} has values but no name.")
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise TimescoreError(
            f"In {matrix.name}, these samples occur twice: {listing(repeated)}. Rename them."
        )
    if sheet is None and not (series or options.pattern or options.samples):
        return matrix
    from timescore_core.readers.sample_table import describe_samples

    return describe_samples(matrix, options, sheet, series)


def _studies(matrix: Matrix, options: ReadOptions, whole: bool, keep_probes: bool) -> Iterator[Study]:
    if whole or matrix.samples.height <= matrix.chunk_width:
        loaded = matrix.values
        matrix = replace(matrix, load=lambda which: loaded[:, which])
    ids, notes = gene_rows(matrix)
    names, spread = matrix.spread()
    genes_only = spread[ids.is_not_null().to_numpy()] if ids.null_count() else spread
    _require_valid(genes_only, ids.drop_nulls(), names, matrix.name, "log")
    units, why = decide_units(genes_only, names, matrix.name, options.units or matrix.units)
    del spread, genes_only
    plan = plan_rows(matrix, ids, units, options, keep_probes)
    notes = [why, *matrix.notes, *notes, *plan.notes]

    def study(which: slice) -> Study:
        values, samples = matrix.load(which), matrix.samples[which]
        _require_valid(values, ids, samples["sample_id"].to_list(), matrix.name, units)
        return Study(plan.genes, plan.apply(values), samples, units, tuple(notes))

    if options.sum_by and not matrix.summed:
        yield _summed(map(study, matrix.chunks()), matrix.samples, options.sum_by)
    else:
        yield from map(study, [slice(None)] if whole else matrix.chunks())


def _require_valid(values: Floats, ids: pl.Series, samples: list[str], name: str, units: Units) -> None:
    wrong = np.isinf(values) if units == "log" else np.isinf(values) | (values < 0)
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), values.shape[1])
        raise TimescoreError(
            f"{name} has {values[row, column]:g} in row '{ids[row]}', column '{samples[column]}', "
            f"which {'no expression' if units == 'log' else f'no value in {units} units'} can be. "
            "Correct it, or leave it empty."
        )


def _summed(chunks: Iterator[Study], samples: pl.DataFrame, by: str) -> Study:
    from timescore_core.readers.samples.fields import group_samples

    first = next(chunks)
    if first.units != "counts":
        raise TimescoreError(f"Only counts can be summed, but these values are on a {first.units} scale.")
    members, groups, note = group_samples(samples, first.column(by).name)
    sums = np.zeros((groups.height + 1, len(first.genes)))  # the last row takes the samples of no group
    for member, column in zip(
        members, (c for chunk in chain([first], chunks) for c in chunk.values.T), strict=True
    ):
        sums[member] += column
    return replace(first, values=sums[:-1].T, samples=groups).noting(note)
