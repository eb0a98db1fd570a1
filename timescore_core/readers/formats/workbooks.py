"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from pathlib import Path

from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.formats.text import damaged, damaged_if, join_cells, read_content
from timescore_core.readers.limits import require_expansion
from timescore_core.readers.tables.grid import matrix_from_rows
from timescore_core.readers.tables.matrix import Matrix, Reading, choose_table

_ABOUT_SAMPLES = re.compile(r"(?i)sample|meta|design|coldata|pheno")
_ABOUT_FILE = re.compile(r"(?i)read ?me|legend|notes?$|info|summary|description")


def read_workbook(path: Path, reading: Reading) -> Matrix:
    sheets, wanted = _worksheets(path), reading.options.table
    heights = {name: len(rows) for name, rows in sheets.items()}
    tall = {name: height for name, height in heights.items() if height > max(heights.values()) / 20}
    likely = {n: tall[n] for n in tall if not (wanted or _ABOUT_SAMPLES.search(n) or _ABOUT_FILE.search(n))}
    name = choose_table(likely or heights, wanted, path.name, "worksheet")
    notes = [f"Worksheet '{name}' was read, of {listing(sheets)}."] if len(sheets) > 1 else []
    return matrix_from_rows(sheets[name], reading).noting(*notes)


def workbook_rows(path: Path) -> list[str]:
    """A plain table's rows: from the worksheet that is named for samples, else the first."""
    sheets = _worksheets(path)
    names = [name for name in sheets if not _ABOUT_FILE.search(name)] or list(sheets)
    return sheets[next(filter(_ABOUT_SAMPLES.search, sheets), names[0])]


def _worksheets(path: Path) -> dict[str, list[str]]:
    import fastexcel

    content = read_content(path)
    with damaged_if(path, Exception):  # zipfile and fastexcel raise many kinds
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                require_expansion(path, sum(part.file_size for part in archive.infolist()))
                if broken := archive.testzip():
                    raise damaged(path, f"the checksum of {broken} is wrong")
                if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
                    raise TimescoreError(f"{path.name} is a zip file, but no workbook. Call it .zip.")
        elif not re.search(rb"[Bb]\0o\0o\0k\0", content) and not len(content) % 512:
            raise TimescoreError(f"{path.name} has a password, or is an Office file but no workbook.")
        book = fastexcel.read_excel(content)
        tables = {name: book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names}
        cells = {name: map(join_cells, table.to_polars().iter_rows()) for name, table in tables.items()}
    if sheets := {name: rows for name in cells if (rows := list(filter(str.strip, cells[name])))}:
        return sheets
    raise TimescoreError(f"{path.name} is empty.")
