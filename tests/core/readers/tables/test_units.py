import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata, zscore

from timescore_core.errors import TimescoreError
from timescore_core.genes.identifiers import match_genes
from timescore_core.readers.dataset import read_study
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.tables.units import decide_units

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(3, 2.5, (5000, 1)), (5000, 4)).astype(float)
GENES = [f"g{number}" for number in range(5000)]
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


def read(values, **options):
    table = pl.DataFrame(values, list("ABCD")).insert_column(0, pl.Series("gene_id", GENES))
    study = read_study(table, ReadOptions(**options))
    study.require_plausible_units()
    return study


@pytest.mark.parametrize(
    "values", [np.log2(COUNTS + 40).round(), np.floor(TPM), np.log2(TPM + 1.1) * 3, np.log2(TPM + 0.1) * 4]
)
def test_where_the_values_cannot_settle_it_only_units_that_work_are_offered(values):
    with pytest.raises(TimescoreError, match="cannot be told") as asked:
        read(values)
    offered = re.findall(r"--units (\w+)", str(asked.value))
    assert offered and [read(values, units=each).units for each in offered] == offered


@pytest.mark.parametrize("stated", [None, "counts", "linear", "log"])
def test_counts_that_a_batch_correction_made_negative_are_refused_for_that(stated):
    corrected = COUNTS - COUNTS[:, :2].mean(axis=1, keepdims=True) * [0.9, 0.9, 0, 0]
    with pytest.raises(TimescoreError, match=r"in row 'g\d+', column '[AB]'.*batch correction") as refusal:
        read(corrected, units=stated)
    assert "--units" not in str(refusal.value)


@pytest.mark.parametrize("stated", [None, "log"])
@pytest.mark.parametrize("values", [np.log2(COUNTS + 1), np.log(TPM + 0.1), TPM])
def test_values_scaled_within_each_sample_are_refused_unless_they_are_signatures(values, stated):
    scaled = zscore(values, ddof=1).round(2)
    with pytest.raises(TimescoreError, match=r"R's scale\(\)"):
        read(scaled, units=stated)
    assert np.array_equal(read(scaled, signed=True).values, scaled)


def test_logs_that_are_only_centred_within_each_sample_keep_their_ratios():
    logs = np.log2(COUNTS + 1)
    assert read(logs - logs.mean(axis=0)).units == "log"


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


def read_logs(logs):
    return read_study(
        pl.DataFrame(logs, list("ABCDEF"), orient="row").insert_column(0, pl.Series("gene", GENES))
    )


@pytest.mark.parametrize("decimals", [2, 9])
@pytest.mark.parametrize("scale", ["counts", "CPM", "FPKM"])
def test_corrected_logs_that_were_cut_off_at_zero_are_refused_and_plain_ones_are_not(scale, decimals):
    random = np.random.default_rng(1)
    levels = random.lognormal(3, 2, (5000, 1)) * random.choice([1, 0.002], (5000, 1))  # half are off
    counts = random.poisson(levels * random.lognormal(0, 0.3, (5000, 6)) * [1, 1, 1.2, 0.9, 0.8, 1.4])
    divisors = {"counts": 1, "CPM": counts.sum(axis=0) / 1e6, "FPKM": random.uniform(5, 50, (5000, 1))}
    logs = np.log2(1 + counts / divisors[scale])
    assert {read_logs(logs.round(digits)).units for digits in (1, decimals)} == {"log"}
    assert read_logs(logs[:, [0, 0, 0, 1, 2, 3]].round(decimals)).units == "log"
    ranked = np.sort(logs, axis=0).mean(axis=1)[rankdata(logs, "min", axis=0).astype(int) - 1]
    for uncorrected in (ranked, logs.clip(0, np.quantile(logs, 0.95)), np.log2(np.rint(2**logs))):
        assert read_logs(uncorrected.round(decimals)).units == "log"
    shift = (logs[:, ::2] - logs[:, 1::2]).mean(axis=1, keepdims=True) / 2
    with pytest.raises(TimescoreError, match=r"A, C, E have exactly the same value .* batch correction"):
        read_logs((logs - shift * np.tile([1, -1], 3)).clip(0).round(decimals))
