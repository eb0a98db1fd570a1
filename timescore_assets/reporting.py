"""The one key of `dataset.toml` that belongs to the platform."""

from dataclasses import dataclass

from timescore_core.options import option


@dataclass(frozen=True)
class ReportOptions:
    report: bool = option(True, "Draw the data set's report. Default: as timescore.toml says, or yes.")
