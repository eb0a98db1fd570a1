"""Sample names as files and programs spell them, matched one to one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from timescore_core.studies.usual_names import MEASURE

_REMEMBERED = 4096  # names: each is tried against every column of a sheet
_ENDINGS = re.compile(
    r"(?i)(?:[._-]?(?:ReadsPerGene|Aligned|sortedByCoord|featureCounts|Solo\.out|(?:matrix)?\.mtx)"
    r"|[._-](?:out|tab|txt|tsv|csv|gz|sf|xlsx|parquet|bam|sam|cram|sorted|sort|markdup|dedup|genes?|isoforms|results"
    r"|quant|abundance|htseq|rsem|salmon|kallisto|star|raw|(?:read)?counts?|fpkm|tpm|accepted_hits|augmented|rna_seq))$"
)
_NO_SAMPLE = re.compile(r"|quant|abundance|outs|count|Gene|filtered|raw|[a-z_]+_bc_matri\w+|GRCh38|hg19|mm10")
_NAMED_BY_FOLDER = ("", "quant", "abundance", "counts", "count", "accepted_hits", "rsem", "htseq")


def sample_of_file(path: Path) -> str:
    """The file's name without what programs append, or else its folder's."""
    names = (_without_endings(name) for name in reversed(path.absolute().parts))
    return next((name for name in names if not _NO_SAMPLE.fullmatch(name)), path.name)


@lru_cache(_REMEMBERED)
def _without_endings(name: str) -> str:
    while (shorter := _ENDINGS.sub("", name)) != name:
        name = shorter
    return name


def match_names(ours: Sequence[str], theirs: Sequence[str | None]) -> dict[int, int]:
    """Positions in `ours` to positions in `theirs`: exact names first, then looser forms where one to one."""
    pairs: dict[int, int] = {}
    ambiguous: set[int] = set()
    for our_form, their_form in _FORMS:
        if len(pairs) == len(ours):
            break
        taken = set(pairs.values())
        left = _by_form((our_form(name), i) for i, name in enumerate(ours) if i not in pairs)
        right = _by_form((their_form(name), i) for i, name in enumerate(theirs) if name and i not in taken)
        for key in left.keys() & right.keys():
            if len(left[key]) > 1 or len(right[key]) > 1:
                ambiguous.update(left[key])
            elif left[key][0] not in ambiguous:
                pairs[left[key][0]] = right[key][0]
    return pairs


def _by_form(forms: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for form, i in forms:
        if form:
            positions[form].append(i)
    return positions


@lru_cache(_REMEMBERED)
def _as_in_r(name: str) -> str:
    """R's `make.names`."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


@lru_cache(_REMEMBERED)
def _loose(name: str) -> str:
    name = re.sub(r"^X?0*(\d+)(\.0+)?$", r"\1", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s._-]", "_", re.sub(r"^X(?=\d)", "", name).casefold())


@lru_cache(_REMEMBERED)
def _of_path(name: str) -> str:
    *folders, file = re.split(r"[/\\]", name)
    file = _without_endings(file)
    return _loose(folders[-1] if folders and file in _NAMED_BY_FOLDER else file)


def _of_dotted_path(name: str) -> str:
    """The last part of a BAM path whose slashes R turned into dots."""
    return _loose(_without_endings(name).rpartition(".")[2]) if name.endswith(".bam") else ""


@lru_cache(_REMEMBERED)
def _without_run(name: str) -> str:
    """Without a measure, as in `FPKM.A`, or the sample and lane numbers that Illumina appends."""
    name = _without_endings(MEASURE.sub("", name).strip(" ._-"))
    return _of_path(re.sub(r"_S\d+(_L00\d)?(_R1)?(_001)?$", "", name))


def _accession(name: str) -> str:
    found = re.match(r"(?i)(GSM|[SED]R[RX])\d+(?![a-z\d])", name)
    return found[0].upper() if found else ""


_FORMS: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
    (str, str),
    (str, _as_in_r),
    (_as_in_r, str),
    (_loose, _loose),
    (_of_path, _of_path),
    (_of_dotted_path, _loose),
    (_accession, _accession),
    (lambda name: _of_path(re.sub(r"^GSM\d+_", "", name)), _loose),
    (_without_run, _loose),
]
