"""Every example of the manual, run from the page's own text; and the manual's links and figures."""

import re
import shutil
import subprocess
import sys
import tomllib
import warnings
from contextlib import chdir
from dataclasses import replace
from hashlib import sha256
from io import StringIO

import numpy as np
import polars as pl
import pytest
from dagster._core.instance.config import dagster_instance_config

from benchmarks.headlines import headlines
from tests.assets.projects import GENES, built_project, cohort, command, course, sql, states
from tests.manual import PAGES, ROOT, Reader, blocks, each
from tests.real import shared, study
from timescore_assets.project.config import read_config
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course, write_study

# These pages' examples need human cultures. Each may use what those before it made.
REAL = (
    *("README.md", "tutorial.md", "check.md", "catalogue.md", "composition.md", "targets.md", "standard.md"),
    *("compare.md", "timing.md", "delay.md", "reports.md", "library.md"),
)
# Examples that need a server, a finished project or a place in the source, and the tests that run them.
ELSEWHERE = {
    ("architecture.md", "python"): "core/checking/test_findings.py",
    ("deployment.md", "toml"): "test_manual.py",
    ("deployment.md", "yaml"): "test_manual.py",
    ("geo.md", "sh"): "assets/test_geo.py",
    ("registry.md", "python"): "assets/test_registry.py",
    ("registry.md", "sh"): "assets/test_registry.py",
    ("tables.md", "python"): "assets/test_mending.py",
    ("tables.md", "sql"): "assets/test_project_commands.py",
}


def omitted(page):
    drawings = ["mermaid", "text"] if page == "architecture.md" else []
    return [language for name, language in ELSEWHERE if name == page] + drawings


def write(path, genes, values, names):
    path.parent.mkdir(exist_ok=True)
    table = pl.DataFrame(values.round().astype(int), names, orient="row")
    table.insert_column(0, pl.Series("gene", genes)).write_csv(path, separator="\t")


def write_cultures(folder):
    """Six cardiomyocyte cultures of a lab that the catalogue lacks. 6% of the last is from stem cells."""
    cultures, stem = study("cardiomyocytes_matthews"), study("cardiac_bernardo")
    lines = ["ind2", "ind3", "ind3", "ind4", "ind5", "ind6"]
    names = [f"{line}_Vehicle_{'24h' if n == 2 else '3h'}" for n, line in enumerate(lines)]
    values = cultures.values[:, [cultures.sample_ids.index(name) for name in names]].astype(float)
    counts = dict(zip(stem.genes, stem.values[:, 0], strict=True))
    leftover = np.array([counts.get(gene, 0) for gene in cultures.genes])
    values[:, -1] = 0.94 * values[:, -1] + 0.06 * leftover * values[:, -1].sum() / leftover.sum()
    write(folder / "batch.tsv", cultures.genes, values, [f"dish_{number}" for number in range(1, 7)])
    vehicles = cultures.only(["condition=Vehicle", "treatment_time=24h"])
    for name, which in {"good": [0, 1, 3, 4, 5], "week_12": [2], "mine": [0, 1, 3]}.items():
        some = vehicles.take_samples(np.array(which))
        write(folder / name / "counts.tsv", some.genes, some.values, some.sample_ids)
        sheet = some.samples.select("sample_id", "line", cell_type=pl.lit("cardiomyocytes"))
        sheet.write_csv(folder / name / "samples.csv")


def write_courses(folder):
    """Simulated, with the names of human genes."""
    trial, human = simulate_cohort(genes=GENES), study("cardiac_GSE122380").genes[:GENES]
    names = pl.col("sample_id").replace(trial.sample_ids[0], "<script>")
    for name, dataset in {
        "course": simulate_course(genes=GENES, lines=4),
        "theirs": course(seed=5),
        "trial": replace(trial, samples=trial.samples.with_columns(names)),
    }.items():
        write(folder / name / "counts.tsv", human, dataset.values, dataset.sample_ids)
        dataset.samples.write_csv(folder / name / "samples.csv")


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Has followed the pages that need real data."""
    reader = Reader(tmp_path_factory.mktemp("manual"))
    write_cultures(reader.folder)
    write_courses(reader.folder)
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setenv("TIMESCORE_MIRROR", str(shared("downloads")))
        for page in REAL:
            reader.follow(page)
    return reader


@pytest.fixture(scope="module")
def followed(reader):
    return reader.folder


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """Has followed all other pages, so that a new example is run or fails."""
    reader = Reader(here := tmp_path_factory.mktemp("simulated"))
    for name, dataset in {"course": course(), "atlas": simulate_atlas(GENES), "batch": cohort()}.items():
        (here / name).mkdir()
        write_study(dataset, here / name)
    for name, written in (("expression", "counts.csv"), ("samples", "samples.csv")):
        pl.read_csv(here / f"batch/{name}.tsv", separator="\t").write_csv(here / written)
    first, last = (course().only([f"day={day}"]).values.mean(axis=1) for day in (0, 12))
    changes = pl.DataFrame({"gene": course().genes, "log2FoldChange": np.log2((last + 1) / (first + 1))})
    changes.with_columns(padj=0.01).write_csv(here / "deseq2_results.csv")
    ranked = changes.sort("log2FoldChange")["gene"]
    (here / "up.txt").write_text("\n".join(ranked.tail(40)))
    (here / "down.txt").write_text("\n".join(ranked.head(40)))
    for page in [page for page in PAGES if page not in REAL]:
        reader.follow(page, omitted(page))
    return reader


@pytest.mark.parametrize(("page", "language"), ELSEWHERE)
def test_an_example_that_is_left_to_another_test_is_read_by_it(page, language):
    assert f'("{page}", "{language}")' in (ROOT / "tests" / ELSEWHERE[page, language]).read_text()


@pytest.mark.parametrize(
    "example", ["sh\ncurl x", "sh\nmake nothing", "toml\n# x.toml", "sql\nFROM x", "\nx"]
)
def test_an_example_that_nothing_runs_fails(example, tmp_path, monkeypatch):
    (tmp_path / "new.md").write_text(f"```{example}\n```\n")
    monkeypatch.setitem(PAGES, "new.md", tmp_path / "new.md")
    with pytest.raises(
        (pytest.fail.Exception, AssertionError, AttributeError, subprocess.CalledProcessError)
    ):
        Reader(tmp_path).follow("new.md")


def test_inputs(simulated):
    assert re.search(r"samples +8\n.*cell_line.*The units are counts", simulated.said("inspect"), re.DOTALL)


def test_physiospace(simulated):
    for words in ("map course", "--fold-changes", "--up"):
        scores = pl.read_csv(StringIO(simulated.said(words)), separator="\t")
        assert scores.filter(contrast=scores["contrast"][-1])["signature"][0] == "heart"
    assert set(pl.read_csv(simulated.folder / "drivers.tsv", separator="\t")["contrast"]) == {"delayed"}
    assert "points most towards heart" in (simulated.folder / "mapped/report.html").read_text()
    assert (simulated.folder / "tissues/figures/dendrogram.png").is_file()


def test_platform(simulated):
    assert states(simulated.folder / "lab") == dict.fromkeys(("heart", "tissues", "batch"), "fresh")


def test_deployment(tmp_path):
    """The settings are understood. Nothing is asked of the hosts that they name."""
    (tmp_path / "timescore.toml").write_text(settings := blocks("deployment.md", "toml"))
    assert tomllib.loads(settings).items() <= vars(read_config(tmp_path)).items()
    (tmp_path / "dagster.yaml").write_text(blocks("deployment.md", "yaml"))
    assert "postgres_url" in dagster_instance_config(str(tmp_path))[0]["storage"]["postgres"]


def test_the_manuals_asset_is_the_only_step_of_the_next_run(tmp_path):
    _, asset = each("architecture.md", "python")
    script = (
        f"from timescore_assets.defs.cohorts import assets; exec({asset!r}, vars(assets))\n"
        "from timescore_assets.cli import main; main()"
    )
    project = shutil.copytree(built_project(), tmp_path / "project")
    done = subprocess.run([sys.executable, "-c", script, "run"], cwd=project, capture_output=True, text=True)
    steps = [line for line in done.stderr.splitlines() if line.startswith("cohort batch, ")]
    assert steps == each("architecture.md", "text")[-1].splitlines(), done.stderr


def test_every_file_that_the_tutorial_names_is_written(followed):
    named = re.findall(r"`([\w/]+\.(?:html|tsv|png|svg))`", PAGES["tutorial.md"].read_text())
    assert len(named) > 5
    assert [name for name in named if not (followed / name).is_file()] == []
    assert [page for page in followed.rglob("report.html") if "drawing failed" in page.read_text()] == []


def test_the_reports_find_what_was_simulated(followed):
    assert "18 of 18 samples were dated" in (followed / "dated" / "report.html").read_text()
    model = sha256((followed / "heart" / "reference.npz").read_bytes()).hexdigest()
    assert model in (followed / "dated" / "report.html").read_text()
    assert '<td class="name">&lt;script&gt;</td>' in (followed / "dated" / "report.html").read_text()
    assert pl.read_csv(followed / "lags.tsv", separator="\t")["lag"].item() == pytest.approx(2, abs=0.5)


def test_the_contaminated_dish_is_named_on_every_page(followed):
    pages = (
        "first/report.html",
        "second/report.html",
        "third/report.html",
        "lab/results/cohorts/batch/report.html",
    )
    for page in (*pages, "lab/results/index.html"):
        text = re.sub(r"<[^>]+>", "", (followed / page).read_text())
        assert "All 6 cultures are cardiac (heart muscle" in text
        assert re.search(r"\d% of the RNA is from undifferentiated cells; the limit is 1% — dish_6", text)
    assert "2025-03-14" in text
    assert "Lag behind control" in (followed / "compared" / "figures" / "lags.svg").read_text()


def test_the_comparisons_example_does_not_rank_like_conditions(followed):
    assert "drug cannot be told apart from control" in (followed / "compared" / "report.html").read_text()


def test_the_manuals_example_saves_its_figures(followed):
    assert "Our protocol" in (followed / "paper" / "figure_1.svg").read_text()
    assert (followed / "paper" / "figure_2.png").is_file()


def test_a_report_never_replaces_other_files_and_never_costs_the_scores(followed):
    before = (followed / "heart" / "report.html").read_bytes()
    with chdir(followed):
        done = command("score", "trial", "--reference", "heart", "--report", "heart", code=1)
    assert "Name a new or empty folder" in done.stderr
    assert len(done.stdout.splitlines()) == 19
    assert (followed / "heart" / "report.html").read_bytes() == before


def test_a_wrong_gmt_file_stops_a_fit_before_it_starts(followed):
    (followed / "other.gmt").write_text("set\t\tFBgn1\tFBgn2\n")
    with chdir(followed):
        done = command("fit", "course", "--out", "never", "--gene-sets", "other.gmt", code=1)
    assert "shares 0 genes" in done.stderr
    assert not (followed / "never").exists()


def test_the_librarys_example_fits_its_course(reader):
    assert float(reader.said("library.md").split()[0]) < 0.3


def test_the_projects_standard_takes_in_a_good_batch(followed):
    assert set(states(followed / "lab").values()) == {"fresh"}
    assert sql(followed / "lab", "SELECT count(*) FROM standard_members") == [(6,)]


def test_links_lead_to_files_and_their_headings():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.name, page.parent / (file or page.name), anchor)
        for page in (*PAGES.values(), ROOT / "CHANGELOG.md")
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 100
    assert [
        (page, to.name, at) for page, to, at in links if not to.exists() or (at and at not in anchors(to))
    ] == []
    assert set(PAGES) - {to.name for page, to, _ in links if page == "README.md"} == {"README.md"}


def test_the_readmes_figures_are_those_of_the_benchmarks_tables():
    shown = re.findall(r"<!-- (\w+) -->(.*?)<!--", PAGES["README.md"].read_text(encoding="utf-8"))
    assert dict(shown) == headlines()


def test_the_first_three_pages_are_ten_minutes_reading():
    pages = ("README.md", "tutorial.md", "check.md")
    assert sum(len(PAGES[page].read_text(encoding="utf-8").split()) for page in pages) <= 2200
