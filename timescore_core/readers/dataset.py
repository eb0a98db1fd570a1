"""Any data set as a study."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.numerics.arrays import Floats
from timescore_core.readers.expression import find_files, read_expression, unpacked
from timescore_core.readers.folders import Files
from timescore_core.readers.gene_rows import gene_rows, plan_rows
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.species import human_rows
from timescore_core.readers.tables.matrix import Matrix, Reading
from timescore_core.readers.tables.units import decide_units, require_levels
from timescore_core.results import Routine
from timescore_core.studies.study import Study, Units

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
    with unpacked(source) if isinstance(source, Files) else nullcontext(Files("The table", ())) as files:
        options = replace(
            options,
            samples=(options.samples or files.sheet) if sheet is None else None,
            platform=options.platform or files.platform,
            tx2gene=options.tx2gene or files.tx2gene,
        )
        reading = Reading(files.name, options=options)
        if sheet is not None or options.samples:
            from timescore_core.readers.sample_table import read_sheet
            from timescore_core.readers.samples.sheets import listed_in

            sheet = read_sheet(options.samples or sheet)
            reading = replace(reading, listed=partial(listed_in, sheet))
        matrix = read_expression(files, reading) if isinstance(source, Files) else _in_memory(source, reading)
        _require_names(matrix.sample_ids, matrix.name)
        series = files.series if files.series not in files.expression else None
        if sheet is not None or series or options.pattern or options.sum_by:
            from timescore_core.readers.sample_table import describe_samples

            matrix = describe_samples(matrix, options, sheet, series)
        yield from _studies(matrix, options, whole, keep_probes)


def _in_memory(source: Any, reading: Reading) -> Matrix:
    from timescore_core.readers.formats.frames import as_polars, matrix_from_frame
    from timescore_core.readers.formats.single_cells import matrix_from_anndata

    if hasattr(source, "obs_names"):
        return matrix_from_anndata(source, replace(reading, name="The AnnData"))
    return matrix_from_frame(as_polars(source), reading)


def _require_names(names: list[str], name: str) -> None:
    if not all(names):
        raise TimescoreError(f"In {name}, sample {names.index('') + 1} has values but no name.")
    if repeated := [sample for sample, times in Counter(names).items() if times > 1]:
        raise TimescoreError(f"In {name}, these samples occur twice: {listing(repeated)}. Rename them.")


def _studies(matrix: Matrix, options: ReadOptions, whole: bool, keep_probes: bool) -> Iterator[Study]:
    if whole or options.signed or matrix.samples.height <= matrix.chunk_width:
        loaded = matrix.values
        if options.signed and (infinite := np.abs(loaded) > 1e300).any():  # Cuffdiff also writes 1.8e308
            loaded = np.where(infinite, np.nan, loaded)
            matrix = matrix.noting(f"{infinite.sum():,} values are infinite, and are left out.")
        matrix = replace(matrix, load=lambda which: loaded[:, which])
    ids, notes = gene_rows(matrix)
    names, spread = matrix.spread()
    genes_only = spread[ids.is_not_null().to_numpy()] if ids.null_count() else spread
    _require_valid(genes_only, ids.drop_nulls(), names, matrix.name, "log")
    if not options.signed:
        require_levels(genes_only, ids.drop_nulls(), names, matrix.name)
    units, why = decide_units(genes_only, names, matrix.name, options.units or matrix.units)
    ids, species = human_rows(ids, spread, names, units)
    del spread, genes_only
    plan = plan_rows(matrix, ids, units, options, keep_probes)
    notes = [Routine(why), *matrix.notes, *notes, *species, *plan.notes]

    for which in [slice(None)] if whole else matrix.chunks():
        values, samples = matrix.load(which), matrix.samples[which]
        _require_valid(values, ids, samples["sample_id"].to_list(), matrix.name, units)
        cohort = matrix.samples if samples.height < matrix.samples.height else None
        yield Study(plan.genes, plan.apply(values), samples, units, tuple(notes), matrix.left_out, cohort)


def _require_valid(values: Floats, ids: pl.Series, samples: list[str], name: str, units: Units) -> None:
    wrong = np.isinf(values) if units == "log" else np.isinf(values) | (values < 0)
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), values.shape[1])
        raise TimescoreError(
            f"{name} has {values[row, column]:g} in row '{ids[row]}', column '{samples[column]}', "
            f"which {'no expression' if units == 'log' else f'no value in {units} units'} can be. "
            "Correct it, or leave it empty."
        )
