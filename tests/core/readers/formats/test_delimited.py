"""One matrix, saved in the ways that people, R and spreadsheets save it."""

import gzip

import numpy as np
import polars as pl
import pytest

from timescore_core.errors import TimescoreError
from timescore_core.genes.table import GENE_TABLE
from timescore_core.readers import limits
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.tables import grid
from timescore_core.studies.usual_names import SUMMARY_ROW, is_annotation, is_derived

GENES = ("TP53", "MYH6", "TTR")
VALUES = [[1200, 0], [5, 31], [7, 2400]]
CLEAN = "gene\tA\tB\nTP53\t1200\t0\nMYH6\t5\t31\nTTR\t7\t2400\n"

SAME = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "semicolons": "sep=;\n" + CLEAN.replace("\t", ";"),
    "spaces": CLEAN.replace("\t", " "),
    "aligned": "        A     B\nTP53 1200     0\nMYH6    5    31\nTTR     7  2400",
    "short header": CLEAN.removeprefix("gene\t"),
    "quoted short header": '"A" "B"\n"TP53" 1200 0\n"MYH6" 5 31\n"TTR" 7 2400\n',
    "trailing tab": CLEAN.replace("\n", "\t\n"),
    "trailing tab below the header": CLEAN.replace("\n", "\t\n").replace("B\t", "B"),
    "title and empty rows": "Counts of run 7\n\n" + CLEAN.replace("MYH6", "\t\t\n\nMYH6") + "\n\n",
    "comment": '# Program: "x" -a, b\n' + CLEAN,
    "hash before the header": "#" + CLEAN,
    "groups above": "\tctrl\tctrl\n" + CLEAN,
    "units below": CLEAN.replace("B\n", "B\n\treads\treads\n"),
    "summary rows": CLEAN + "__no_feature\t9\t9\nN_unmapped\t8\t8\nTotal\t1212\t2431\n",
    "row numbers": '"","gene","A","B"\n"1","TP53",1200,0\n"2","MYH6",5,31\n"3","TTR",7,2400\n',
    "row numbers of a subset": ",hgnc_sym,A,B\n2,TP53,1200,0\n9,MYH6,5,31\n12,TTR,7,2400\n",
    "short header over row numbers": "gene A B\n1 TP53 1200 0\n2 MYH6 5 31\n3 TTR 7 2400\n",
    "ids last": "A,B,gene\n1200,0,TP53\n5,31,MYH6\n7,2400,TTR\n",
    "annotation": 'gene,Start,Length,on,A,B\nTP53,1,9,"a,b",1200,0\nMYH6,2,9,,5,31\nTTR,3,9,"c\nd",7,2400\n',
    "unnamed remark": CLEAN.replace("31\n", "31\tcheck this\n"),
    "fpkm beside": "gene,A,A_fpkm,B,B_fpkm\nTP53,1200,1.5,0,0\nMYH6,5,0.1,31,2.5\nTTR,7,0.2,2400,9.1\n",
    "samples in rows": "sample,TP53,MYH6,TTR\nA,1200,5,7\nB,0,31,2400\n",
    "thousands spaces": CLEAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("1200", "1,200.0").replace("2400", "2,400.0"),
    "thousands points": CLEAN.replace("1200", "1.200,0").replace("2400", "2.400,0"),
    "decimal commas": "gene;A;B\nTP53;1200,0;0\nMYH6;5,0;31\nTTR;7;2,4E+03\n",
    "pandas levels": "group,c,t\nsample,A,B\ngene,,\nTP53,1200,0\nMYH6,5,31\nTTR,7,2400\n",
    "statistics": "gene,A,B,log2FC_B,padj_B\nTP53,1200,0,-9,0.1\nMYH6,5,31,2,0.5\nTTR,7,2400,8,0.1\n",
    "split rows": CLEAN.replace("TTR\t7\t2400", "TTR\t3\t400\nTTR\t4\t2000"),
    "biomart": CLEAN.replace("\n", "\t9\n").replace("B\t9", "B\tNCBI gene (formerly Entrezgene) ID"),
    "mean of a group": CLEAN.replace("\n", "\t9\n").replace("B\t9", "B\tctrl_mean"),
    "merged length": CLEAN.replace("\n", "\t9\n").replace("B\t9", "B\tunion_exon_length"),
    "library sizes": CLEAN + "lib.size\t1212\t2431\nTotal mapped reads\t9\t9\ncolSums\t1212\t2431\n",
    "footnotes": CLEAN + "* raw\nCounted with featureCounts\t\t\n",
    "assembler's ids": "gene_id,gene_name,A,B\nMSTRG.1,TP53,1200,0\nMSTRG.2,MYH6,5,31\nMSTRG.3,TTR,7,2400\n",
    "ids that most lack": "GeneID,Symbol,A,B\n,TP53,1200,0\n4624,MYH6,5,31\n,TTR,7,2400\n",
    "pasted side by side": "gene,A,gene,B\nTP53,1200,TP53,0\nMYH6,5,MYH6,31\nTTR,7,TTR,2400\n",
    "copied row": CLEAN + "MYH6\t5\t31\n",
}
REFUSED = {
    CLEAN.replace("\t5\t", "\t#DIV/0!\t"): "'#DIV/0!' in row 'MYH6', column 'A'",
    CLEAN.replace("1200", "about 1200"): "'about 1200' in row 'TP53'",
    CLEAN.replace("1200", "Inf"): "inf in row 'TP53', column 'A'",
    CLEAN.replace("1200", "1,200").replace("2400", "2,400"): "'1,200' may be a fraction or",
    CLEAN.removesuffix("\t2400\n"): "'TTR' has 2 cells",
    CLEAN.replace("B", "A"): "occur twice: A",
    CLEAN.replace("\tB", "\t"): "sample 2 has values but no name",
    CLEAN.replace("TTR", '"TTR'): "quote that is never closed",
    CLEAN.partition("\n")[2]: "no header",
    "RP11-34P13.7,5,6\nTP53,1,2\n": "first row must name",
    "gene,A,B\n" + "g,1,<1\n" * 200 + "g,1,2\n" * 300: "'<1' in column 'B'",
    "A\tB\n1200\t0\n5\t31\n": "no column of gene ids",
    "gene\tA\tB\n": "no rows",
    "gene,sample,count\nTP53,A,1\nTP53,B,2\nTTR,A,3\nTTR,B,4\n": "a row for each gene and sample",
    "gene,variable,value\nTP53,A,1\nTTR,A,3\nTP53,B,2\nTTR,B,4\n": "Pivot it",
    "TP53\t1\nTTR\t3\nTP53\t2\nTTR\t4\n": "one column a sample",
    "gene,A,gene,B\nTP53,1,TTR,2\nTTR,3,TP53,4\n": "'TTR' is beside 'TP53'",
    "id,A,id,B\n7157,1,7276,2\n7276,3,7157,4\n": "'7276' is beside '7157'",
    "gene,baseMean,log2FoldChange,padj\nTP53,9,-1.5,0.1\nTTR,7,2.5,0.2\n": "fold changes",
    "<!DOCTYPE html>\n<html>": "web page",
    "": "empty",
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "counts.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_study(path, ReadOptions(**options))

    return read


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_files_study(read, form):
    study = read(SAME[form])
    assert (study.genes, study.sample_ids, study.units) == (GENES, ["A", "B"], "counts")
    assert study.values.tolist() == VALUES


@pytest.mark.parametrize("text", REFUSED, ids=REFUSED.get)
def test_what_is_wrong_or_ambiguous_is_named(read, text):
    with pytest.raises(TimescoreError, match=REFUSED[text]):
        read(text)


def test_what_was_dropped_is_listed(read):
    assert "Start, Length, on" in " ".join(read(SAME["annotation"]).notes)
    assert "__no_feature, N_unmapped, Total" in " ".join(read(SAME["summary rows"]).notes)


def test_samples_may_be_named_by_numbers_or_like_measures(read):
    assert read(CLEAN.replace("gene\tA\tB", "\t0\t7")).sample_ids == ["0", "7"]
    assert read(CLEAN.replace("gene\tA\tB", "0\t7")).sample_ids == ["0", "7"]
    assert read(CLEAN.replace("A\tB", "d8_Tcm\td8_Tpm")).sample_ids == ["d8_Tcm", "d8_Tpm"]


@pytest.mark.parametrize(
    ("kept", "other"),
    [
        ("raw.{}", "norm.{}"),
        ("{}", "log2_{}"),
        ("{}_FPKM", "{}_conf_lo"),
        ("FPKM.{}", "cov.{}"),
        ("{} - Total gene reads", "{} - Unique gene reads"),
        ("{} - Total counts", "{} - TPM"),
    ],
)
def test_of_several_measures_one_is_kept(read, kept, other):
    names = [form.format(sample) for sample in "AB" for form in (other, kept)]
    study = read(f"gene,{','.join(names)}\nTP53,1,1200,2,0\nMYH6,3,5,4,31\nTTR,5,7,6,2400\n")
    assert (study.sample_ids, study.values.tolist()) == (names[1::2], VALUES)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("\tDay 0\tDay 7\ngene\tRep1\tRep1", ["Day 0 Rep1", "Day 7 Rep1"]),
        ("Hybridization REF\tA\tB\ngene_id\traw_count\traw_count", ["A raw_count", "B raw_count"]),
    ],
)
def test_names_that_repeat_are_told_apart_by_a_second_header(read, header, names):
    study = read(CLEAN.replace("gene\tA\tB", header))
    assert (study.sample_ids, study.values.tolist()) == (names, VALUES)


def test_merged_cells_name_every_column_under_them(read):
    study = read(",Counts,,FPKM,\ngene,A,B,A,B\nTP53,1200,0,1.5,0\nMYH6,5,31,0.1,2.5\nTTR,7,2400,0.2,9.1\n")
    assert (study.sample_ids, study.values.tolist()) == (["Counts A", "Counts B"], VALUES)


def test_words_of_annotation_may_name_samples(read):
    names = ["Pos", "Eff", "KB", "GC", "SUM149", "SD_1", "30 min", "nCoV"]
    assert read(f"gene,{','.join(names)}\nTP53{',100' * len(names)}\n").sample_ids == names


def test_a_numeric_column_of_any_name_is_no_sample_unless_it_is_spread_like_one(read):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(3, 2, (900, 1)) * [1, 2, 1, 0.001, 0])
    others = [rng.integers(1, 10**8, 900), rng.choice([-1, 1], 900)]
    rows = (f"g{i},{','.join(map(str, row))}\n" for i, row in enumerate(np.column_stack([*others, counts])))
    study = read("gene,where,way,A,B,C,shallow,failed\n" + "".join(rows))
    assert study.values.tolist() == counts.tolist()
    assert "dropped: where, way." in " ".join(study.notes)


def test_transcripts_that_are_equal_by_chance_are_both_summed(read):
    pairs = [(5, 5), (100, 7), (30, 2), (9, 1)]
    rows = (f"t{i}{j},ENSG{i:011},{n}\n" for i, pair in enumerate(pairs) for j, n in enumerate(pair))
    assert read("tx,gene_id,A\n" + "".join(rows)).values.ravel().tolist() == [10, 107, 32, 10]


def test_a_gene_copied_for_each_of_its_transcripts_counts_once(read):
    rows = (f"t{i}{j},ENSG{i:011},{100 + i}\n" for i in range(3) for j in range(2))
    assert read("tx,gene_id,A\n" + "".join(rows)).values.ravel().tolist() == [100, 101, 102]


def test_htseq_with_gene_names_keeps_its_first_gene(read):
    study = read("ENSG00000141510\tTP53\t1200\nENSG00000118271\tTTR\t7\n__no_feature\t\t9\n")
    assert study.values.tolist() == [[1200], [7]]


def test_a_gct_with_numbered_rows_takes_its_ids_from_the_next_column(read):
    study = read("#1.3\n2\t1\t2\t0\nid\tName\tDescription\tA\n0\tTP53\tx\t1200\n1\tTTR\ty\t7\n")
    assert (study.genes, study.values.tolist()) == (("TP53", "TTR"), [[1200], [7]])


def test_a_row_of_days_is_a_field_and_not_a_gene(read):
    study = read(CLEAN.replace("B\n", "B\nday\t0\t7\n"))
    assert (study.genes, study.samples.rows()) == (GENES, [("A", "0"), ("B", "7")])


def test_sample_names_that_are_old_symbols_do_not_turn_the_table(read):
    assert read(",S1,S2,S3,S4\ng1,1,2,3,400\ng2,5,6,7,8\n").genes == ("g1", "g2")


def test_no_human_gene_is_taken_for_annotation_or_a_summary():
    genes = pl.read_parquet(GENE_TABLE).filter(kind="symbol").select(pl.coalesce("name", "key"))["name"]
    assert [gene for gene in genes if is_annotation(gene) or is_derived(gene)] == []
    assert not genes.str.contains(SUMMARY_ROW).any()


def test_samples_in_rows_keep_their_fields(read):
    study = read("sample,line,day,TP53,MYH6,TTR\nA,H9,0,1200,5,7\nB,H1,7,0,31,2400\n")
    assert (study.genes, study.values.tolist()) == (GENES, VALUES)
    assert study.samples.rows() == [("A", "H9", "0"), ("B", "H1", "7")]


@pytest.mark.parametrize("block", [500, 2_000_000])
def test_a_column_that_starts_empty_is_missing_and_not_zero(read, monkeypatch, block):
    monkeypatch.setattr(grid, "_BLOCK_CELLS", block)
    study = read("gene,A,B\n" + "".join(f"g{i},{i},{i if i >= 1000 else ''}\n" for i in range(1200)))
    assert np.isnan(study.values[:1000, 1]).all()
    assert study.values[1000:, 1].tolist() == list(range(1000, 1200))


@pytest.mark.parametrize("mark", ".,")
def test_counts_with_thousands_marks_are_not_taken_for_fractions(read, mark):
    counts = np.arange(1, 400) ** 2
    study = read("gene;A\n" + "".join(f"g{n};{n:,}\n".replace(",", mark) for n in counts))
    assert study.values[:, 0].tolist() == counts.tolist()


@pytest.mark.parametrize("mark", ".,")
def test_three_decimals_are_not_taken_for_thousands(read, mark):
    logs = np.linspace(2, 14, 300).round(3)
    study = read("gene;A\n" + "".join(f"g{i};{x:.3f}\n".replace(".", mark) for i, x in enumerate(logs)))
    assert study.values[:, 0].tolist() == logs.tolist()


def test_a_fold_change_table_is_read_when_said_to_be_log(read):
    study = read("gene,baseMean,log2FoldChange,padj\nTP53,9,-1.5,0.1\nTTR,7,2.5,0.2\n", units="log")
    assert study.values.tolist() == [[-1.5], [2.5]]


def test_stringtie_gives_one_sample_in_tpm(read):
    study = read(
        "Gene ID\tStart\tEnd\tCoverage\tFPKM\tTPM\nTP53\t1\t9\t3.5\t80.5\t170.5\nTTR\t2\t8\t1.5\t1.2\t2.5\n"
    )
    assert (study.values.tolist(), study.units) == ([[170.5], [2.5]], "linear")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_excels_encodings_keep_the_names_as_typed(read, encoding):
    study = read(CLEAN.replace("A", "contrôle 5 µM €").replace("\n", "\r\n").encode(encoding))
    assert (study.sample_ids, study.values.tolist()) == (["contrôle 5 µM €", "B"], VALUES)


@pytest.mark.parametrize(("what", "limit"), [("rows", 2), ("columns", 2), ("values", 8), ("bytes", 30)])
def test_input_past_a_limit_is_refused(read, monkeypatch, what, limit):
    monkeypatch.setitem(limits.LIMITS, what, limit)
    with pytest.raises(TimescoreError, match=f"limit of {limit} {what}"):
        read(CLEAN)


@pytest.mark.parametrize(("filler", "what"), [(b"a", "bytes in one line"), (b"\n", "rows")])
def test_a_small_gzip_that_expands_without_end_is_refused(read, filler, what):
    with pytest.raises(TimescoreError, match=what):
        read(gzip.compress(filler * 2**24, 1) * 100)
