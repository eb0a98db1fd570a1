"""A file's format, told from its content."""

import re
from pathlib import Path
from typing import Literal

from timescore_core.errors import TimescoreError
from timescore_core.readers.formats.text import EXPORT, first_bytes

Kind = Literal["text", "gct", "series", "soft", "workbook", "r", "parquet", "h5ad", "mtx", "archive"]

_STARTS: dict[Kind, bytes] = {
    "gct": rb'"?#1\.[23]\s',
    "series": rb'\s*"?!(Series|Sample)_\w+"?\t|!series_matrix_table_begin',
    "soft": rb"\s*\^(DATABASE|SERIES|PLATFORM|SAMPLE|Annotation)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "r": rb"RD[XA][23]\n|X\n\0\0|A\n[23]\n",
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "h5ad": rb"\x89HDF",
    "mtx": rb"%%MatrixMarket",
    "archive": rb"(?s).{257}ustar[\0 ]",
}
_NOT_READ = {
    "a GEO DataSet (GDS), for which its series (GSE) can be given": rb"(?s)(\^DATABASE.*\n)?\^DATASET",
    "a Feather or Arrow file": rb"ARROW1|FEA1",
    "compressed by bzip2, xz, zstd, 7-Zip or RAR": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5/\xfd|7z\xbc|Rar!",
    "a Python pickle or NumPy array": rb"\x80[\x02-\x05]|\x93NUMPY",
    "a PDF or JSON file": rb'%PDF-|\s*(\[\s*)?\{\s*"',
    "a file of reads or alignments": rb"BAM\x01|CRAM[\x02\x03]|@HD\tVN:|@.*\n[ACGTN]+\r?\n\+",
}


def file_kind(path: Path) -> Kind:
    start, suffix = first_bytes(path), path.suffix.casefold()
    if start.startswith(b"PK\x03\x04"):
        return "archive" if suffix == ".zip" else "workbook"
    if suffix in (".rds", ".rdata", ".rda") and start.startswith((b"BZh", b"\xfd7zXZ")):
        return "r"
    for name, pattern in _NOT_READ.items():
        if re.match(pattern, start):
            raise TimescoreError(f"{path.name} is {name}. That format is not read. {EXPORT}")
    kind: Kind = next((kind for kind, pattern in _STARTS.items() if re.match(pattern, start)), "text")
    if kind in ("parquet", "h5ad") and suffix == ".gz":
        raise TimescoreError(f"{path.name} is gzipped HDF5 or Parquet, which is not read. Unpack it first.")
    return kind
