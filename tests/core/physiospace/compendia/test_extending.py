from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import timescore as ts
from tests.cultures import cultures
from tests.dishes import compendium
from tests.real import study
from timescore_core import TimescoreError, estimate_composition


def labelled(name, rows, cell_type):
    found = study(name).take_samples(np.array(rows))
    return replace(found, samples=found.samples.select("sample_id", cell_type=pl.lit(cell_type)))


def test_a_labs_own_types_extend_the_catalogue_and_known_targets_join_their_lineage():
    base = cultures().profiles
    skin = list(study("atlas_roadmap").samples["tissue"].eq("melanocyte").arg_true())
    own = (
        labelled("atlas_roadmap", skin[:1], "pigment"),
        labelled("macrophages_alasoo", [0, 1], "Macrophages"),
    )
    extended = ts.signatures(["cultures", *own])
    found = extended.profiles
    assert set(found.types) == {*base.types, "pigment"} and found.genes == base.genes
    assert ("blood", "Macrophages") in zip(found.cell_types, found.stages, strict=True)
    assert found.way_to("cardiac") == base.way_to("cardiac")
    for sample, expect in (
        (labelled("atlas_roadmap", skin[1:], ""), "pigment"),
        (labelled("macrophages_alasoo", [2], ""), "macrophages"),
    ):
        before, after = (estimate_composition(sample, one).samples for one in (cultures(), extended))
        assert after["purity"].item() > 0.7 > (before["purity"].item() or 0), expect


def test_a_compendium_alone_is_refused(tmp_path):
    compendium().save(tmp_path)
    with pytest.raises(TimescoreError, match="name your data sets after it"):
        ts.signatures([tmp_path])
