"""What a user may say about how a data set is read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from timescore_core.errors import TimescoreError
from timescore_core.options import Options, option


@dataclass(frozen=True)
class ReadOptions(Options):
    samples: Path | None = option(None, "Sample sheet. Default: samples.* in the data set's folder.", "FILE")
    units: Literal["counts", "linear", "log"] | None = option(None, "Units. Default: recognised.")
    pattern: str | None = option(None, "Take sample fields from the names, by named groups.", "REGEX")
    platform: Path | None = option(None, "Table of an array's probes and their genes.", "FILE")
    tx2gene: Path | None = option(None, "Table of transcripts and their genes.", "FILE")
    strand: Literal["unstranded", "forward", "reverse"] | None = option(
        None, "Which of STAR's count columns to take. Default: chosen from their totals."
    )
    sum_by: str | None = option(None, "Sum the cells or runs that share a value in this column.", "COL")
    table: str | None = option(None, "Which worksheet, R object or h5ad layer holds the values.", "NAME")
    signed: bool = option(False, "The values are log changes: a gene's probes or rows are averaged.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.signed:
            object.__setattr__(self, "units", "log")
        if self.pattern is None:
            return
        try:
            groups = re.compile(self.pattern).groupindex
        except re.error as error:
            raise TimescoreError(f"'pattern' is not a regular expression: {error}.") from error
        if not groups or "sample_id" in groups:
            raise TimescoreError(
                r"'pattern' needs named groups other than sample_id, as in (?P<line>.+)_(?P<day>\d+)."
            )
