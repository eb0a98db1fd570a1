"""What a user may set when fitting, scoring and comparing conditions."""

from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Literal, TypeAlias

from timescore_core.options import ContrastOptions, TimeOptions, option, require_between

Method: TypeAlias = Literal["polyline", "whitened"]
METHODS: tuple[Method, ...] = ("polyline", "whitened")


@dataclass(frozen=True)
class FitOptions(TimeOptions):
    group: str | None = option(None, "Column naming the cell line: held out in turn, and a covariate.", "COL")
    lab: str | None = option(
        None, "Column naming each sample's lab. Several data sets are several labs.", "COL"
    )
    lineage: str | None = option(None, "The cell type that the course makes, for check to choose by.", "TYPE")
    covariate: tuple[str, ...] = option((), "Further column to adjust gene selection for. Repeatable.", "COL")
    only: tuple[str, ...] = option((), "Use only these samples. Repeatable.", "COL=VALUE")
    normalized: Path | None = option(None, "A normalised matrix to use in place of the VST.", "FILE")
    method: Method = option("whitened", "The method that scoring uses. Validation reports both.")
    min_cpm: float = option(10.0, "Keep genes whose highest timepoint mean reaches this TMM CPM.")
    max_padj: float | None = option(
        None,
        "Keep genes whose adjusted p-value for time is below this. "
        "Default: 1e-7, or 0.05 with several labs or no replicates.",
    )
    min_range: float = option(0.6, "Keep genes whose timepoint means span this much, in log2 units.")
    variance: float = option(0.99, "Share of the variance between timepoints that the polyline keeps.")
    validate: bool = option(True, "Measure the error on held-out samples, refitting in each fold.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("min_cpm", self.min_cpm, 0, inf)
        require_between("max_padj", self.max_padj or 0, 0, 1)
        require_between("min_range", self.min_range, 0, inf)
        require_between("variance", self.variance, 0, 1)


@dataclass(frozen=True)
class ScoreOptions(TimeOptions):
    min_correlation: float | None = option(
        None, "Judge the lineage by this correlation alone: a sample that fits less well is off_trajectory."
    )
    by: str | None = option(None, "Column naming each sample's condition.", "COL")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("min_correlation", self.min_correlation or 0, -1, 1)


@dataclass(frozen=True)
class DelayOptions(ScoreOptions, ContrastOptions):
    """A contrast between conditions, and how their samples are scored."""

    shrink: int = option(50, "Also give shrunken fold changes for this many of the genes that differ most.")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("shrink", self.shrink, 0, inf)
