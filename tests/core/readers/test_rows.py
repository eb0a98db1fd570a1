"""Rows of another species, rows of transcripts, and rows that a cut took away."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timescore_core.errors import TimescoreError
from timescore_core.genes.table import GENE_TABLE, LENGTH_TABLE
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions


@cache
def genome(kind="symbol"):
    """The names of the genes of known length, in their own order."""
    names = (
        pl.read_parquet(GENE_TABLE).filter("is_preferred", kind=kind).with_columns(pl.coalesce("name", "key"))
    )
    names = names.join(pl.read_parquet(LENGTH_TABLE), "entrez")
    return names.sort("entrez" if kind == "entrez" else "name")["name"].to_list()


def table(ids, seed=0):
    counts = np.random.default_rng(seed).lognormal(4, 2, (len(ids), 2)).round().astype(int)
    return pl.DataFrame({"gene": ids, "A": counts[:, 0], "B": counts[:, 1]})


def assert_read_as(found, clean):
    assert found.genes == tuple(clean["gene"]) and np.array_equal(found.values, clean["A", "B"].to_numpy())


def two_species(form):
    human = [*genome()[::40], "C3", "POU5F1"]
    mouse = sorted({*(gene.capitalize() for gene in human), "1700001O22Rik", "H2-K1"})
    if form == "ensembl":
        return genome("ensembl")[::40], [f"ENSMUSG{number:011}" for number in range(900)], "", ""
    return list(dict.fromkeys(human)), mouse, *form


@pytest.mark.parametrize("mouse_first", [False, True])
@pytest.mark.parametrize(
    "form", [("", ""), ("GRCh38_", "mm10___"), ("hg19-", "mm10-"), ("", "mm10_"), "ensembl"], ids=str
)
def test_the_human_rows_of_two_species_are_read_and_the_others_share_is_said(form, mouse_first):
    human, mouse, ours, theirs = two_species(form)
    clean, foreign = table(human), table([theirs + gene for gene in mouse], seed=1)
    parts = [clean.with_columns(gene=ours + pl.col("gene")), foreign]
    found = read_study(pl.concat(parts[::-1] if mouse_first else parts))
    assert_read_as(found, clean)
    shares = {name: foreign[name].sum() / (foreign[name].sum() + clean[name].sum()) for name in "AB"}
    most = max(shares, key=shares.get)
    assert f"hold {shares[most]:.1%} of the reads in {most}" in " ".join(found.notes)


def test_a_gene_with_its_genomes_name_is_not_taken_for_a_row_of_units(tmp_path):
    rows = "".join(f"GRCh38_{gene},{number}\n" for number, gene in enumerate(genome()[1:50]))
    (tmp_path / "x.csv").write_text(f"gene,A\nGRCh38_A1BG,#DIV/0!\n{rows}")
    with pytest.raises(TimescoreError, match="'#DIV/0!' in row 'GRCh38_A1BG'"):
        read_study(tmp_path / "x.csv")


def test_a_table_of_one_species_loses_no_row():
    human = genome()[::40]
    mouse = [gene.capitalize() for gene in human if len(gene) > 3 and gene[1].isalpha()]
    for ids in ([*human, "Sox2", "Metazoa_SRP", "hsa-mir-21"], [*mouse, "App", "APP", "Mapt", "MAPT"]):
        assert_read_as(read_study(table(ids)), table(ids))
    assert_read_as(read_study(table([f"mm10_{gene}" for gene in mouse])), table(mouse))


@pytest.mark.parametrize("form", ["NM_{:06}.2", "ENST{:011}"])
@pytest.mark.parametrize(("kind", "heading"), [("symbol", "Symbol"), ("symbol", "x"), ("entrez", "EntrezID")])
def test_transcripts_are_summed_by_the_column_of_genes_beside_them(form, kind, heading, tmp_path):
    rows = table(np.repeat(genome(kind)[::100], 3).tolist())
    transcripts = pl.Series("transcript", [form.format(number) for number in range(rows.height)])
    both = rows.rename({"gene": heading}).insert_column(0, transcripts)
    assert_read_as(read_study(both), rows.group_by("gene", maintain_order=True).sum())
    both.select("transcript", gene=pl.lit("TP53")).write_csv(tmp_path / "t.csv")
    assert read_study(both, ReadOptions(tx2gene=tmp_path / "t.csv")).genes == ("TP53",)


@given(st.sampled_from(["symbol", "ensembl", "entrez"]), st.floats(0.02, 0.6), st.integers(0, 12))
def test_a_file_that_is_cut_in_mid_row_is_refused_for_that(tmp_path_factory, kind, share, lost):
    ids = genome(kind)
    text = table(ids[: int(share * len(ids))]).write_csv().rstrip()
    kept = max(len(text) - lost, text.rindex("\n") + 2)
    (path := tmp_path_factory.getbasetemp() / "cut.csv").write_text(text[:kept])
    with pytest.raises(TimescoreError, match="cut short"):
        read_study(path)


def test_a_whole_genome_or_a_panel_needs_no_last_line_break(tmp_path):
    for ids, end in ((genome(), ""), (genome("ensembl")[::30], ""), (genome()[:5000], "\n")):
        (tmp_path / "x.csv").write_text(table(ids).write_csv().rstrip() + end)
        assert_read_as(read_study(tmp_path / "x.csv"), table(ids))
