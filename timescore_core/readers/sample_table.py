"""All that is known of the samples, from GEO, their names and a sheet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from timescore_core.readers.formats.frames import as_polars
from timescore_core.readers.formats.geo_series import read_series
from timescore_core.readers.formats.plain_tables import read_table, text_table
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.samples.fields import fields_from_names
from timescore_core.readers.samples.sheets import join_series, join_sheet
from timescore_core.readers.tables.matrix import Matrix


def describe_samples(matrix: Matrix, options: ReadOptions, sheet: Any, series: Path | None) -> Matrix:
    """A sheet's column replaces the pattern's of the same name, which replaces GEO's."""
    samples, notes = matrix.samples, list[str]()
    if series:
        samples, said = join_series(samples, read_series(series).samples, series.name)
        notes += said
    if options.pattern:
        samples, said = fields_from_names(samples, options.pattern)
        notes += said
    if sheet is not None:
        samples, said = join_sheet(samples, text_table(as_polars(sheet)), "the sample table")
        notes += said
    elif options.samples:
        samples, said = join_sheet(samples, read_table(options.samples), options.samples.name)
        notes += said
    return replace(matrix, samples=samples).noting(*notes)
