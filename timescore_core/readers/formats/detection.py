"""A file's format, told from its content."""

import re
from pathlib import Path
from typing import Literal, TypeAlias

from timescore_core.readers.formats.text import first_bytes

Kind: TypeAlias = Literal["text", "gct", "series", "soft", "workbook", "r", "parquet", "h5ad", "archive"]

_STARTS: dict[Kind, bytes] = {
    "gct": rb'"?#1\.[23]\s',
    "series": rb'\s*"?!(Series|Sample)_\w+"?\t|!series_matrix_table_begin',
    "soft": rb"\s*\^(DATABASE|SERIES|PLATFORM|SAMPLE|Annotation)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "r": rb"RD[XA][23]\n|X\n\0\0|A\n[23]\n",
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "h5ad": rb"\x89HDF",
    "archive": rb"(?s).{257}ustar[\0 ]",
}


def file_kind(path: Path) -> Kind:
    start, suffix = first_bytes(path), path.suffix.casefold()
    if start.startswith(b"PK\x03\x04"):
        return "archive" if suffix == ".zip" else "workbook"
    if suffix in (".rds", ".rdata", ".rda") and start.startswith((b"BZh", b"\xfd7zXZ")):
        return "r"
    return next((kind for kind, pattern in _STARTS.items() if re.match(pattern, start)), "text")
