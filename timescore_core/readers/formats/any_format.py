"""One file, in any format, as a matrix. A reader is imported when its format is met, for a quick start."""

from pathlib import Path

from timescore_core.errors import TimescoreError
from timescore_core.readers.formats.detection import file_kind
from timescore_core.readers.formats.text import read_rows
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.samples.names import sample_of_file
from timescore_core.readers.tables.grid import matrix_from_rows
from timescore_core.readers.tables.matrix import Matrix


def read_matrix(path: Path, options: ReadOptions) -> Matrix:
    sample, signed = sample_of_file(path), options.units == "log"
    match file_kind(path):
        case "text":
            return matrix_from_rows(read_rows(path), path.name, sample, signed)
        case "gct":
            from timescore_core.readers.formats.gct import read_gct

            return read_gct(path, signed)
        case "series" | "soft":
            from timescore_core.readers.formats.geo_series import read_series

            return read_series(path).require_matrix()
        case "workbook":
            from timescore_core.readers.formats.workbooks import read_workbook

            return read_workbook(path, options.table, sample, signed)
        case "r":
            from timescore_core.readers.formats.r_objects import read_r_matrix

            return read_r_matrix(path, options.table, signed)
        case "parquet":
            from timescore_core.readers.formats.frames import read_parquet

            return read_parquet(path, sample, signed)
        case "h5ad":
            from timescore_core.readers.formats.single_cells import read_h5ad

            return read_h5ad(path, options)
        case "archive":
            raise TimescoreError(f"{path.name} is an archive among other files. Unpack it first.")
