import numpy as np
import polars as pl
import pytest

from tests import real
from tests.r import ask_r
from timescore_core.errors import TimescoreError
from timescore_core.genes.enrichment import GeneSets, enrich, leading_terms
from timescore_core.genes.ontology import go_sets, read_gmt

GENES = [f"g{number}" for number in range(1000)]


def own_sets(**sets):
    rows = [(name, name, gene) for name, genes in sets.items() for gene in genes]
    return GeneSets(pl.DataFrame(rows, ["term_id", "term", "gene_id"], orient="row"), "own")


def test_counts_and_pvalues_are_those_of_rs_phyper(tmp_path):
    universe = real.study("cardiac_GSE122380").genes[:1500]
    sets = go_sets(universe)
    muscle = sets.members.filter(term="muscle structure development")["gene_id"].to_list()
    chosen = sorted({*muscle, *universe[::8]})
    ours = enrich(chosen, universe, sets).sort("term_id")
    script = (
        "known <- unique(as.character(members$gene_id)); drawn <- intersect(known, chosen$gene_id); "
        "s <- split(as.character(members$gene_id), members$term_id); "
        "s <- s[lengths(s) >= 10 & lengths(s) <= 500]; "
        "k <- sapply(s, function(genes) sum(genes %in% drawn)); "
        "p <- phyper(k - 1, lengths(s), length(known) - lengths(s), length(drawn), lower.tail = FALSE); "
        "answer <- data.frame(term_id = names(s), hits = k, pvalue = p, padj = p.adjust(p, 'BH'))"
    )
    theirs = ask_r(script, tmp_path, members=sets.members, chosen=pl.DataFrame({"gene_id": chosen}))
    assert ours.height > 1000
    assert ours["pvalue"].min() < 1e-30
    assert ours["term_id", "hits"].equals(theirs["term_id", "hits"])
    np.testing.assert_allclose(ours["pvalue", "padj"], theirs["pvalue", "padj"], rtol=1e-9)


@pytest.mark.parametrize("myh6", ["ENSG00000197616.12", "MYH6", "4624"])
def test_a_gene_belongs_to_the_terms_above_its_own(myh6):
    terms = set(go_sets([myh6]).members["term"])
    assert {"cardiac muscle contraction", "muscle contraction", "system process"} <= terms
    assert "ribosome biogenesis" not in terms


@pytest.mark.parametrize("name", ["mouse_embryo", "mouse_cardiac_wamstad", "worm_larval"])
def test_other_species_are_not_given_human_terms(name):
    with pytest.raises(TimescoreError, match="Name a GMT file"):
        go_sets(real.study(name, "log").genes)


def test_terms_on_the_same_genes_are_collapsed_into_the_best():
    sets = own_sets(best=GENES[:30], twin=GENES[2:34], apart=GENES[100:120], none=GENES[500:600], all=GENES)
    found = enrich(GENES[:30] + GENES[100:115], GENES, sets)
    assert leading_terms(found)["term"].to_list() == ["best", "apart"]
    assert found.filter(term="twin")["duplicate_of"].item() == "best"


@pytest.mark.parametrize(("chosen", "universe"), [([], GENES), (GENES[:3], GENES[:5]), (["x"], ["x", "y"])])
def test_nothing_to_test_gives_no_term(chosen, universe):
    assert leading_terms(enrich(chosen, universe, own_sets(a=GENES[:30], b=GENES[:400]))).is_empty()


def test_a_gmt_file_of_symbols_matches_ensembl_ids(tmp_path):
    symbols = ["MYH6", "MYH7", "TNNT2", "TNNI1", "ACTC1", "ACTN2", "MYL7", "TTN", "RYR2", "PLN", "NKX2-5"]
    (tmp_path / "a.gmt").write_bytes(
        ("\ufeffheart\t\t" + "\t".join([*symbols, "MYH6"]) + "\t\r\n\r\n").encode()
    )
    members = read_gmt(tmp_path / "a.gmt", real.study("cardiac_GSE122380").genes).members
    assert members["term"].to_list() == ["heart"] * len(symbols)
    assert "ENSG00000197616" in members["gene_id"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b,g1,g2\n", "Line 1 .* is no gene set"), ("a\t\tx\ty\n", "shares 0"), ("", "no genes")],
)
def test_a_wrong_gmt_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "a.gmt").write_text(text)
    with pytest.raises(TimescoreError, match=message):
        read_gmt(tmp_path / "a.gmt", GENES)
