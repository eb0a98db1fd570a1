"""What a user may set about a reference's report."""

from dataclasses import dataclass
from pathlib import Path

from timescore_core.options import option


@dataclass(frozen=True)
class EnrichmentOptions:
    gene_sets: Path | None = option(None, "A GMT file to test the report's gene clusters against.", "FILE")
