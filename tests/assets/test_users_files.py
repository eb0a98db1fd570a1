"""Timescore replaces or deletes only what it wrote."""

import gc
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from tests.assets.projects import (
    GENES,
    TIMESCORE,
    cohort,
    command,
    course,
    plan,
    put,
    run,
    sql,
    states,
)
from tests.forks import started
from timescore_assets.cli import main
from timescore_assets.library.outputs import require_safe
from timescore_assets.project.addresses import Addresses
from timescore_assets.publishing.results import publish
from timescore_core import Compendium, Fit, TimescoreError, build_compendium, fit_reference
from timescore_core.simulate import simulate_atlas

QUICK = ("--no-report", "--no-validate")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    put(folder, "course", course())
    put(folder, "cohort", cohort())
    put(folder, "atlas", simulate_atlas(GENES))
    fit_reference(course()).save(folder / "data/heart")
    build_compendium(simulate_atlas(GENES)).save(folder / "data/tissues")
    return folder / "data"


@pytest.fixture
def here(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "here"))
    return tmp_path / "here"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score cohort/expression.tsv --out cohort/expression.tsv", "is an input"),
        ("score cohort/expression.tsv --samples cohort/samples.tsv --out cohort/samples.tsv", "is an input"),
        ("score cohort/expression.tsv --out link.tsv", "is an input"),
        ("score cohort --out cohort/scores.tsv", "part of the data set"),
        ("score cohort --report cohort/report", "part of the data set"),
        ("score cohort --report cohort/report.html", "part of the data set"),
        ("score cohort --out heart/genes.tsv", "no record of writing"),
        ("score cohort --out course/samples.tsv", "no record of writing"),
        ("score cohort --report heart", "holds other files"),
        ("delay cohort --by condition --baseline control --out a.tsv --genes a.tsv", "Two tables"),
    ],
)
def test_no_output_replaces_an_input_or_spoils_its_data_set(here, arguments, message):
    (here / "link.tsv").symlink_to("cohort/expression.tsv")
    before = contents(here)
    assert message in command(*arguments.split(), "--reference", "heart", code=1).stderr
    assert contents(here) == before


def refusal(monkeypatch, arguments):
    monkeypatch.setattr(sys, "argv", ["timescore", *arguments.split()])
    monkeypatch.setattr(gc, "freeze", lambda: None)
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ("--out x --report x", "A table and the report cannot both be written to x."),
        ("--out x.html --report x.html", "A table and the report cannot both"),
        ("--out x/figures/a.tsv --report x", "figures and a table cannot both"),
        ("--out loop/scores.tsv", "loop"),
        ("--report loop", "loop"),
        ("--out /dev/full", "/dev/full: No space left on device."),
    ],
)
def test_an_output_that_cannot_be_is_named_and_nothing_is_written(here, monkeypatch, outputs, message):
    (here / "loop").symlink_to("loop")
    before = contents(here)
    assert message in refusal(monkeypatch, f"score cohort --reference heart {outputs}")
    assert contents(here) == before


def test_a_refused_report_says_that_it_alone_is_not_written(here, monkeypatch):
    said = refusal(monkeypatch, "score cohort --reference heart --out scores.tsv --report course")
    assert said.startswith("Error: The report is not written.") and (here / "scores.tsv").exists()


def test_a_lack_of_memory_or_of_room_for_the_printed_table_gets_a_message(here, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert "standard output: No space left" in refusal(patch, "score cohort --reference heart")
    monkeypatch.setattr(np, "load", lambda *_, **__: np.empty(2**59))
    assert "There is not enough memory" in refusal(monkeypatch, "score cohort --reference heart")


def test_a_looping_link_in_a_project_fails_only_that_data_set(project):
    (project / "data/cohorts/loop").symlink_to("loop")
    assert states(project) == {"heart": "fresh", "tissues": "fresh", "batch": "fresh", "loop": "failed"}


def test_no_file_of_a_model_is_both_its_input_and_its_output(here):
    with pytest.raises(TimescoreError, match="is an input"):
        require_safe([here / "heart/genes.tsv"], {}, model=(here / "heart", "reference"))


def test_a_file_named_alone_does_not_let_an_output_spoil_its_data_set(here):
    asked = [here / "cohort/expression.tsv"], {}, [here / "cohort/scores.tsv"]
    with pytest.raises(TimescoreError, match="part of the data set"):
        require_safe(*asked)
    (here / "cohort/dataset.toml").unlink()  # now it is any folder that the user works in
    require_safe(*asked)


def test_an_output_is_replaced_until_the_user_edits_it(here):
    for source in ("cohort", "course"):
        printed = command("score", source, "--reference", "heart").stdout
        command("score", source, "--reference", "heart", "--out", "scores.tsv")
        assert (here / "scores.tsv").read_text() == printed
    (here / "scores.tsv").write_text(f"{printed}my remark\n")
    command("score", "cohort", "--reference", "heart", "--out", "scores.tsv", code=1)
    assert (here / "scores.tsv").read_text().endswith("my remark\n")


def test_a_pipe_or_device_is_written_to(here):
    score = [TIMESCORE, "score", "cohort", "--reference", "heart", "--out"]
    os.mkfifo("pipe")
    with subprocess.Popen([*score, "pipe"]) as process:
        assert (here / "pipe").read_text().count("\n") == 9
    assert process.returncode == 0 and (here / "pipe").is_fifo()
    (here / "log").write_text("earlier\n")
    with (here / "log").open("a") as log:
        subprocess.run([*score, "/dev/stdout"], stdout=log, check=True)
    assert (here / "log").read_text().startswith("earlier\nsample_id")


def test_a_refit_removes_its_old_figures_and_never_moves_the_users(here):
    command("fit", "course", "--no-validate", "--out", "ref")
    mine = [here / "ref/figures/mine.png", here / "ref/locked/notes.txt", here / "ref/figures/heatmap.svg"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (here / "ref/locked").chmod(0o555)
    changed = [path.stat().st_ctime_ns for path in (*mine, here / "ref/locked")]  # which a rename changes
    command("fit", "course", *QUICK, "--out", "ref")
    assert [path.stat().st_ctime_ns for path in (*mine, here / "ref/locked")] == changed
    assert sorted(path.name for path in here.glob("ref/figures/*")) == ["heatmap.svg", "mine.png"]
    assert not (here / "ref/report.html").exists()


@pytest.mark.parametrize(
    ("marker", "arguments"),
    [("reference.json", "fit course --out"), ("report.json", "score cohort --reference heart --report")],
)
def test_a_files_name_does_not_make_a_folder_ours(here, marker, arguments):
    (here / "mine/figures").mkdir(parents=True)
    for name in (marker, "figures/a.png"):
        (here / "mine" / name).write_text("{}")
    before = contents(here)
    assert "holds other files" in command(*arguments.split(), "mine", code=1).stderr
    assert contents(here) == before


def test_the_library_saves_over_none_of_the_users_files(inputs, tmp_path):
    for name in ("genes.tsv", "compendium.json"):
        (tmp_path / name).write_text("mine")
    for model in (Fit.load(inputs / "heart"), Compendium.load(inputs / "tissues")):
        with pytest.raises(TimescoreError, match="would replace"):
            model.save(tmp_path)
    assert set(contents(tmp_path).values()) == {b"mine"}


def test_a_project_writes_beside_the_users_files_until_they_go(tmp_path):
    (tmp_path / "results").mkdir()
    for name in ("index.html", "timescore.duckdb"):
        (tmp_path / "results" / name).write_text("mine")
    command("init", tmp_path)
    for _ in range(2):
        assert "index.timescore.html" in command("status", "--project", tmp_path).stderr
    assert {(tmp_path / "results" / name).read_text() for name in ("index.html", "timescore.duckdb")} == {
        "mine"
    }
    assert Addresses.of(plan(tmp_path).project).page().endswith("/index.timescore.html")
    (tmp_path / "results/index.timescore.html").write_text("edited")
    states(tmp_path)
    (copy,) = tmp_path.glob("results/index.timescore.edited-*.html")
    assert copy.read_text() == "edited"
    copy.unlink()
    (tmp_path / "results/index.html").unlink()
    states(tmp_path)
    assert [path.name for path in tmp_path.glob("results/*.html")] == ["index.html"]


def test_an_edited_result_is_written_again_and_the_edit_is_kept(project):
    scores = project / "results/cohorts/batch/scores.tsv"
    sound = scores.read_text()
    scores.write_text(f"{sound}my remark\n")
    run(project)
    (copy,) = scores.parent.glob("scores.edited-*.tsv")
    assert (scores.read_text(), copy.read_text()) == (sound, f"{sound}my remark\n")


def test_an_edited_result_that_goes_out_of_date_does_not_keep_its_name(project):
    scores, counts = (
        project / "results/cohorts/batch/scores.tsv",
        project / "data/cohorts/batch/expression.tsv",
    )
    sound, values = scores.read_text(), counts.read_text()
    scores.write_text("edited")
    counts.write_text("broken")
    states(project)
    counts.write_text(values)
    states(project)
    (copy,) = scores.parent.glob("scores.*.tsv")
    assert (scores.read_text(), copy.read_text()) == (sound, "edited")


def test_a_folder_that_cannot_be_written_is_named_and_holds_up_no_other(project):
    shutil.rmtree(project / "results")
    (project / "results/compendia").mkdir(parents=True)
    (mine := project / "results/compendia/tissues").write_text("mine")
    (warning,) = publish(plan(project)).warnings
    assert "would replace results/compendia/tissues, " in warning and mine.read_text() == "mine"
    assert sql(project, "SELECT count(*) FROM scores") == [(8,)]
    mine.unlink()
    assert publish(plan(project)).warnings == [] and (mine / "compendium.json").exists()


_NAMES = (
    *("reference.json", "reference.npz", "compendium.json", "report.json", "report.html", "index.html"),
    *("genes.tsv", "scores.tsv", "signatures.tsv", "timescore.duckdb", "OUT_OF_DATE.txt", "notes.txt"),
    *("figures/mine.png", "figures/timeline.png", "page_figures/mine.tsv", ".staging-mine/notes.txt"),
)
_FOLDERS = ("out", "heart", "tissues", "results", "results/cohorts/batch", "results/cohorts/second")
_COMMANDS = (
    "fit course --no-report --no-validate --out {folder}",
    "fit course --no-report --group nonesuch --out {folder}",
    "signatures atlas --no-report --out {folder}",
    "score cohort --reference heart --out {folder}/{name}",
    "score cohort --reference heart --report {folder}",
    "map cohort --compendium tissues --out {folder}/{name} --drivers-out {folder}/drivers.tsv",
    "delay cohort --reference heart --by condition --baseline control --genes {folder}/{name}",
    "compare --out {folder}/{name}",
    "add cohort cohort --name third",
    "init",
    "status",
    "run",
    "run",
    "clean",
)


@pytest.mark.parametrize("seed", range(8))
def test_after_any_command_however_it_ends_the_users_files_are_unchanged(project, inputs, seed):
    chance = random.Random(seed)
    shutil.copytree(inputs, project, dirs_exist_ok=True)
    put(project, "cohorts/second", cohort(2))
    if chance.random() < 0.5:
        shutil.rmtree(project / "data/cohorts/batch")
    if chance.random() < 0.5:
        shutil.rmtree(project / "results")
    mine = {
        p: text
        for name in ("data", "course", "cohort", "atlas")
        for p, text in contents(project / name).items()
    }
    for arguments in chance.sample(_COMMANDS, 6):
        stored = [path.relative_to(project) for path in sorted(project.glob(".timescore/store/*/*/[!.]*/"))]
        for _ in range(6):
            path = project / chance.choice(_FOLDERS) / chance.choice(_NAMES)
            path = project / chance.choice(stored) / "notes.txt" if chance.random() < 0.2 else path
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(mine.setdefault(path, chance.randbytes(20)))
        typed = arguments.format(folder=chance.choice(_FOLDERS), name=chance.choice(_NAMES)).split()
        with chdir(project):
            process = started(*typed)
        if chance.random() < 0.4:
            time.sleep(chance.uniform(0, 2))
            process.kill()
        process.join()
        assert {path: path.read_bytes() for path in mine} == mine, typed
