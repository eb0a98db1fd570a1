"""The tutorial's commands and the reports manual's example, run as they are written."""

import re
import runpy
import shlex
from contextlib import chdir
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import polars as pl
import pytest

from tests.assets.projects import command
from tests.real import study
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course

DOCS = Path(__file__).parents[1] / "docs"
GENES = 800


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    folder, batch = tmp_path_factory.mktemp("tutorial"), simulate_cohort(genes=GENES)
    names = pl.col("sample_id").replace(batch.sample_ids[0], "<script>")
    datasets = {
        "course": simulate_course(genes=GENES, lines=4),
        "atlas": simulate_atlas(GENES),
        "batch": replace(batch, samples=batch.samples.with_columns(names)),
    }
    human = pl.Series("gene", study("cardiac_GSE122380").genes[:GENES])
    for name, dataset in datasets.items():
        (folder / name).mkdir()
        counts = pl.DataFrame(dataset.values.astype(int), dataset.sample_ids).insert_column(0, human)
        counts.write_csv(folder / name / "counts.csv")
        dataset.samples.write_csv(folder / name / "samples.csv")
    with chdir(folder):
        for line in blocks("tutorial.md", "sh").splitlines():
            command(*shlex.split(line)[1:])
    return folder


def test_every_file_that_the_tutorial_names_is_written(followed):
    named = re.findall(r"`([\w/]+\.(?:html|tsv|png|svg))`", (DOCS / "tutorial.md").read_text())
    assert len(named) > 5
    assert [name for name in named if not (followed / name).is_file()] == []
    assert [page for page in followed.rglob("report.html") if "drawing failed" in page.read_text()] == []


def test_the_reports_find_what_was_simulated(followed):
    assert "18 of 18 samples were dated" in (followed / "dated" / "report.html").read_text()
    model = sha256((followed / "heart" / "reference.npz").read_bytes()).hexdigest()
    assert model in (followed / "dated" / "report.html").read_text()
    assert "points most towards heart" in (followed / "mapped" / "report.html").read_text()
    assert (followed / "tissues" / "figures" / "dendrogram.png").is_file()
    cohort = (followed / "lab" / "results" / "cohorts" / "batch" / "report.html").read_text()
    assert float(re.search(r"delayed runs ([\d.]+) days behind control", cohort)[1]) == pytest.approx(
        2, abs=0.5
    )
    assert "at a false discovery rate of 0.1." in cohort
    assert "<td>&lt;script&gt;</td>" in cohort


def test_the_manuals_example_saves_its_figures(followed):
    (followed / "example.py").write_text(blocks("reports.md", "python"))
    with chdir(followed):
        runpy.run_path("example.py")
    assert "Our protocol" in (followed / "paper" / "figure_1.svg").read_text()
    assert (followed / "paper" / "figure_2.png").is_file()


def test_a_report_never_replaces_other_files_and_never_costs_the_scores(followed):
    before = (followed / "heart" / "report.html").read_bytes()
    with chdir(followed):
        done = command("score", "batch", "--reference", "heart", "--report", "heart", code=1)
    assert "Name a new or empty folder" in done.stderr
    assert len(done.stdout.splitlines()) == 19
    assert (followed / "heart" / "report.html").read_bytes() == before


def test_a_wrong_gmt_file_stops_a_fit_before_it_starts(followed):
    (followed / "other.gmt").write_text("set\t\tFBgn1\tFBgn2\n")
    with chdir(followed):
        done = command("fit", "course", "--out", "never", "--gene-sets", "other.gmt", code=1)
    assert "shares 0 genes" in done.stderr
    assert not (followed / "never").exists()
