"""What a user may set when building signatures and mapping onto them."""

from dataclasses import dataclass

from timescore_core.options import ContrastOptions, option


@dataclass(frozen=True)
class SignatureOptions:
    by: str | None = option(None, "Column naming each sample's tissue.", "COL")


@dataclass(frozen=True)
class MapOptions(ContrastOptions):
    permutations: int | None = option(None, "Label permutations.", "N")
