"""A GEO series' files, found from its accession."""

import os
import re
from contextlib import suppress
from pathlib import Path

from timescore_assets.sources.downloads import Unavailable, fetch, file_name, find_local
from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.features import read_platform
from timescore_core.readers.folders import Files, is_ignored
from timescore_core.readers.formats.geo_series import Series, holds_platform, read_series

FTP = "https://ftp.ncbi.nlm.nih.gov/geo"
WEB = "https://www.ncbi.nlm.nih.gov/geo"

_NCBI_GENOMES = {"9606": "GRCh38.p13", "10090": "GRCm39"}
_TABLE = re.compile(r"(?i)\.(txt|tsv|csv|tab|xlsx?|gct|rds|rdata|rda|h5ad|parquet|tar|zip|counts?)(\.gz)?$")
_NOT_EXPRESSION = re.compile(
    r"(?i)signific|differential|diff[._-]?exp|(?<![a-z])(degs?|de|vs|peaks?|barcodes|features)(?![a-z])"
    r"|meta_?data|annotation|information|sample_?(info|sheet)|readme"
)
_COUNTS = re.compile(r"(?i)count")
_SCALED = re.compile(r"(?i)norm|tpm|[fr]pkm|cpm|vst|log")


def bucket(accession: str) -> str:
    """GSE122380 is kept under GSE122nnn, and GPL96 under GPLnnn."""
    return re.sub(r"\d{1,3}$", "nnn", accession)


def geo_files(accession: str, downloads: Path, wanted: str | None, local: Files) -> Files:
    """The series' annotation, expression and probe table. Files in `local` stand in for their downloads."""
    folder = downloads / accession
    path = local.series or _series_file(accession, folder, wanted)
    series = read_series(path)
    own = tuple(file for file in local.expression if file != local.series)
    wanted = None if wanted and _names_part(wanted, path, series) else wanted
    if own:
        return Files(accession, own, local.sheet, path, local.platform, local.tx2gene, local.within)
    if series.matrix is not None and not wanted:
        platform = local.platform or (path if holds_platform(path) else _platform(series, downloads))
        return Files(accession, (path,), local.sheet, path, platform)
    try:
        expression, within = _expression(accession, series, folder, wanted)
    except TimescoreError as error:
        if not series.notes:
            raise
        raise TimescoreError(" ".join([str(error), *series.notes])) from error
    return Files(accession, (expression,), local.sheet, path, local.platform, local.tx2gene, within)


def _ftp() -> str:
    return os.environ.get("TIMESCORE_GEO_FTP", FTP).rstrip("/")


def _web() -> str:
    return os.environ.get("TIMESCORE_GEO_WEB", WEB).rstrip("/")


def _names_part(wanted: str, path: Path, series: Series) -> bool:
    """Whether it names the series file or its platform, and so no file of expression."""
    platform = wanted.upper()
    return (
        wanted == path.name or f"-{platform}_" in path.name or series.of_samples("platform_id") == [platform]
    )


def _series_file(accession: str, folder: Path, wanted: str | None) -> Path:
    """The series matrix, or the family SOFT file where there is none or several are needed."""
    base = f"{_ftp()}/series/{bucket(accession)}/{accession}"
    pattern = re.compile(rf"{accession}(?:-GPL\d+)?_series_matrix\.txt\.gz")
    single, soft = f"{accession}_series_matrix.txt.gz", f"{accession}_family.soft.gz"
    parts = [wanted, f"{accession}-{wanted.upper()}_series_matrix.txt.gz"] if wanted else []
    parts = [name for name in parts if pattern.fullmatch(name)]

    def listed(index: Path) -> list[str]:
        if names := sorted(set(pattern.findall(index.read_text("utf-8", "replace")))):
            return names
        raise TimescoreError(f"GEO sent a web page, such as a browser challenge, in place of {accession}.")

    for name in parts or (single, soft):
        if found := find_local(folder / name):
            return found
    advice = f"Download {base}/matrix/{single} by hand, and put it in the data set's folder."
    try:
        names = listed(fetch(f"{base}/matrix/", folder, name="index.html", check=listed, advice=advice))
    except Unavailable:
        advice = f"GEO has no series {accession}: it may be mistyped, or still private."
        return fetch(f"{base}/soft/{soft}", folder, check=read_series, advice=advice)
    chosen = [name for name in names if name in parts] or names
    if len(chosen) == 1:
        return fetch(f"{base}/matrix/{chosen[0]}", folder, check=read_series)
    if wanted and not parts:
        return fetch(f"{base}/soft/{soft}", folder, check=read_series)
    advice = f"{accession} has several platforms. Name one with --file: {listing(names, 20)}."
    with suppress(TimescoreError):  # any one part says whether this is a SuperSeries
        part = read_series(fetch(f"{base}/matrix/{names[0]}", folder, check=read_series))
        advice = " ".join([advice, *part.notes])
    raise TimescoreError(advice)


def _platform(series: Series, downloads: Path) -> Path | None:
    if not re.fullmatch(r"GPL\d+", gpl := " ".join(series.of_samples("platform_id"))):
        return None
    if series.of_samples("type") == ["SRA"]:
        return None
    folder = downloads / gpl
    if found := find_local(folder / f"{gpl}.annot.gz") or find_local(folder / f"{gpl}.soft"):
        return found
    with suppress(Unavailable):
        url = f"{_ftp()}/platforms/{bucket(gpl)}/{gpl}/annot/{gpl}.annot.gz"
        return fetch(url, folder, check=read_platform)
    url = f"{_web()}/query/acc.cgi?targ=self&acc={gpl}&form=text&view=full"
    return fetch(url, folder, name=f"{gpl}.soft", check=read_platform)


def _expression(accession: str, series: Series, folder: Path, wanted: str | None) -> tuple[Path, str | None]:
    """The file, and what to pick inside it. NCBI's counts come first, then the one likely supplement."""
    urls = {
        file_name(url): re.sub(r"^(ftp|https?)://ftp\.ncbi\.nlm\.nih\.gov/geo", lambda _: _ftp(), url)
        for url in series.values_of("supplementary_file")
        if re.match(r"(ftp|https?)://ftp\.ncbi\.nlm\.nih\.gov/geo/", url)
    }
    # The series' own line lists the species of all its platforms.
    taxa = series.of_samples("taxid_ch1") or series.values_of("sample_taxid")
    counts = {
        name: f"{_web()}/download/?type=rnaseq_counts&acc={accession}&format=file&file={name}"
        for taxon, genome in _NCBI_GENOMES.items()
        if taxon in taxa and (name := f"{accession}_raw_counts_{genome}_NCBI.tsv.gz")
    }
    ncbi = next(iter(counts)) if len(counts) == 1 else None
    if wanted:
        if url := (counts | urls).get(wanted):
            return fetch(url, folder, name=wanted), None
        if "*" in wanted and (archive := urls.get(f"{accession}_RAW.tar")):
            return fetch(archive, folder), wanted
        raise TimescoreError(
            f"{accession} has no file '{wanted}'. Choose from: {listing(counts | urls, 20)}."
        )

    tables = [name for name in urls if _TABLE.search(name) and not is_ignored(name)]
    likely = [name for name in tables if not _NOT_EXPRESSION.search(name)]
    likely = [name for name in likely if _COUNTS.search(name) and not _SCALED.search(name)] or likely
    # What was fetched before stays the choice, so that a cohort does not change when NCBI adds its counts.
    for name in (*([ncbi] if ncbi else []), *(likely if len(likely) == 1 else [])):
        if found := find_local(folder / name):
            return found, None
    if ncbi:
        advice = f"Download {counts[ncbi]} by hand, and put it in the data set's folder as {ncbi}"
        advice += f"; or name a supplement with --file: {listing(tables, 20)}." if tables else "."
        with suppress(Unavailable):
            return fetch(counts[ncbi], folder, name=ncbi, advice=advice), None
    if len(likely) == 1:
        return fetch(urls[likely[0]], folder), None
    if len(counts) > 1:
        raise TimescoreError(
            f"{accession} has human and mouse samples, which NCBI counts apart. "
            f"Name a file with --file: {listing([*counts, *tables], 20)}."
        )
    if not tables:
        raise TimescoreError(
            f"{accession} has no table of expression. Its files: {listing(urls, 20) or 'none'}."
        )
    raise TimescoreError(
        f"It is not clear which file of {accession} holds the expression. Name one with --file: "
        f"{listing(tables, 20)}."
    )
