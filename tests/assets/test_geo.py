"""Downloads and GEO accessions, against a mock that serves real files and GEO's failures."""

import gzip
import hashlib
import shutil

import numpy as np
import pytest

from tests import real
from tests.assets.geo_mock import Reply, serving
from tests.assets.projects import command
from tests.manual import blocks
from timescore_assets.project.layout import Project
from timescore_assets.sources import downloads
from timescore_assets.sources.geo import bucket
from timescore_assets.sources.loading import geo_tables, load_study
from timescore_core.errors import TimescoreError

COUNTS = "GSE201926_raw_counts_GRCh38.p13_NCBI.tsv.gz"
COUNTS_PATH = f"/web/download/?type=rnaseq_counts&acc=GSE201926&format=file&file={COUNTS}"
ARRAY = "GSE19161_series_matrix.txt.gz"
ARRAY_PATH = f"/ftp/series/GSE19nnn/GSE19161/matrix/{ARRAY}"
PLATFORM_PATH = "/web/query/acc.cgi?targ=self&acc=GPL9717&form=text&view=full"
SUPPLEMENTS = "/ftp/series/GSE99nnn/GSE99709/suppl/"
CHALLENGE = Reply(b"<!doctype html><title>Checking your browser</title>")
MATRIX = b"gene,EV2_6,EC2_6\nStat3,100,2\nMbp,3,4\n"


def content(name):
    return real.shared("formats", name).read_bytes()


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(downloads, "sleep", seconds.append)
    return seconds


@pytest.fixture
def server(monkeypatch, waits):
    with serving() as mock:
        monkeypatch.setenv("TIMESCORE_GEO_FTP", f"{mock.address}/ftp")
        monkeypatch.setenv("TIMESCORE_GEO_WEB", f"{mock.address}/web")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TIMESCORE_MIRROR", raising=False)
        yield mock


@pytest.fixture
def geo(server):
    for accession in ("GSE201926", "GSE19161", "GSE99709"):
        name = f"{accession}_series_matrix.txt.gz"
        server.add_series(accession, {name: content(name)})
    family = gzip.decompress(content("GSE19161_family.soft.gz"))
    server.files[PLATFORM_PATH] = family[family.index(b"^PLATFORM") : family.index(b"^SAMPLE")]
    server.files[COUNTS_PATH] = content(COUNTS)
    return server


@pytest.fixture
def load(tmp_path):
    (tmp_path / "cohort").mkdir()
    return lambda **settings: load_study(tmp_path / "cohort", settings, tmp_path / "cache")


def cached(tmp_path):
    return [path.name for path in (tmp_path / "cache").rglob("*.gz")]


def test_buckets():
    assert [bucket(name) for name in ("GSE122380", "GSE1000", "GPL96")] == ["GSE122nnn", "GSE1nnn", "GPLnnn"]


def test_a_sequencing_series_takes_ncbis_counts_once(geo, load):
    study = load(geo="GSE201926")
    assert (study.values.shape, study.values.sum(), study.column("age")[0]) == ((39376, 12), 157951485, "26")
    geo.requests.clear()
    assert load(geo="gse201926").samples.equals(study.samples)
    assert geo.requests == []


def test_the_manuals_commands_run(geo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(Project.create(tmp_path / "lab").root)
    inspected, _ = (command(*line.split()[1:]) for line in blocks("geo.md", "sh").splitlines())
    assert "39,376" in inspected.stdout
    assert "GSE201926" in next(tmp_path.glob("lab/data/cohorts/*/dataset.toml")).read_text()


def test_samples_that_ncbi_lacks_are_listed(geo, load):
    geo.files[COUNTS_PATH] = gzip.compress(b"GeneID\tGSM6081174\n7157\t1866\n")
    study = load(geo="GSE201926")
    assert study.column("title").to_list() == ["RNA_seq_PIS_2"]
    assert "11 rows of GSE201926_series_matrix.txt.gz match no sample" in " ".join(study.notes)


def test_files_dropped_in_by_hand_give_the_same_cohort(geo, load, tmp_path):
    fetched = load(geo="GSE201926")
    for name in (COUNTS, "GSE201926_series_matrix.txt.gz"):
        shutil.copy(real.shared("formats", name), tmp_path / "cohort")
    shutil.rmtree(tmp_path / "cache")
    geo.requests.clear()
    for study in (load(), load(geo="GSE201926")):
        assert (study.genes, study.notes) == (fetched.genes, fetched.notes)
        assert study.samples.equals(fetched.samples)
        assert np.array_equal(study.values, fetched.values)
    assert geo.requests == []


def test_an_array_series_is_collapsed_by_its_platform(geo, load, tmp_path):
    study = load(geo="GSE19161")
    assert study.values[study.genes.index("ADARB1"), 1] == 5.13538599
    family = load_study(real.shared("formats", "GSE19161_family.soft.gz"), {})
    assert sorted(family.genes) == sorted(study.genes)
    tables = geo_tables(tmp_path / "cohort", {"geo": "GSE19161"}, tmp_path / "cache")
    assert (tables["geo_samples"].height, tables["geo_platform"].height) == (61, 658)
    assert ("geo_accession", "GSE19161") in tables["geo_series"].rows()


def test_a_series_with_no_matrix_is_read_from_its_family_file(server, load):
    name = "GSE19161_family.soft.gz"
    server.files[f"/ftp/series/GSE19nnn/GSE19161/soft/{name}"] = content(name)
    assert "ADARB1" in load(geo="GSE19161").genes


def test_one_of_two_platforms_must_be_named(server, load):
    name = "GSE14520-GPL571_series_matrix.txt.gz"
    server.add_series("GSE14520", {name: content(name), name.replace("571", "3921"): b""})
    table = b"^Annotation\n!platform_table_begin\nID\tGene symbol\n201139_s_at\tSSB\n!platform_table_end\n"
    server.files["/ftp/platforms/GPLnnn/GPL571/annot/GPL571.annot.gz"] = gzip.compress(table)
    with pytest.raises(TimescoreError, match=r"several platforms.*GPL3921.*GPL571"):
        load(geo="GSE14520")
    study = load(geo="GSE14520", file="GPL571")
    assert (study.genes, study.values[0, 1]) == (("SSB",), 7.068)


def series_matrix(samples, *lines, taxon="9606", table=""):
    def row(key, cells):
        return "\t".join([f"!Sample_{key}", *(f'"{cell}"' for cell in cells)])

    same = {"platform_id": "GPL1", "taxid_ch1": taxon, "data_processing": "RMA\r", "description": "a\r\nb"}
    text = [
        *lines,
        '!Series_sample_taxid\t"9606"',
        '!Series_sample_taxid\t"10090"',
        row("geo_accession", samples),
    ]
    text += [row(key, [cell] * len(samples)) for key, cell in same.items()]
    text += [
        "!series_matrix_table_begin",
        "\t".join(["ID_REF", *samples]),
        f"{table}!series_matrix_table_end",
    ]
    return gzip.compress("\n".join(text).encode())


def add_counts(server, genome, text):
    name = f"GSE1000_raw_counts_{genome}_NCBI.tsv.gz"
    path = f"/web/download/?type=rnaseq_counts&acc=GSE1000&format=file&file={name}"
    server.files[path] = gzip.compress(text)
    return name


def test_line_breaks_in_cells_and_probes_in_another_case_do_no_harm(server, load):
    array = series_matrix(["GSM1", "GSM2"], table="AFFX_1_AT\t2.5\t3.5\n")
    server.add_series("GSE1000", {"GSE1000_series_matrix.txt.gz": array})
    table = b"^Annotation\n!platform_table_begin\nID\tGene symbol\nAffx_1_at\tSSB\n!platform_table_end\n"
    server.files["/ftp/platforms/GPLnnn/GPL1/annot/GPL1.annot.gz"] = gzip.compress(table)
    study = load(geo="GSE1000")
    assert (study.genes, study.values.tolist()) == (("SSB",), [[2.5, 3.5]])
    assert study.column("description").to_list() == ["a b", "a b"]
    assert load(geo="GSE1000", file="GPL1").values.tolist() == [[2.5, 3.5]]


def test_a_platform_narrows_ncbis_counts_and_says_whose_they_are(server, load):
    parts = [series_matrix(["GSM1"]), series_matrix(["GSM2"]), series_matrix(["GSM3"], taxon="10090")]
    server.add_series("GSE1000", {f"GSE1000-GPL{i}_series_matrix.txt.gz": p for i, p in enumerate(parts, 1)})
    add_counts(server, "GRCh38.p13", b"GeneID\tGSM1\tGSM2\n7157\t100\t200\n")
    add_counts(server, "GRCm39", b"GeneID\tGSM3\n22059\t300\n")
    for number in (1, 2, 3):
        study = load(geo="GSE1000", file=f"GPL{number}")
        assert (study.sample_ids, study.values.tolist()) == ([f"GSM{number}"], [[100 * number]])


def test_the_counts_of_a_human_and_mouse_series_are_offered_by_name(server, load):
    both = gzip.decompress(series_matrix(["GSM1", "GSM2"])).replace(b'"9606"\t"9606"', b'"9606"\t"10090"')
    server.add_series("GSE1000", {"GSE1000_series_matrix.txt.gz": gzip.compress(both)})
    name = add_counts(server, "GRCm39", b"GeneID\tGSM2\n22059\t300\n")
    with pytest.raises(TimescoreError, match=f"human and mouse.*GRCh38.*{name}"):
        load(geo="GSE1000")
    assert load(geo="GSE1000", file=name).sample_ids == ["GSM2"]


@pytest.mark.parametrize("parts", [[""], ["-GPL1", "-GPL2"]])
def test_a_superseries_lists_its_subseries(server, load, parts):
    series = series_matrix(["GSM1"], *(f'!Series_relation\t"SuperSeries of: GSE{n}"' for n in (998, 999)))
    server.add_series("GSE1000", {f"GSE1000{part}_series_matrix.txt.gz": series for part in parts})
    with pytest.raises(TimescoreError, match="SubSeries are GSE998, GSE999"):
        load(geo="GSE1000")
    add_counts(server, "GRCh38.p13", b"GeneID\tGSM1\n7157\t100\n")
    assert "GSE998, GSE999" in " ".join(load(geo="GSE1000", file=parts[0][1:] or None).notes)


def test_the_one_likely_supplement_is_taken_and_matched_by_title(geo, load):
    geo.files[f"{SUPPLEMENTS}GSE99709_Stat3RNA-Seq-counts.csv.gz"] = gzip.compress(MATRIX)
    assert load(geo="GSE99709").column("geo_accession").to_list() == ["GSM2650749", "GSM2650752"]


def test_rival_supplements_are_listed_and_one_can_be_named(geo, load):
    name, rival = "GSE99709_series_matrix.txt.gz", "GSE99709_Stat3RNA-Seq-counts2.csv"
    series = gzip.decompress(content(name)).replace(b"significant-genes.xlsx", b"counts2.csv")
    geo.add_series("GSE99709", {name: gzip.compress(series)})
    geo.files[SUPPLEMENTS + rival] = MATRIX
    with pytest.raises(TimescoreError, match=rf"--file: .*counts\.csv\.gz, {rival}"):
        load(geo="GSE99709")
    assert load(geo="GSE99709", file=rival).values.sum() == 109


def test_a_raw_archive_is_matched_by_accession(geo, load, tmp_path):
    (tmp_path / "raw").mkdir()
    for gsm, count in (("GSM6081173", 100), ("GSM6081174", 200)):
        (tmp_path / "raw" / f"{gsm}_x.txt").write_text(f"TP53\t{count}\nTTR\t1\n")
    shutil.make_archive(tmp_path / "raw", "tar", tmp_path / "raw")
    geo.files["/ftp/series/GSE201nnn/GSE201926/suppl/GSE201926_RAW.tar"] = (tmp_path / "raw.tar").read_bytes()
    del geo.files[COUNTS_PATH]
    study = load(geo="GSE201926")
    assert (study.values[0].tolist(), study.column("age").to_list()) == ([100, 200], ["26", "30"])


@pytest.mark.parametrize("path", [ARRAY_PATH, ARRAY_PATH.removesuffix(ARRAY)])
def test_a_browser_challenge_is_named_and_neither_cached_nor_retried(geo, load, path):
    geo.faults[path] = [CHALLENGE]
    with pytest.raises(TimescoreError, match=f"browser challenge.*{ARRAY} by hand"):
        load(geo="GSE19161")
    assert geo.requests.count(path) == 1
    assert load(geo="GSE19161").samples.height == 61


@pytest.mark.parametrize("fault", ["connection", "gzip trailer", "end marker"])
def test_a_truncated_download_is_never_cached(geo, load, tmp_path, fault):
    whole = content(ARRAY)
    reply = {
        "connection": Reply(whole[:9000], headers={"Content-Length": len(whole)}),
        "gzip trailer": Reply(whole[:-4]),
        "end marker": Reply(gzip.compress(gzip.decompress(whole).replace(b"!series_matrix_table_end", b""))),
    }[fault]
    geo.faults[ARRAY_PATH] = [reply] * 9
    with pytest.raises(TimescoreError, match="truncated"):
        load(geo="GSE19161")
    assert cached(tmp_path) == []
    assert geo.requests.count(ARRAY_PATH) == (1 if fault == "end marker" else 4)


def test_passing_failures_are_retried_after_the_wait_that_is_asked(geo, load, waits):
    geo.faults[COUNTS_PATH] = [
        Reply(status=403),
        Reply(status=429, headers={"Retry-After": 7}),
        Reply(status=404),
    ]
    assert load(geo="GSE201926").values.sum() == 157951485
    assert waits == [1, 7, 4]


def test_retries_are_bounded(geo, load, waits):
    geo.faults[ARRAY_PATH] = [Reply(status=403)] * 4 + [Reply(status=429, headers={"Retry-After": 3600})]
    for cause in ("403 Forbidden", "wait of 3600 seconds"):
        with pytest.raises(TimescoreError, match=cause):
            load(geo="GSE19161")
    assert (geo.requests.count(ARRAY_PATH), waits) == (5, [1, 2, 4])


def test_an_unknown_accession_is_named(server, load):
    with pytest.raises(TimescoreError, match="no series GSE1234"):
        load(geo="GSE1234")


def test_a_url_is_checked_and_takes_the_folders_sheet(server, load, tmp_path):
    server.files["/x.csv"] = MATRIX
    (tmp_path / "cohort" / "samples.tsv").write_text("sample\tday\nEC2_6\t3\nEV2_6\t1\n")
    with pytest.raises(TimescoreError, match="checksum"):
        load(url=f"{server.address}/x.csv", sha256="0" * 64)
    study = load(url=f"{server.address}/x.csv", sha256=hashlib.sha256(MATRIX).hexdigest())
    assert study.column("day").to_list() == ["1", "3"]


@pytest.mark.parametrize(("mirrored", "requests"), [(MATRIX, []), (b"stale", ["/x.csv"])])
def test_the_mirror_serves_a_file_of_the_same_name_and_checksum(
    server, load, tmp_path, monkeypatch, mirrored, requests
):
    server.files["/x.csv"] = MATRIX
    (tmp_path / "x.csv").write_bytes(mirrored)
    monkeypatch.setenv("TIMESCORE_MIRROR", str(tmp_path))
    assert load(url=f"{server.address}/x.csv", sha256=hashlib.sha256(MATRIX).hexdigest()).values.sum() == 109
    assert server.requests == requests
