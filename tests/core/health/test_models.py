"""The statistics of health, on simulated labs and against slow plain versions."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timescore_core import Criteria
from timescore_core.errors import TimescoreError
from timescore_core.files.options_file import typed_options
from timescore_core.files.storage import to_tsv
from timescore_core.genes.identifiers import gene_positions
from timescore_core.health import dosage, sex
from timescore_core.health.dosage import Layout, Normal
from timescore_core.health.genome import Genome
from timescore_core.health.programmes import FLOOR, Baseline, Programme, programmes

ARMS = [f"{chromosome}{side}" for chromosome in (*range(1, 13), 17, 20, "X") for side in "pq"]
POSITIONS = pl.DataFrame({"arm": np.repeat(ARMS, 120), "megabase": np.tile(np.arange(120) // 2, len(ARMS))})
LABS = np.repeat(list("abcdefgh"), 4)


def cells(count, seed):
    """Their types move whole arms, as real ones do."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    factors = fixed.normal(0, 0.4, (4, POSITIONS.height)) + fixed.normal(0, 0.1, (4, len(ARMS))).repeat(
        120, 1
    )
    noise = random.normal(0, 0.2, (count, POSITIONS.height))
    return np.exp(fixed.normal(4.5, 0.7, POSITIONS.height) + random.normal(size=(count, 4)) @ factors + noise)


def times(factor, *arms):
    return np.where(POSITIONS["arm"].is_in(arms), factor, 1)


@cache
def normal():
    """Two labs' lines have a gain of their own."""
    profiles = cells(len(LABS), 1) * np.where(np.isin(LABS, ["a", "b"])[:, None], times(1.5, "20q"), 1)
    return Normal.of(profiles.astype(np.float32), LABS, POSITIONS, np.ones(len(LABS), bool))


def genomes(samples):
    found = normal().dosage(normal().windows(samples, np.zeros(len(samples))))
    return [Genome.of(normal().layout.arms, *one, 0.2) for one in zip(*found, strict=True)]


@pytest.mark.parametrize(
    ("factors", "changes"),
    [
        (1, {}),
        (times(1.5, "12p", "12q"), {"+12": 1}),
        (times(1.25, "20q"), {"+20q": 0.5}),
        (times(1.5, "20q") * times(0.5, "20p"), {"-20p": 1, "+20q": 1}),
        (times(2, "Xp", "Xq"), {"+X": 1}),
        (times(0.6, "Xp", "Xq"), {}),
        (
            np.where(np.arange(POSITIONS.height) // 12 == 41, 30, 1),
            {},
        ),  # a cluster: a tenth of an arm's genes
        (times(np.nan, "3q") * times(1.5, "1q"), {"+1q": 1}),
    ],
)
def test_changes_are_named_with_their_share_of_cells(factors, changes):
    for genome in genomes(cells(5, 2) * factors):
        assert {one.name: one.share for one in genome.changes} == pytest.approx(changes, abs=0.2)


def test_a_gain_at_its_detection_limit_is_found_about_nine_times_in_ten():
    clean, found = cells(10, 3), []
    limits = np.median([one.detection_limits for one in genomes(clean)], axis=0)
    for arm, limit in zip(ARMS[:-2], limits, strict=False):
        found += [bool(one.changes) for one in genomes(clean * times(1 + limit / 2, arm))]
    assert 0.8 <= np.mean(found) <= 0.97


def test_leaving_labs_out_in_closed_form_is_fitting_without_each():
    layout = Layout.of(POSITIONS, np.ones(POSITIONS.height, bool))
    logs = np.log(cells(len(LABS), 4))[:, layout.rows]
    logs, weights = logs - logs.mean(axis=0), np.random.default_rng(0).uniform(1, 5, logs.shape[1])
    found, within = dosage._left_out(logs, LABS, weights, layout), logs.copy()
    for arm in range(len(ARMS)):
        own = layout.gene_arms == arm
        within[:, own] -= np.average(logs[:, own], axis=1, weights=weights[own], keepdims=True)
    kernel, out = (within * weights) @ within.T / logs.shape[1] + 100, LABS == "c"
    fit = np.linalg.solve(kernel[~out][:, ~out] + dosage.RIDGE * np.eye((~out).sum()), kernel[~out][:, out])
    plain = logs[out] - fit.T @ logs[~out]
    plain -= np.average(plain, axis=1, weights=weights, keepdims=True)
    np.testing.assert_allclose(found[out], plain, atol=1e-4)


def test_too_few_labs_or_genes_give_no_answer():
    assert Normal.of(cells(8, 1).astype(np.float32), LABS[:8], POSITIONS, np.ones(8, bool)) is None
    assert normal().windows(cells(1, 1) * times(np.nan, *ARMS[10:]), np.zeros(1)) is None


def test_a_score_is_the_rise_in_sds_between_labs_and_a_lab_counts_once():
    random, genes = np.random.default_rng(0), tuple("ABCDEF")
    logs = 5 + random.normal(0, 0.3, (6, 1)) + random.normal(0, 0.1, (6, 6))
    labs, rows = np.array([0, 0, 0, 1, 2, 3, 4, 5]), {gene: row for row, gene in enumerate(genes)}
    programme = Programme("x", "stress", "x", genes, "")
    baseline = Baseline.of(programme, rows, np.exp(logs[labs]) - FLOOR, np.full(8, "heart"), labs.astype(str))
    rise = baseline.rise(np.exp(logs.mean(axis=0) + np.array([1, 3, 2, 0, 0, 0])) - FLOOR, {"heart": 1})
    assert rise.fold == pytest.approx(np.e) and rise.genes == "B, C, A"
    assert rise.score == pytest.approx(1 / logs.mean(axis=1).std(ddof=1) / np.sqrt(1 + 1 / 7))
    assert baseline.rise(np.exp(logs[0]), {}).sd > rise.sd
    assert baseline.rise(np.array([1, 1, 1, 1, np.nan, np.nan]), {"heart": 1}) is None


def test_the_shipped_genes_lie_where_they_should():
    places = gene_positions(["BCL2L1", "NANOG", "MDM4", "APP", "XIST", "KDM5D"])["arm"]
    assert places.to_list() == ["20q", "12p", "1q", "21q", "Xq", "Yq"]
    assert not gene_positions([g for one in programmes().values() for g in one.genes])["arm"].has_nulls()


@pytest.mark.parametrize(
    ("y_level", "xist", "one_read", "is_naive", "said"),
    [
        (1, 0, 0.1, False, "male"),
        (0, 300, 0.1, False, "female"),
        (0.005, 0, 0.1, False, "female"),
        (0.1, 0, 0.1, False, "mixed"),
        (0.5, 150, 0.1, False, "mixed"),
        (1, 150, 0.1, True, "male"),
        (0, 0, 100, False, None),
    ],
)
def test_sex_goes_by_the_y_genes(y_level, xist, one_read, is_naive, said):
    amounts = {gene: y_level * level for gene, level in sex.MALE_LEVELS.items()}
    assert sex.sex_of(amounts | {"XIST": xist}, one_read, is_naive).sex == said


@given(st.floats(0, 1e4) | st.just(np.nan))
def test_a_table_with_no_y_genes_has_no_sex(xist):
    assert sex.sex_of(dict.fromkeys(sex.MALE_LEVELS, np.nan) | {"XIST": xist}, 0.1).sex is None


def test_changes_are_saved_as_they_are_but_a_formula_that_starts_like_one_is_not():
    saved = to_tsv(pl.DataFrame({"a": ["-20p, +20q", "+12q+cmd|x"]})).decode().splitlines()
    assert saved == ["a", "-20p, +20q", "'+12q+cmd|x"]


def test_criteria_are_taken_as_people_type_them_or_refused():
    typed = Criteria(allow_chromosomes=["21", "+chr20Q, \N{MINUS SIGN}18q", "+x"], allow_stress="Heat shock")
    assert typed.allow_chromosomes == ("+21", "+20q", "-18q", "+X") and typed.allow_stress == ("heat_shock",)
    with pytest.raises(TimescoreError, match="like \\+21"):
        Criteria(allow_chromosomes="+23")
    with pytest.raises(TimescoreError, match="hypoxia"):
        Criteria(allow_stress="hypoxic")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (21, ("+21",)),
        ("Trisomy 21, T12", ("+21", "+12")),
        ("monosomy 7, \N{EN DASH}18q", ("-7", "-18q")),
        ("+Xq", ("+X",)),
        ("none", ()),
    ],
)
def test_a_change_is_allowed_by_its_usual_names_in_a_script_or_a_file(typed, meant):
    assert Criteria(allow_chromosomes=typed).allow_chromosomes == meant
    assert Criteria(**typed_options({"allow_chromosomes": typed}, [Criteria])).allow_chromosomes == meant


def test_a_stress_is_allowed_in_the_words_of_its_reason():
    labels = {name: one.label for name, one in programmes().items() if one.kind == "stress"}
    assert Criteria(allow_stress=list(labels.values())).allow_stress == tuple(labels)


def test_a_stored_model_reads_the_same_dosage(tmp_path):
    np.savez(tmp_path / "normal.npz", allow_pickle=False, **normal().stored())
    with np.load(tmp_path / "normal.npz") as arrays:
        copy = Normal.from_stored(arrays)
    samples, one_read = cells(3, 9), np.full(3, 0.05)
    ours, theirs = (one.dosage(one.windows(samples, one_read)) for one in (copy, normal()))
    assert copy.layout.arms == normal().layout.arms and np.array_equal(ours, theirs)
