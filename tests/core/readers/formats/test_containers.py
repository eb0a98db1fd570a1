"""Bioconductor's objects, 10x's folders, and whole files that are not read."""

import bz2
import gzip
import pickle

import numpy as np
import polars as pl
import pytest

from tests.r import run_r
from timescore_core.errors import TimescoreError
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions

OBJECTS = """
    suppressMessages(library(DESeq2)); set.seed(1)
    dds <- makeExampleDESeqDataSet(n = 60, m = 4)
    dds$names <- c("é", NA, "c", "d"); dds$day <- c(0, 0, 2.5, 7)
    write.csv(counts(dds), "counts.csv")
    dds <- DESeq(dds, fitType = "mean", quiet = TRUE); saveRDS(dds, "fitted.rds")
    se <- SummarizedExperiment(list(tpm = counts(dds) / 7, counts = counts(dds)), colData = colData(dds))
    saveRDS(se, "se.rds", version = 2, compress = "bzip2")
    saveRDS(SummarizedExperiment(counts(dds), colData = colData(dds)), "unnamed.rds")
    saveRDS(as(se, "RangedSummarizedExperiment"), "ranged.rds")
    saveRDS(Matrix::Matrix(counts(dds), sparse = TRUE), "sparse.rds")
    odd <- colData(dds); odd$scaled <- scale(odd$day); odd$pcs <- matrix(1:8, 4)
    saveRDS(SummarizedExperiment(list(counts = as.data.frame(counts(dds))), colData = odd), "frame.rds")
    bare <- SummarizedExperiment(unname(counts(dds)), rowData = list(gene_id = rownames(dds)))
    bare$sample <- colnames(dds); saveRDS(bare, "bare.rds")
    first <- list(counts = counts(dds)); second <- list(counts = counts(dds) * 2L)
    save(first, second, file = "two.RData")
    rm(se, bare, first, second)
    res <- results(dds); bytes <- as.raw(1:3); fit <- lm(dist ~ speed, head(cars, 2))
    lazy <- (function(x) function() x)(stop()); compiled <- compiler::cmpfun(function(x) x + 1)
    from_base <- sapply; package <- as.environment("package:stats")
    for (i in 1:1500) assign(paste0("v", i), i)
    suppressWarnings(save.image("workspace.RData"))
"""
CELLS = ["AAACCTGAGAAGGCCT-1", "AAACCTGAGACAGACC-1", "AAACCTGAGATAGTCA-1"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    run_r(OBJECTS, folder)
    return folder


@pytest.mark.parametrize(
    "name", ["fitted.rds", "se.rds", "unnamed.rds", "ranged.rds", "frame.rds", "workspace.RData"]
)
def test_an_experiment_gives_its_counts_and_its_sheet(saved, name):
    study, expected = read_study(saved / name), pl.read_csv(saved / "counts.csv")
    assert (study.genes, study.sample_ids) == (tuple(expected[:, 0]), expected.columns[1:])
    assert np.array_equal(study.values, expected[:, 1:].to_numpy())
    assert study.samples["condition", "day", "names"].rows()[1:3] == [("A", "0", None), ("B", "2.5", "c")]


def test_another_assay_can_be_named_and_another_class_is(saved):
    tpm = read_study(saved / "se.rds", ReadOptions(table="tpm", units="linear"))
    np.testing.assert_allclose(tpm.values * 7, read_study(saved / "se.rds").values)
    with pytest.raises(TimescoreError, match="holds dgCMatrix"):
        read_study(saved / "sparse.rds")


def test_an_experiment_without_names_takes_them_from_its_tables(saved):
    study = read_study(saved / "bare.rds", samples=pl.DataFrame({"sample": ["sample3"], "day": [7]}))
    expected = pl.read_csv(saved / "counts.csv")
    assert study.genes == tuple(expected[:, 0])
    assert study.values[:, 0].tolist() == expected["sample3"].to_list()


def test_tables_of_one_name_in_two_lists_are_told_apart(saved):
    with pytest.raises(TimescoreError, match="first/counts, second/counts"):
        read_study(saved / "two.RData")
    first = read_study(saved / "two.RData", ReadOptions(table="first/counts"))
    assert np.array_equal(first.values, pl.read_csv(saved / "counts.csv")[:, 1:].to_numpy())


def tenx(start, count, features="features.tsv.gz"):
    files = {
        "matrix.mtx.gz": "%%MatrixMarket matrix coordinate integer general\n3 3 4\n"
        f"1 1 {count}\n1 3 200\n2 2 5\n3 1 999\n",
        "barcodes.tsv.gz": "\n".join(CELLS),
        features: "ENSG00000141510\tTP53\tGene Expression\nENSG00000118271\tTTR\nCD3\tCD3\tAntibody Capture",
    }
    return {start + name: text for name, text in files.items()}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text.encode()))
    return folder


@pytest.mark.parametrize(
    "files",
    [
        tenx("a_", 1) | tenx("b_", 2, "genes.tsv.gz"),
        tenx("a/outs/filtered_feature_bc_matrix/", 1)
        | tenx("a/outs/raw_feature_bc_matrix/", 50)
        | tenx("b/", 2),
        tenx("aSolo.out/Gene/filtered/", 1)
        | tenx("aSolo.out/Gene/raw/", 50)
        | tenx("b/count/sample_filtered_feature_bc_matrix/", 2),
    ],
)
def test_each_10x_library_is_a_sample_of_its_genes(tmp_path, files):
    study = read_study(write(tmp_path, files))
    assert (study.sample_ids, study.values.tolist()) == (["a", "b"], [[201, 202], [5, 5]])


def test_merged_10x_libraries_are_summed_apart(tmp_path):
    files = tenx("all/", 1) | {"all/barcodes.tsv.gz": "\n".join(CELLS)[:-1] + "2"}
    study = read_study(write(tmp_path, files))
    assert (study.sample_ids, study.values.tolist()) == (["all-1", "all-2"], [[1, 200], [5, 0]])


def test_a_sheet_of_barcodes_groups_one_librarys_cells(tmp_path):
    sheet = pl.DataFrame({"barcode": CELLS[::-1], "line": ["H9", "H1", "H9"]})
    study = read_study(write(tmp_path, tenx("", 1)), ReadOptions(sum_by="line"), samples=sheet)
    assert (study.sample_ids, study.values.tolist()) == (["H9", "H1"], [[201, 0], [0, 5]])


def test_numbered_genes_with_gaps_are_not_entrez_ids_and_a_layer_names_its_units():
    import anndata

    data = anndata.AnnData(np.eye(2), layers={"tpm": np.eye(2) * 500})
    data.var_names, data.var["id"], data.var["feature_name"] = ["2", "9"], [2, 9], ["TP53", "TTR"]
    study = read_study(data, ReadOptions(table="tpm"))
    assert (study.genes, study.units) == (("TP53", "TTR"), "linear")


def test_a_gzipped_workbook_is_read(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["gene", "A"], ["TP53", 100], ["TTR", 3]):
        book.active.append(row)
    book.save(tmp_path / "x.xlsx")
    (tmp_path / "x.xlsx.gz").write_bytes(gzip.compress((tmp_path / "x.xlsx").read_bytes()))
    assert read_study(tmp_path / "x.xlsx.gz").values.tolist() == [[100], [3]]


def test_a_mistyped_layer_is_named():
    import anndata

    with pytest.raises(TimescoreError, match="Did you mean 'counts'"):
        read_study(anndata.AnnData(np.eye(2), layers={"counts": np.eye(2)}), ReadOptions(table="count"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pl.DataFrame({"a": [1]}).write_ipc(None).getvalue(), "Feather"),
        (pickle.dumps([1]), "pickle"),
        (bz2.compress(b"gene,A\nTP53,1\n"), "bzip2"),
        (b'{"A": {"TP53": 1}}', "JSON"),
        (gzip.compress(b"\x89HDF\r\n"), "gzipped HDF5"),
        (b"MATLAB 5.0\0\0\0", "binary"),
    ],
    ids=["feather", "pickle", "bzip2", "json", "gzipped", "other"],
)
def test_a_whole_file_of_another_format_is_not_called_damaged(tmp_path, content, cause):
    (tmp_path / "x.gz").write_bytes(content)
    with pytest.raises(TimescoreError, match=f"{cause}.* not read"):
        read_study(tmp_path / "x.gz")


@pytest.mark.parametrize(
    ("name", "shape", "limit"),
    [
        ("X", (3, 6_000_000), "rows"),
        ("layers/counts", (2_000_000, 5), "columns"),
        ("uns/x", (2**28,), "size"),
    ],
)
def test_an_h5ad_file_past_the_limits_is_refused_before_it_is_loaded(
    tmp_path, monkeypatch, name, shape, limit
):
    import h5py

    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        file.create_group("obs")
        file.create_dataset(name, shape, "f8", chunks=True)
    monkeypatch.setattr("anndata.read_h5ad", lambda _: pytest.fail("It was loaded."))
    with pytest.raises(TimescoreError, match=f"past the limit of .*{limit}"):
        read_study(tmp_path / "x.h5ad")
