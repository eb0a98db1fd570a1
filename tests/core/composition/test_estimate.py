from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.optimize import nnls

from tests.cultures import UNSEEN, batch, cultures, mixed, unseen
from tests.dishes import compendium, dish, dishes
from tests.format_1.make_models import MODELS
from timescore_core import (
    Compendium,
    SignatureOptions,
    TimescoreError,
    build_compendium,
    estimate_composition,
)
from timescore_core.composition.nonnegative import nonnegative_fit, nonnegative_minimum
from timescore_core.simulate import simulate_atlas


def shares(study, found=None):
    table = estimate_composition(study, found or compendium()).table
    return {name: dict(part["cell_type", "fraction"].rows()) for (name,), part in table.group_by("sample_id")}


@given(st.integers(0, 10_000))
def test_the_solver_agrees_with_scipy_from_any_start(seed):
    random = np.random.default_rng(seed)
    basis, target = random.gamma(0.5, size=(60, 25)), random.normal(1, 2, 60)
    found = nonnegative_minimum(basis.T @ basis, basis.T @ target, random.random(25) < 0.5)
    assert found == pytest.approx(nnls(basis, target)[0], abs=1e-7)


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 100))
def test_shares_sum_to_one_and_lie_in_their_intervals(first, second, seed):
    study = dishes(a=dish(seed, heart=first + 1e-3, brain=second, pluripotent=(1 - first) ** 4))
    table = estimate_composition(study, compendium()).table
    assert table["fraction"].sum() == pytest.approx(1, abs=1e-9)
    assert table.select(pl.col("fraction").is_between("lower", "upper").all()).item()
    assert table["lower"].min() >= 0 and table["upper"].max() <= 1
    others = table.filter(pl.col("cell_type") != "pluripotent")
    assert (others["upper"] - others["lower"]).min() > 0.01  # the margin at a share of 0 or 1


def test_a_mixture_gets_its_shares_and_the_genes_behind_them():
    study = dishes(a=dish(heart=0.7, brain=0.3))
    found = estimate_composition(study, compendium())
    (row,) = found.samples.to_dicts()
    assert (row["identity"], row["off_target"]) == ("heart", "brain")
    assert (row["purity"], row["off_target_fraction"]) == pytest.approx((0.7, 0.3), abs=0.03)
    genes = [study.genes.index(g) for g in found.table.filter(cell_type="brain")["genes"].item().split(", ")]
    assert len(genes) == 8 and (dish(brain=1)[genes] > 10 * dish(heart=1)[genes]).all()


@pytest.mark.parametrize(
    "change",
    [
        lambda s: replace(s, values=s.values / 37, units="linear"),
        lambda s: replace(s, values=np.log2(s.values + 1), units="log"),
        lambda s: replace(s, values=np.log(s.values + 1), units="log"),
        lambda s: replace(s, values=np.log10(s.values / 5 + 1), units="log"),
        lambda s: s.take_genes(np.arange(len(s.genes))[::-3]),
        lambda s: replace(s, values=np.where(np.arange(len(s.genes))[:, None] % 9, s.values, np.nan)),
    ],
    ids=["linear", "log2", "ln", "log10", "a third of the genes", "missing values"],
)
def test_units_and_lacking_genes_leave_the_shares(change):
    study = dishes(a=dish(liver=0.6, kidney=0.4))
    assert shares(change(study))["a"] == pytest.approx(shares(study)["a"], abs=0.03)


def test_no_result_depends_on_the_other_samples():
    study = dishes(a=dish(heart=1), b=dish(1, brain=0.5, liver=0.5), c=dish(2, kidney=1) * 0)
    together = estimate_composition(study, compendium()).table
    alone = [estimate_composition(study.take_samples(np.array([i])), compendium()).table for i in range(3)]
    assert_frame_equal(together, pl.concat(alone), check_exact=True)


def test_a_type_that_the_compendium_lacks_is_unknown_and_not_its_neighbour():
    atlas = simulate_atlas()
    lacking = build_compendium(atlas.take_samples((atlas.samples["tissue"] != "liver").to_numpy()))
    found = estimate_composition(dishes(a=dish(liver=1), b=dish(heart=1)), lacking).samples
    assert found["identity"].to_list() == ["unknown", "heart"] and found["unexplained"][0] > 0.9


def test_stem_cells_are_seen_down_to_a_limit_that_follows_from_the_depth():
    spiked = dish(heart=0.9, pluripotent=0.1)
    thin = np.random.default_rng(0).binomial(spiked.astype(int), 0.03)
    none, some, shallow = estimate_composition(
        dishes(a=dish(heart=1), b=spiked, c=thin), compendium()
    ).samples.to_dicts()
    assert none["pluripotent_lower"] == 0 and none["pluripotent_upper"] < 0.01
    assert 0.03 < some["pluripotent_lower"] <= 0.1 <= some["pluripotent_upper"] < 0.25
    assert shallow["detection_limit"] > 1.5 * some["detection_limit"]


@pytest.mark.parametrize(
    ("values", "problem"), [(dish(heart=1) // 500, "reads, where"), (np.full(2000, 90.0), "the same")]
)
def test_a_poor_library_gets_no_identity(values, problem):
    (row,) = estimate_composition(dishes(a=values), compendium()).samples.to_dicts()
    assert (row["identity"], row["purity"], row["pluripotent_upper"]) == ("unknown", None, None)
    assert problem in row["problem"]


def test_several_atlases_with_their_own_units_and_genes_pool_and_survive_saving(tmp_path):
    first, second = simulate_atlas(seed=4), simulate_atlas(seed=5).take_genes(np.arange(1500))
    second = replace(second, values=np.log2(second.values + 1), units="log")
    pooled = build_compendium({"ours": first, "theirs": second}, SignatureOptions(precursor="Heart=mesoderm"))
    assert set(pooled.profiles.labs) == {"ours", "theirs"}
    assert pooled.profiles.way_to("heart") == ["heart", "mesoderm", "pluripotent"]
    assert (pooled.profiles.accuracy["held_out"], pooled.profiles.accuracy["identity_accuracy"]) == (
        "labs",
        1,
    )
    pooled.save(tmp_path)
    study = dishes(a=dish(heart=0.8, liver=0.2))
    assert shares(study, Compendium.load(tmp_path)) == shares(study, pooled)
    assert shares(study, pooled)["a"]["liver"] == pytest.approx(0.2, abs=0.03)


def test_a_compendium_of_format_1_says_that_it_must_be_rebuilt():
    with pytest.raises(TimescoreError, match="must be rebuilt"):
        estimate_composition(dishes(a=dish(heart=1)), Compendium.load(MODELS / "compendium"))


def test_a_types_own_genes_come_on_with_its_share():
    profiles = compendium().profiles
    samples = [dish(heart=1 - share, brain=share) for share in (0, 0.1, 0.5, 1)]
    amounts = [profiles.yardstick.amounts(sample, "counts")[0] for sample in samples]
    on = pl.DataFrame(np.array([profiles.own.switched_on(one, 5) for one in amounts]), profiles.types)
    assert on["brain"].is_sorted() and on["brain"][0] < 0.1 < 0.9 < on["brain"][-1]
    assert on["liver"].max() < 0.1
    assert profiles.own.switched_on(amounts[0] * np.nan, 5).tolist() == [0.5] * len(profiles.types)


@pytest.mark.parametrize("count", [20, 200])
def test_profiles_that_join_a_few_at_a_time_give_scipys_fit(count):
    random = np.random.default_rng(count)
    rows = random.gamma(0.3, size=(count, 400)).astype(np.float32)
    target = random.gamma(0.1, size=count) @ rows + random.normal(0, 1, 400)
    precision = random.uniform(0.5, 2, 400).astype(np.float32)
    found = nonnegative_fit(rows, precision, rows @ (precision * target), np.zeros(count, bool))
    assert found == pytest.approx(nnls((rows * precision**0.5).T, target * precision**0.5)[0], abs=2e-3)


def test_a_noisy_culture_loses_confidence_and_keeps_its_shares():
    stem = dish(pluripotent=1)
    noisy = np.rint(stem * np.random.default_rng(0).lognormal(0, 0.8, len(stem)))
    found = estimate_composition(dishes(a=stem, b=noisy), compendium()).samples
    assert found["confidence"][1] < found["confidence"][0] - 0.05
    assert found["purity"].min() > 0.9 and found["pluripotent"].equals(found["purity"])


def test_what_is_unexplained_is_a_share_of_the_reads():
    values = dish(heart=1)
    values[np.argsort(values)[:2]] = values.sum() / 8
    assert shares(dishes(a=values))["a"]["unexplained"] == pytest.approx(0.2, abs=0.05)


def test_leftover_naive_cells_are_found_though_they_lack_some_genes_of_primed_ones():
    naive = unseen("trophoblast")[0]
    columns = [mixed(unseen(UNSEEN[name])[0], naive, 0.1) for name in ("blood", "cardiac")]
    found = estimate_composition(batch(columns), cultures()).samples
    assert found["pluripotent_lower"].min() > 0.02 and found["pluripotent_upper"].min() > 0.1
