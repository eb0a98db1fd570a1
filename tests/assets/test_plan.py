"""A run plans again after each batch, and reads only the cohorts that may have changed."""

import shutil
import time

import pytest

from tests.assets.projects import plan, registry
from timescore_assets.freshness.work import pending_work
from timescore_assets.project import checksums


def edit(project):
    with (project / "data/cohorts/batch/samples.tsv").open("a") as sheet:
        sheet.write("\n")


def configure(project):
    (project / "data/cohorts/batch/dataset.toml").write_text("min_purity = 1")


def remove_a_step(project):
    shutil.rmtree(next(project.glob(".timescore/store/cohorts/batch/verdicts-*")))


def remove_a_champion(project):
    with registry(project) as client:
        client.delete_registered_model("compendium.tissues")


def forget(project):
    (project / ".timescore/dagster/shown/cohorts/batch/summary.json").unlink()


@pytest.mark.parametrize("change", [edit, configure, remove_a_step, remove_a_champion, forget])
def test_a_plan_made_anew_is_what_a_first_one_would_be(project, monkeypatch, change):
    def due(one):
        works = pending_work([one.recipe("cohort", "batch")], one.store)
        return [step.fingerprint for work in works for step in work.steps]

    monkeypatch.setattr(checksums, "_SETTLED_SECONDS", 0)
    first = plan(project)
    assert first.recipes[-1] is first.anew().recipes[-1] and not due(first)
    time.sleep(0.05)  # the file system's clock moves in steps
    change(project)
    assert due(first.anew()) == due(plan(project)) != []
