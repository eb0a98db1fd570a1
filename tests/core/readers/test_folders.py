"""Folders and archives of files, and files that hold several tables."""

import bz2
import gzip
import io
import lzma
import tarfile

import numpy as np
import polars as pl
import pytest

from tests.r import run_r
from timescore_core.errors import TimescoreError
from timescore_core.readers import limits
from timescore_core.readers.dataset import read_study
from timescore_core.readers.expression import find_files
from timescore_core.readers.options import ReadOptions

MATRIX = "gene,A,B\nTP53,100,2\nTTR,3,4\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder


def star(forward, reverse):
    return f"N_unmapped\t9\t9\t9\nN_noFeature\t5\t90000\t7\nTP53\t{forward + reverse}\t{forward}\t{reverse}\n"


def archive(path, files):
    with tarfile.open(path, "w") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize(
    ("first", "second", "column", "values"),
    [
        ((100, 5000), (90, 4000), "reverse", [5000, 4000]),
        ((5000, 100), (3, 4), "forward", [5000, 3]),
        ((2500, 2600), (2000, 2000), "unstranded", [5100, 4000]),
        ((5000, 100), (90, 4000), "unstranded", [5100, 4090]),
    ],
)
def test_one_star_column_serves_the_whole_cohort(tmp_path, first, second, column, values):
    files = {"a/ReadsPerGene.out.tab": star(*first), "b/ReadsPerGene.out.tab": star(*second)}
    study = read_study(write(tmp_path, files | {"a/Log.final.out": "x", "a/SJ.out.tab": "x"}))
    assert (study.sample_ids, study.values.tolist()) == (["a", "b"], [values])
    assert f"STAR's {column} column" in " ".join(study.notes)


def test_kallisto_is_summed_by_a_table_with_no_header_or_versions(tmp_path):
    rows = "".join(f"ENST0000000000{i}.2|x|\t9\t8\t{i}.5\t1\n" for i in (1, 2, 3))
    files = {
        "s1/abundance.tsv": "target_id\tlength\teff_length\test_counts\ttpm\n" + rows,
        "t2g.txt": "ENST00000000001\tENSG00000141510\tTP53\nENST00000000002\tENSG00000141510\tTP53\n",
    }
    study = read_study(write(tmp_path, files))
    assert (study.genes, study.sample_ids, study.units) == (("ENSG00000141510",), ["s1"], "counts")
    assert study.values.tolist() == [[4]]
    assert "1 that t2g.txt does not list" in " ".join(study.notes)


def test_files_are_joined_by_gene_and_an_absent_gene_is_missing(tmp_path):
    study = read_study(write(tmp_path, {"a.txt": "TP53\t1\nTTR\t2\nMYH6\t3\n", "b.txt": "TTR\t5\nTP53\t4\n"}))
    np.testing.assert_array_equal(study.values, [[1, 4], [2, 5], [3, np.nan]])


@pytest.mark.parametrize(
    "odd",
    [
        "Name\tTPM\tNumReads\nTP53\t9\t1500\nTTR\t9\t2",
        "Name\tTPM\tNumReads\nTTR\t9\t2\nTP53\t9\t1500\n",
        "Name\tNumReads\tTPM\nTP53\t1500\t9\nTTR\t2\t9\n",
        "Name\tTPM\tNumReads\r\nTP53\t9\t1500,0\r\nTTR\t9\t2\r\n",
        "# run 2\nName,TPM,NumReads\nTP53,9,1500\nTTR,9,2",
    ],
)
def test_a_file_that_is_laid_out_unlike_the_first_is_read_for_itself(tmp_path, odd):
    usual = "Name\tTPM\tNumReads\nTP53\t9\t{}\nTTR\t9\t3\n".format
    study = read_study(write(tmp_path, {"a.sf": usual(100), "b.sf": odd, "c.sf": usual(300)}))
    assert study.values.tolist() == [[100, 1500, 300], [3, 2, 3]]


def test_a_sheet_leaves_out_the_files_that_it_does_not_list(tmp_path):
    files = {f"{name}.txt": f"TP53\t{count}\n" for name, count in zip("abc", (100, 200, 300), strict=True)}
    study = read_study(write(tmp_path, files | {"samples.csv": "sample,day\nc,2\na,1\n"}))
    assert (study.samples.rows(), study.values.tolist()) == ([("a", "1"), ("c", "2")], [[100, 300]])
    assert "were left out: b." in " ".join(study.notes)


def test_linked_folders_are_read_once(tmp_path):
    write(tmp_path, {"run/a.txt": "TP53\t1\n", "elsewhere/b.txt": "TP53\t2\n"})
    (tmp_path / "run" / "b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "run" / "loop").symlink_to(tmp_path / "run")
    assert read_study(tmp_path / "run").values.tolist() == [[1, 2]]


def test_several_matrices_are_listed_and_one_can_be_named(tmp_path):
    write(tmp_path, {"one.csv": MATRIX, "two.csv": MATRIX.replace("100", "900"), "README.txt": "x"})
    with pytest.raises(TimescoreError, match=r"one\.csv, two\.csv\..*--file"):
        read_study(tmp_path)
    assert read_study(find_files(tmp_path, ReadOptions(), "two.csv")).values[0, 0] == 900


def test_a_probe_table_in_the_folder_is_used(tmp_path):
    rows = "1\tNM_1 // TP53 // x /// NM_2 // TP53 // y\n2\tNM_1 // TP53\n3\tN // TTR /// N // MYH6\n4\t---\n"
    files = {
        "x.csv": "ID_REF,A\n1,2.5\n2,7.5\n3,4.5\n4,9.5\n",
        "GPL1.soft": f"^PLATFORM\n!platform_table_begin\nID\tgene_assignment\n{rows}!platform_table_end",
    }
    study = read_study(write(tmp_path, files))
    assert (study.genes, study.values.tolist()) == (("TP53",), [[7.5]])


def test_characteristics_are_found_by_their_own_keys(tmp_path):
    series = (
        '!Series_title\t"T"\n!Sample_title\t"A"\t"B"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
        '!Sample_characteristics_ch1\t"day: 3"\t"line: H9"\n!Sample_characteristics_ch1\t""\t"Day: 5"\n'
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n!series_matrix_table_end\n'
    )
    study = read_study(write(tmp_path, {"GSE1_series_matrix.txt": series, "GSE1_counts.csv": MATRIX}))
    assert study.samples["geo_accession", "day", "line"].rows() == [("GSM1", "3", None), ("GSM2", "5", "H9")]


@pytest.mark.parametrize("name", ["../escaped.txt", "{}/escaped.txt"])
def test_an_archive_never_writes_outside_its_folder(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(TimescoreError, match="lies outside"):
        read_study(archive(tmp_path / "x.tar", {name.format(tmp_path): "TP53\t1\n"}))
    assert [path.name for path in tmp_path.iterdir()] == ["x.tar"]


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "files", 1)
    with pytest.raises(TimescoreError, match="limit of 1 files"):
        read_study(archive(tmp_path / "x.tar", {"a.txt": "TP53\t1\n", "b.txt": "TP53\t1\n"}))


def test_one_of_several_worksheets_must_be_named(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for name, value in (("first", 100), ("second", 900)):
        sheet = book.create_sheet(name)
        for row in (["gene", "A"], ["TP53", value], ["TTR", 3]):
            sheet.append(row)
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(TimescoreError, match=r"first, second. Name one with --table"):
        read_study(tmp_path / "x.xlsx")
    assert read_study(tmp_path / "x.xlsx", ReadOptions(table="second")).values[0, 0] == 900


def test_objects_as_r_itself_saves_them(tmp_path):
    script = """
        a <- matrix(c(100L, NA, 3L, 4L), 2, dimnames = list(c("TP53", "TTR"), c("A", "B"))); b <- a * 2
        saveRDS(a, "matrix.rds", compress = "xz"); save(a, b, file = "two.RData")
        saveRDS(list(abundance = a / 7, counts = a, length = b), "tximport.rds")
        saveRDS(t(a[c(1, 2, 2), ]), "turned.rds")
        saveRDS(unname(a), "bare.rds")
        saveRDS(data.frame(gene = factor(rownames(a)), a, row.names = NULL), "frame.rds")
    """
    run_r(script, tmp_path)
    for name, table in (
        ("matrix.rds", None),
        ("frame.rds", None),
        ("tximport.rds", None),
        ("two.RData", "a"),
    ):
        study = read_study(tmp_path / name, ReadOptions(table=table))
        assert (study.genes, study.sample_ids) == (("TP53", "TTR"), ["A", "B"])
        np.testing.assert_array_equal(study.values, [[100, 3], [np.nan, 4]])
    assert read_study(tmp_path / "turned.rds").values[0].tolist() == [100, 3]
    for name, cause in (("two.RData", "tables: a, b"), ("bare.rds", "row and column names")):
        with pytest.raises(TimescoreError, match=cause):
            read_study(tmp_path / name)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_an_r_file_that_expands_without_end_is_refused(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(limits, "_HARMLESS", 2**22)
    (tmp_path / "x.rds").write_bytes(compress(b"X\n" + bytes(2**22)) * 4)
    with pytest.raises(TimescoreError, match="500 times its compressed size"):
        read_study(tmp_path / "x.rds")
    monkeypatch.setitem(limits.LIMITS, "bytes of R objects", 1000)
    with pytest.raises(TimescoreError, match="1,000 bytes of R objects"):
        read_study(tmp_path / "x.rds")


def test_single_cells_are_summed_from_their_counts():
    import anndata
    from scipy.sparse import csr_matrix

    counts = np.array([[1, 0], [2, 5], [4, 7]])
    data = anndata.AnnData(np.log1p(counts), layers={"counts": csr_matrix(counts)})
    data.obs_names, data.var_names = [f"ACGTACGTACGT{base}-1" for base in "ACG"], ["TP53", "TTR"]
    data.obs["sample_id"], data.obs["day"], data.obs["type"] = ["a", "b", "a"], [0.0, 3.0, 0.0], list("xyz")
    study = read_study(
        data, ReadOptions(sum_by="sample_id"), samples=pl.DataFrame({"id": ["b", "a"], "line": ["H9", None]})
    )
    assert study.values.tolist() == [[5, 2], [7, 5]]
    assert study.samples["sample_id", "day", "line"].rows() == [("a", "0", None), ("b", "3", "H9")]
    with pytest.raises(TimescoreError, match=r"single cells.*--sum-by"):
        read_study(data)
    with pytest.raises(TimescoreError, match="Only counts can be summed"):
        read_study(data, ReadOptions(sum_by="day", table="X"))
