"""What a user may set when building signatures and mapping onto them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from timescore_core.errors import TimescoreError
from timescore_core.options import ContrastOptions, Options, option, require_between

Transform: TypeAlias = Literal["spherical", "standardized", "none", "switched"]
Test: TypeAlias = Literal["wilcoxon", "t"]

MIN_GENES = 200  # that a signature must have, and that data must share with it
MIN_SET = 5  # genes on each side of a test
MAX_PERMUTATIONS = 100_000


@dataclass(frozen=True)
class SignatureOptions(Options):
    by: str | None = option(None, "Column naming each sample's tissue. Default: tissue or cell_type.", "COL")
    baseline: str | None = option(None, "Compare with this tissue, not with the overall mean.", "VALUE")
    only: tuple[str, ...] = option((), "Use only these samples. Repeatable.", "COL=VALUE")
    ready_made: bool = option(False, "The columns are signatures already: take them as they are.")
    lab: str | None = option(None, "Column naming each sample's lab. Default: lab, or each data set.", "COL")
    precursor: tuple[str, ...] = option(
        (), "A cell type and the one that it arises from. Repeatable.", "TYPE=TYPE"
    )


@dataclass(frozen=True)
class MapOptions(ContrastOptions):
    against_others: bool = option(False, "With no baseline, map each sample or group relative to the others.")
    transform: Transform = option("spherical", "How a contrast is transformed. The paper's is standardized.")
    threshold: float = option(1.0, "The transformation cuts singular values down to this.")
    fraction: float = option(0.05, "Share of the genes in the up set, and in the down set.")
    test: Test = option("wilcoxon", "The test that compares a signature between the two sets.")
    permutations: int | None = option(
        None, "Permute labels this often, even in small groups. Default: 1000, from 9 samples a group.", "N"
    )
    seed: int = option(0, "Seed of the permutations.", "N")
    fdr: float = option(0.1, "A score is significant at this false discovery rate.")
    drivers: int = option(10, "Genes to list for each top score.", "N")
    fold_changes: bool = option(False, "The columns are log fold changes already: map each as it is.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.against_others and self.baseline is not None:
            raise TimescoreError("Give either --baseline or --against-others, not both.")
        require_between("threshold", self.threshold, 1e-6, 1e9)
        require_between("fraction", self.fraction, 0.001, 0.5)
        require_between("permutations", self.permutations or 0, 0, MAX_PERMUTATIONS)
        require_between("seed", self.seed, 0, 1e18)
        require_between("fdr", self.fdr, 0, 1)
        require_between("drivers", self.drivers, 0, 1000)
