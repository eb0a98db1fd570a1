"""What a user may say about how a data set is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from timescore_core.options import option


@dataclass(frozen=True)
class ReadOptions:
    samples: Path | None = option(None, "Sample sheet. Default: samples.* in the data set's folder.", "FILE")
    units: Literal["counts", "linear", "log"] | None = option(None, "Units. Default: recognised.")
    pattern: str | None = option(None, "Take sample fields from the names, by named groups.", "REGEX")
