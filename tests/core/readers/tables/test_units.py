from dataclasses import replace

import numpy as np
import pytest

from timescore_core.errors import TimescoreError
from timescore_core.genes.identifiers import match_genes
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.tables.units import decide_units

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(3, 2.5, (5000, 1)), (5000, 4)).astype(float)
RATES = COUNTS / RNG.uniform(1, 9, (5000, 1))
TPM = RATES / RATES.sum(axis=0) * 1e6
ESTIMATED = COUNTS + (COUNTS > 0) * (RNG.random((5000, 1)) < 0.5) * RNG.random((5000, 4))


def units(values, stated=None, name="x.tsv"):
    return decide_units(values, list("ABCD"), name, stated)[0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (COUNTS, "counts"),
        (COUNTS * [1, 1, 1, 0], "counts"),
        (ESTIMATED, "counts"),
        (TPM, "linear"),
        (TPM / 1e6, "linear"),
        ((TPM / 3).round(1), "linear"),
        (COUNTS / [0.83, 1, 1.17, 1.31], "linear"),
        (np.log2(COUNTS + 1), "log"),
        (np.log2(TPM + 0.01), "log"),
    ],
)
def test_units_are_recognised(values, expected):
    assert units(values) == expected


def test_estimated_counts_get_a_note():
    assert "estimated counts" in decide_units(ESTIMATED, list("ABCD"), "x", None)[1]


@pytest.mark.parametrize(
    "values", [TPM - 5, np.log2(COUNTS + 40).round(), np.floor(TPM), np.log2(TPM + 1.1) * 3]
)
def test_where_the_values_cannot_settle_it_the_option_is_named(values):
    with pytest.raises(TimescoreError, match="--units counts"):
        units(values)


@pytest.mark.parametrize("values", [TPM, TPM / 3, np.log2(COUNTS + 1)])
def test_scaled_values_are_never_taken_as_counts(values):
    with pytest.raises(TimescoreError, match="cannot be taken as counts"):
        units(values, "counts")


def test_stated_units_stand_where_they_are_possible():
    assert units(COUNTS, "linear") == "linear"
    assert units(COUNTS * 7.013, "counts") == "counts"
    with pytest.raises(TimescoreError, match="not logarithms"):
        units(COUNTS, "log")


def test_rounded_values_under_fpkm_headings_are_not_counts():
    assert decide_units((TPM / 3).round(), [f"{name}_FPKM" for name in "ABCD"], "x", None)[0] == "linear"


def test_counts_beside_normalised_samples_are_named():
    with pytest.raises(TimescoreError, match="A, B look like counts, while C, D"):
        units(np.column_stack([COUNTS[:, :2], TPM[:, 2:]]))


def test_values_centred_by_gene_are_taken_only_when_stated():
    centred = np.log2(COUNTS + 1) - np.log2(COUNTS + 1).mean(axis=1, keepdims=True)
    with pytest.raises(TimescoreError, match="z-scores"):
        units(centred)
    assert units(centred, "log") == "log"


def test_a_logged_column_among_counts_is_named():
    with pytest.raises(TimescoreError, match="mixes scales: D look like"):
        units(np.column_stack([COUNTS[:, :3], np.log(COUNTS[:, 3] + 1)]))


def test_signed_changes_of_one_gene_are_averaged(tmp_path):
    path = tmp_path / "changes.csv"
    path.write_text("gene,a,b\nTP53,1.5,NA\nMYH6,-1,2\nTP53,-3.5,0.5\nENSG00000197616,-2,-4\n")
    changes = read_study(path, ReadOptions(signed=True))
    matched = match_genes(changes, ["ENSG00000141510", "ENSG00000197616"], signed=True)
    assert (changes.units, changes.values.tolist()) == ("log", [[-1, 0.5], [-1, 2], [-2, -4]])
    assert matched.values[0].tolist() == [-1, 0.5]
    versions = replace(changes, genes=("ENSG00000141510.1", "ENSG00000141510.2", "ENSG00000197616"))
    assert match_genes(versions, ["ENSG00000141510"], signed=True).values.tolist() == [[-1, 1.25]]
