"""The part that each file of a data set plays."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.readers.limits import require_within

_IGNORED = re.compile(
    r"^(\.|~\$|readme|licen[cs]e|md5|sha\d*sum|filelist\.txt|thumbs\.db|desktop\.ini|dataset\.toml)"
    r"|log\.(\w+\.)?out$|sj\.out\.tab|^(gdc_)?manifest.*\.txt$|^annotations\.txt$|\.parcel$"
    r"|\.(toml|md|json|ya?ml|log|summary|html?|pdf|png|jpe?g|svg|docx?|pptx?|r|rmd|py|ipynb|sh|md5|bak|part"
    r"|lock|bam|bai|sam|cram|fastq|fq|fa|gtf|gff3?|bed|bw|bigwig|bedgraph|wig|cel|chp|idat)(\.gz)?$"
)
_SHEET = re.compile(
    r"^(samples|design|targets)\.|(^|[._ -])"
    r"(sample[_ -]?(sheet|info|table|annotation)s?|meta[_ -]?data|col[_ ]?data|pheno(data)?)[._ -]"
)
_SERIES = re.compile(r"series_matrix|_family\.soft")
_PLATFORM = re.compile(r"^gpl\d+(\.annot|\.soft|_family\.soft|-\d+)?(\.(txt|tsv|csv))?(\.gz)?$")
_TX2GENE = re.compile(r"tx2gene|t2g\.|transcripts?_to_genes?")
# Of the files that one program leaves, the one to read. Best first.
_PREFERRED = (
    *(r"merged\.gene_counts\.tsv", r"_raw_counts_.*_ncbi\.tsv", r"\.genes\.results", r"quant\.sf"),
    *(r"abundance\.tsv", r"readspergene|augmented_star_gene"),
    *(r"^(?!.*(/raw/[^/]*$|raw_\w+_bc_matri)).*\.mtx", r"\.mtx"),  # raw matrices include empty droplets
)


@dataclass(frozen=True)
class Files:
    name: str
    expression: tuple[Path, ...]  # one matrix, or a file a sample
    sheet: Path | None = None
    series: Path | None = None  # GEO's description of the samples
    platform: Path | None = None
    tx2gene: Path | None = None
    within: str | None = None  # picks the expression inside an archive


def is_ignored(name: str) -> bool:
    return bool(_IGNORED.search(name.casefold()))


def files_in(folder: Path) -> list[Path]:
    """Those that could hold data."""
    return sorted(path for path in visible_files(folder) if not is_ignored(path.name))


def visible_files(folder: Path) -> Iterator[Path]:
    """Links are followed, each folder once, since pipelines link their samples' folders."""
    seen: set[str] = set()
    count = 0
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        count += sum(not is_ignored(name) for name in names)
        require_within(folder.name, count, "files")
        yield from (Path(parent, name) for name in sorted(names) if not is_hidden(name))


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def _raise(error: OSError) -> None:
    raise error


def sort_files(
    name: str, paths: Sequence[Path], wanted: str | None = None, named: Iterable[Path | None] = ()
) -> Files:
    """`wanted` picks the expression by name or wildcard; `named` files have a part already."""
    elsewhere = {path.resolve() for path in named if path}
    rest = [path for path in paths if not elsewhere or path.resolve() not in elsewhere]
    chosen = [p for p in rest if wanted and (p.name == wanted or fnmatch(p.as_posix(), f"*/{wanted}"))]
    archives = [path for path in rest if re.search(r"(?i)\.(tar|tar\.gz|tgz|zip)$", path.name)]
    within = wanted if wanted and not chosen and len(archives) == 1 else None
    chosen = archives if within else chosen
    if wanted and not chosen:
        raise TimescoreError(f"{name} has no file '{wanted}'. {suggestion(wanted, (p.name for p in rest))}")

    def take(pattern: re.Pattern[str]) -> list[Path]:
        taken = [path for path in rest if pattern.search(path.name.casefold())]
        rest[:] = [path for path in rest if not pattern.search(path.name.casefold())]
        return taken

    platforms, series, sheets, tx2gene = map(take, (_PLATFORM, _SERIES, _SHEET, _TX2GENE))
    sheets = [path for path in sheets if path not in chosen]
    sheets = [path for path in sheets if path.name.casefold().startswith("samples.")] or sheets
    matrices = [path for path in series if "series_matrix" in path.name.casefold()]
    platforms = platforms or [path for path in series if matrices and path not in matrices and not rest]
    series = [path for path in series if path in chosen] or matrices or series
    preferred = ([p for p in rest if re.search(f"(?i)({form})[^/]*$", p.as_posix())] for form in _PREFERRED)
    expression = chosen or next(filter(None, preferred), rest) or series
    if len(platforms) > 1 and len(series) == 1:
        platforms = [p for p in platforms if f"-{p.name.partition('.')[0]}_" in series[0].name] or platforms
    return Files(
        name,
        tuple(expression),
        _only(sheets, name, "sample sheets", "--samples"),
        _only(series, name, "GEO series files", "--file"),
        _only(platforms, name, "probe tables", "--platform"),
        _only(tx2gene, name, "transcript tables", "--tx2gene"),
        within,
    )


def _only(paths: list[Path], name: str, what: str, flag: str) -> Path | None:
    if len(paths) > 1:
        names = listing(path.name for path in paths)
        raise TimescoreError(f"{name} has several {what}: {names}. Keep one, or name it with {flag}.")
    return paths[0] if paths else None
