"""A data set's files, wherever they are, read into a study."""

from dataclasses import dataclass

from timescore_core.options import option


@dataclass(frozen=True)
class SourceOptions:
    url: str | None = option(None, "Address of the expression file.", "URL")
    sha256: str | None = option(None, "Checksum of the file at that address.", "HEX")
    geo: str | None = option(None, "GEO series accession.", "GSE")
    file: str | None = option(None, "Which file holds the expression, where there are several.", "NAME")
