"""Excel and OpenDocument workbooks."""

import re
from pathlib import Path

from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.readers.formats.text import damaged, join_cells
from timescore_core.readers.limits import require_expansion
from timescore_core.readers.tables.grid import matrix_from_rows
from timescore_core.readers.tables.matrix import Matrix

_ABOUT_SAMPLES = re.compile(r"(?i)sample|meta|design|coldata|pheno")
_ABOUT_FILE = re.compile(r"(?i)read ?me|legend|notes?$|info|summary|description")


def read_workbook(path: Path, wanted: str | None, sample: str, signed: bool) -> Matrix:
    sheets = _worksheets(path)
    if wanted is not None:
        if wanted not in sheets:
            raise TimescoreError(f"{path.name} has no worksheet '{wanted}'. {suggestion(wanted, sheets)}")
        names = [wanted]
    else:
        tallest = max(map(len, sheets.values()))
        names = [name for name, rows in sheets.items() if len(rows) > tallest / 20]
        names = [n for n in names if not _ABOUT_SAMPLES.search(n) and not _ABOUT_FILE.search(n)] or names
    if len(names) > 1:
        raise TimescoreError(f"{path.name} has several worksheets: {listing(names)}. Name one with --table.")
    matrix = matrix_from_rows(sheets[names[0]], path.name, sample, signed)
    return (
        matrix.noting(f"Worksheet '{names[0]}' was read, of {listing(sheets)}.")
        if len(sheets) > 1
        else matrix
    )


def workbook_rows(path: Path) -> list[str]:
    """A plain table's rows: from the worksheet that is named for samples, else the first."""
    sheets = _worksheets(path)
    names = [name for name in sheets if not _ABOUT_FILE.search(name)] or list(sheets)
    return sheets[next(filter(_ABOUT_SAMPLES.search, sheets), names[0])]


def _worksheets(path: Path) -> dict[str, list[str]]:
    import zipfile
    import zlib

    import fastexcel

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                require_expansion(path, sum(part.file_size for part in archive.infolist()))
                if broken := archive.testzip():
                    raise damaged(path, f"the checksum of {broken} is wrong")
        book = fastexcel.read_excel(path.read_bytes())
        tables = {
            name: book.load_sheet(name, header_row=None, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except TimescoreError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise damaged(path, str(error).partition("\n")[0]) from error
    rows = {
        name: [row for row in map(join_cells, table.iter_rows()) if row.strip()]
        for name, table in tables.items()
    }
    if not any(rows.values()):
        raise TimescoreError(f"{path.name} is empty.")
    return {name: filled for name, filled in rows.items() if filled}
