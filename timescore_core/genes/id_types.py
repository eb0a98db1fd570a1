"""What kind of id a list holds, and of which species."""

import re

import numpy as np
import polars as pl

from timescore_core.genes.table import look_up

_PROBE = r"_(?:AT|ST)$|^ILMN_\d+$|^A_\d+_P\d+$|^TC\d+\.HG|^\d{7,8}$"
_TRANSCRIPT = r"^ENS[A-Z]*T\d{11}$|^[NX][MR]_\d+"
_SPECIES = {
    "mouse": r"^ENSMUS[GT]\d",
    "rat": r"^ENSRNO[GT]\d",
    "zebrafish": r"^ENSDAR[GT]\d",
    "yeast": r"^Y[A-P][LR]\d{3}[WC]",
    "worm (C. elegans)": r"^WBGENE\d",
    "fly (Drosophila)": r"^FBGN\d|^CG\d{4,5}$",
    "Arabidopsis": r"^AT[1-5CM]G\d{5}",
    "non-human Ensembl": r"^ENS[A-Z]{3,}[GT]\d{11}",
}
# Before each id, where reads were aligned to two genomes. Seurat turns the underscores into hyphens.
_RODENTS = r"GRCm3[89]|mm(9|10|39)|mouse|rn[67]|Rnor_6\.0|mRatBN7(\.2)?|rat"
RODENT_GENOME = rf"(?i)^({_RODENTS})[_-]+"
GENOME = rf"(?i)^(GRCh3[78]|hg(19|38)|human|{_RODENTS})[_-]+"
_SAMPLED = 2000


def kind_of(keys: pl.Series) -> str:
    """The kind of most of the plain ids."""
    some = _sampled(keys)
    patterns = {"ensembl": r"^ENS[A-Z]*G\d{11}$", "transcript": _TRANSCRIPT, "probe": _PROBE}
    for kind, pattern in patterns.items():
        if _share(some.str.contains(pattern)) > 0.5:
            return kind
    if _share(some.str.contains(r"^\d+$")) > 0.5:
        if _counts_rows(keys):
            return "probe"
        return "entrez" if _share(look_up(some)["kind"] == "entrez") > 0.6 else "other"
    is_symbol = look_up(some)["kind"].is_in(["symbol", "alias"])
    return "symbol" if _share(is_symbol) > 0.2 and not other_species(keys) else "other"


def is_gene_id(text: str) -> bool:
    """Whether one cell is plainly a gene, transcript or probe, which a heading is not."""
    text = re.sub(GENOME, "", text)
    patterns = (r"^ENS[A-Z]*[GT]\d{11}", r"^\d+(\.0)?$", _TRANSCRIPT, _PROBE, *_SPECIES.values())
    return any(re.search(pattern, text.upper()) for pattern in patterns) or (
        bool(re.fullmatch(r"[A-Z][A-Za-z]*\d[\w.-]*|[A-Z]{3,}", text))
        and look_up(pl.Series([text.upper()]))["kind"][0] == "symbol"
    )


def other_species(keys: pl.Series) -> str | None:
    """The species, where the ids show that it is not human."""
    some = _sampled(keys)
    if _share(some.str.starts_with("ENSG0")) > 0.1:
        return None
    return next((name for name, ids in _SPECIES.items() if _share(some.str.contains(ids)) > 0.1), None)


def in_rodent_case(ids: pl.Series) -> bool:
    """Whether symbols are spelled `Myh6`, as in mouse and rat, and not `MYH6`."""
    return _share(_sampled(ids).str.contains(r"^[A-Z][a-z]")) > 0.5


def _counts_rows(keys: pl.Series) -> bool:
    """Feature and row numbers run on without gaps. Many are Entrez ids too, but those have gaps."""
    steps = np.diff(np.sort(keys.cast(pl.Int64, strict=False).drop_nulls().to_numpy()))
    steps = steps[steps > 0]
    return len(steps) >= 5 and bool((steps == 1).mean() > 0.9)


def _sampled(keys: pl.Series) -> pl.Series:
    """An even sample that does not depend on the order of the rows."""
    return keys.sort().gather_every(len(keys) // _SAMPLED + 1)


def _share(mask: pl.Series) -> float:
    return int(mask.sum()) / max(len(mask), 1)
