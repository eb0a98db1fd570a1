from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.dishes import compendium, dish, dishes
from tests.fits import simulated_fit
from timescore_core import CheckOptions, Compendium, Criteria, Reference, TimescoreError, check, score
from timescore_core.simulate import simulate_cohort


def culture(day, lineage="heart"):
    values = simulate_cohort(lineage, lines=1, times=(day,), lags={"a": 0}, seed=7).values[:, 0]
    return np.rint(2e6 * values / values.sum())


def checked(values, day=None, expect=None, **criteria):
    study = dishes({"day": [day]}, a=np.rint(values))
    references = {"heart": simulated_fit().reference}
    return check(
        study, compendium(), references, CheckOptions(expect=expect), Criteria(**criteria)
    ).table.to_dicts()[0]


@pytest.mark.parametrize(
    ("values", "day", "expect", "verdict", "reason"),
    [
        (culture(12), 12, "Heart", "pass", None),
        (culture(12), None, None, "pass", None),
        (dish(pluripotent=1), 0, "heart", "pass", None),
        (dish(pluripotent=1), 30, "iPSC", "pass", None),
        (dish(liver=1), 12, None, "pass", None),
        (dish(liver=1), 12, "heart", "fail", "liver, not heart"),
        (dish(pluripotent=1), 12, "heart", "fail", "still pluripotent on day 12, not heart"),
        (dish(pluripotent=1), None, "heart", "fail", "no day is recorded"),
        (dish(mesoderm=1), None, "heart", "review", "still mesoderm"),
        (
            0.9 * culture(12) + 0.1 * dish(pluripotent=1),
            12,
            None,
            "fail",
            "undifferentiated cells; the limit is 1%",
        ),
        (0.9 * culture(12) + 0.1 * dish(pluripotent=1), None, None, "fail", "undifferentiated cells"),
        (0.7 * culture(12) + 0.3 * dish(brain=1), 12, None, "review", "brain cells; the limit is 20%"),
        (culture(9), 12, "heart", "review", "behind: like day"),
        (culture(12) // 500, 12, "heart", "review", "too poor to tell"),
        (
            np.random.default_rng(0).permutation(culture(12)),
            12,
            "heart",
            "review",
            "none of the known cell types",
        ),
    ],
)
def test_each_verdict_comes_with_its_reason(values, day, expect, verdict, reason):
    row = checked(values, day, expect)
    assert row["verdict"] == verdict, row
    assert row["reasons"] is None if reason is None else reason in row["reasons"]


@pytest.mark.parametrize(
    ("shares", "day", "expect", "reason"),
    [
        ({"mesoderm": 0.55, "heart": 0.45}, 5, "heart", None),
        ({"mesoderm": 0.45, "heart": 0.55}, 5, None, None),
        ({"mesoderm": 0.6, "pluripotent": 0.4}, 1, "heart", None),
        ({"mesoderm": 0.4, "pluripotent": 0.6}, 1, "heart", None),
        ({"mesoderm": 0.45, "heart": 0.55}, 12, "heart", "heart; at least 70% is wanted"),
        ({"mesoderm": 0.6, "kidney": 0.4}, 5, "heart", "kidney cells; the limit is 20%"),
        ({"mesoderm": 0.4, "pluripotent": 0.6}, 3, "iPSC", "mesoderm cells; the limit is 20%"),
        ({"mesoderm": 0.4, "pluripotent": 0.6}, None, None, "mesoderm cells; the limit is 20%"),
        ({"heart": 0.95, "pluripotent": 0.05}, 7, "heart", "undifferentiated cells in a young culture"),
    ],
)
def test_only_a_young_culture_may_be_between_two_stages(shares, day, expect, reason):
    study = dishes({"day": [day]}, a=dish(**shares))
    (row,) = check(study, compendium(), options=CheckOptions(expect=expect)).table.to_dicts()
    assert row["verdict"] == ("review" if reason else "pass") and (reason or "") in (row["reasons"] or ""), (
        row
    )


def test_the_criteria_decide_and_are_recorded():
    values = 0.7 * culture(12) + 0.3 * dish(brain=1)
    row = checked(values, 12, max_off_target=0.7, min_purity=0.5)
    assert (row["verdict"], row["status"]) == ("pass", "mixed")
    assert "max_off_target = 0.7" in row["criteria"]
    reasons = checked(values, 12, max_off_target=0.4, min_purity=0.5)["reasons"]  # inside its interval
    assert reasons.startswith("brain cells are there")
    with pytest.raises(TimescoreError, match="between 0 and 1"):
        Criteria(min_purity=70)


def test_a_lineage_with_no_reference_gets_its_composition_and_no_date():
    row = checked(dish(liver=1), 12)
    assert (row["identity"], row["reference"], row["predicted_time"], row["observed_time"]) == (
        "liver",
        None,
        None,
        12,
    )
    assert checked(dish(liver=1), 12, "heart")["status"] == "off_trajectory"


def test_the_sheets_expected_column_comes_before_the_option_and_a_mistyped_type_is_refused():
    study = dishes({"Expected": ["LIVER", None]}, a=dish(liver=1), b=dish(1, liver=1))
    assert check(study, compendium(), options=CheckOptions(expect="brain")).table["verdict"].to_list() == [
        "pass",
        "fail",
    ]
    with pytest.raises(TimescoreError, match="Did you mean 'heart'"):
        check(study, compendium(), options=CheckOptions(expect="haert"))


def test_a_compendium_lets_score_date_the_main_population_of_another_labs_mixture():
    reference, bias = simulated_fit().reference, np.random.default_rng(0).lognormal(0, 0.4, 2000)
    study = dishes(pure=culture(9), mixed=0.6 * culture(9) + 0.4 * dish(liver=1))
    study = replace(study, values=np.rint(study.values * bias[:, None]))
    pure, mixed = score(study, reference.judged_by("types", compendium().profiles)).table.to_dicts()
    assert (pure["status"], mixed["status"]) == ("ok", "mixed")
    assert mixed["predicted_time"] == pytest.approx(pure["predicted_time"], abs=0.5)


def test_chunks_give_the_same_table_which_joins_onto_anndata():
    from anndata import AnnData

    from timescore_core import read_study

    study = dishes(a=dish(heart=1), b=dish(brain=1), c=dish(liver=1))
    data = AnnData(study.values.T)
    data.obs_names, data.var_names = study.sample_ids, study.genes
    table = check(read_study(data), compendium()).table
    assert data.obs.join(table.to_pandas().set_index("sample_id"))["identity"].tolist() == [
        "heart",
        "brain",
        "liver",
    ]
    assert check((study.take_samples(np.array(i)) for i in ([0], [1, 2])), compendium()).table.equals(table)
    assert table.schema["reasons"] == pl.String


def test_an_archive_in_several_processes_gives_the_same_results_and_errors(monkeypatch):
    study, models = simulate_cohort(lines=2), (compendium(), {"heart": simulated_fit().reference})
    chunks = [study.take_samples(part) for part in np.array_split(np.arange(study.samples.height), 3)]
    whole = check(study, *models)
    monkeypatch.setattr("timescore_core.studies.archives.PART", 2)
    apart = check(chunks, *models)
    assert apart.table.equals(whole.table) and apart.composition.equals(whole.composition)
    assert apart.contents.profiles is models[0].profiles and list(apart.models.references) == ["heart"]
    with pytest.raises(TimescoreError, match="no cell type 'hart'"):
        check(chunks, *models, CheckOptions(expect="hart"))


def test_a_reference_shares_the_compendium_at_hand_only_if_its_copy_is_the_same(tmp_path):
    compendium().save(tmp_path / "types")
    profiles = Compendium.load(tmp_path / "types").profiles
    simulated_fit().reference.judged_by("types", compendium().profiles).save(tmp_path / "heart")
    other = replace(profiles, amounts=2 * profiles.amounts)
    assert Reference.load(tmp_path / "heart", profiles).judge.profiles is profiles
    assert np.array_equal(Reference.load(tmp_path / "heart", other).judge.profiles.amounts, profiles.amounts)
