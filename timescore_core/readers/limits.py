"""The largest input that is accepted."""

from timescore_core.errors import TimescoreError

LIMITS = {
    "bytes": 64 * 2**30,  # of a file, and of what a compressed file or an archive expands to
    "bytes in one line": 32 * 2**20,
    "rows": 5_000_000,
    "columns": 1_000_000,
    "values": 5_000_000_000,
    "files": 200_000,
}


def require_within(name: str, amount: int, what: str) -> None:
    if amount > LIMITS[what]:
        raise TimescoreError(f"{name} is past the limit of {LIMITS[what]:,} {what}. Split it into parts.")


def require_shape(name: str, rows: int, columns: int) -> None:
    require_within(name, rows, "rows")
    require_within(name, columns, "columns")
    require_within(name, rows * columns, "values")
