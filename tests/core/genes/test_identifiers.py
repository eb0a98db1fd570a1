import numpy as np
import polars as pl
import pytest

from timescore_core.errors import TimescoreError
from timescore_core.genes.identifiers import id_type, is_human, match_genes, symbols
from timescore_core.genes.table import GENE_TABLE, LENGTH_TABLE, POSITION_TABLE, look_up
from timescore_core.studies.study import Study

ENSEMBL = ("ENSG00000141510", "ENSG00000197616", "ENSG00000168385")
SYMBOLS = ("TP53", "MYH6", "SEPTIN2")
ENTREZ = ("7157", "4624", "4735")
SPELLINGS = {
    "ensembl": ENSEMBL,
    "versions": [f"{gene}.12" for gene in ENSEMBL],
    "joined": [f"{gene}.3|{symbol}" for gene, symbol in zip(ENSEMBL, SYMBOLS, strict=True)],
    "tcga": [f"{symbol}|{gene}" for gene, symbol in zip(ENTREZ, SYMBOLS, strict=True)],
    "entrez": ENTREZ,
    "symbols": SYMBOLS,
    "old symbol": ("TP53", "MYH6", "SEPT2"),
    "date": ("TP53", "MYH6", "2-Sep"),
    "workbook date": ("TP53", "MYH6", "2024-09-02 00:00:00"),
}


def study(genes, units="counts"):
    return Study(genes, np.arange(1.0, len(genes) + 1)[:, None], pl.DataFrame({"sample_id": ["A"]}), units)


@pytest.mark.parametrize("wanted", [ENSEMBL, SYMBOLS, ENTREZ])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_meets_every_kind_of_id(spelling, wanted):
    matched = match_genes(study(SPELLINGS[spelling]), wanted[::-1])
    assert (matched.genes, matched.values.ravel().tolist()) == (wanted[::-1], [3, 2, 1])
    assert matched.notes[0].startswith("3 of the 3 genes")


def test_symbols_that_were_renamed_after_the_table_was_made_meet_their_old_ones():
    old, new = ("TDGF1", "METTL7A", "C1orf112"), ("CRIPTO", "TMT1A", "FIRRM")
    ensembl = ("ENSG00000241186", "ENSG00000185432", "ENSG00000000460")
    for ours, wanted in ((new, old), (old, new), (new, ensembl), (ensembl, new)):
        assert match_genes(study((*ours, "unknown")), wanted).values.ravel().tolist() == [1, 2, 3]
    assert symbols(new) == list(old)


def test_ids_are_translated():
    assert symbols([*ENSEMBL, "ENSG00000000000"]) == [*SYMBOLS, None]


@pytest.mark.parametrize(("units", "value"), [("counts", 3), ("linear", 3), ("log", 2)])
def test_rows_of_one_gene_are_summed_unless_logged(units, value):
    copies = study(["ENSG00000182378.14", "ENSG00000182378.14_PAR_Y"], units)
    assert match_genes(copies, ["ENSG00000182378"]).values.tolist() == [[value]]


def test_an_absent_gene_is_left_out_and_never_zero():
    assert match_genes(study(SYMBOLS[:2]), ENSEMBL).genes == ENSEMBL[:2]


def test_an_ambiguous_date_matches_no_gene():
    assert match_genes(study(["1-Mar", "2-Mar", "TP53"]), ["MARCHF1", "MTARC2", "TP53"]).genes == ("TP53",)


@pytest.mark.parametrize("first", [1, 7892501])
def test_integer_probe_ids_are_not_entrez_ids(first):
    probes = [str(number) for number in range(first, first + 8000)]
    assert id_type(probes) == "probe"
    with pytest.raises(TimescoreError, match="--platform"):
        match_genes(study(probes), ENTREZ)


def test_mouse_ids_are_named_as_the_cause():
    with pytest.raises(TimescoreError, match="mouse against human"):
        match_genes(study(["ENSMUSG00000059552", "ENSMUSG00000040752"]), ENSEMBL)


@pytest.mark.parametrize("form", ["MSTRG.7|{0}", "gene-{0}", "gene-{0}|{0}", "{0}__chr17"])
def test_a_symbol_is_found_within_what_programs_add(form):
    assert symbols([form.format("TP53"), form.format("NKX2-5")]) == ["TP53", "NKX2-5"]


def test_a_search_of_the_gene_table_finds_what_a_join_does():
    table = pl.read_parquet(GENE_TABLE)
    keys = pl.concat([table["key"].sample(500, seed=0), pl.Series(["", "~", "TP5", None, table["key"][-1]])])
    joined = keys.to_frame("key").join(table, "key", "left", maintain_order="left")
    assert look_up(keys).equals(joined["entrez", "kind", "rank"])
    assert all(pl.read_parquet(path)["entrez"].is_sorted() for path in (LENGTH_TABLE, POSITION_TABLE))


def test_mouse_symbols_in_capitals_are_not_human():
    assert is_human(SYMBOLS) and not is_human(("TRP53", *SYMBOLS[1:]))
