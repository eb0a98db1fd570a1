"""The largest input that is accepted."""

from pathlib import Path

from timescore_core.errors import TimescoreError

LIMITS = {
    "bytes": 64 * 2**30,  # of a file, and of what a compressed file or an archive expands to
    "bytes of R objects": 16 * 2**30,  # which are parsed in memory
    "times its compressed size": 500,  # counts shrink about 3 times, and single cells' 100
    "bytes in one line": 32 * 2**20,
    "rows": 5_000_000,
    "columns": 1_000_000,
    "values": 5_000_000_000,
    "files": 200_000,
}
_HARMLESS = 2**28  # bytes


def require_within(name: str, amount: int, what: str) -> None:
    if amount > LIMITS[what]:
        raise TimescoreError(f"{name} is past the limit of {LIMITS[what]:,} {what}. Split it into parts.")


def require_expansion(path: Path, expanded: int) -> None:
    """Judged as the file is read, so that a small one which expands without end is refused at once."""
    require_within(path.name, expanded, "bytes")
    if expanded > _HARMLESS:
        require_within(path.name, expanded // max(path.stat().st_size, 1), "times its compressed size")


def require_shape(name: str, rows: int, columns: int) -> None:
    require_within(name, rows, "rows")
    require_within(name, columns, "columns")
    require_within(name, rows * columns, "values")
