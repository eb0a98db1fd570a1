import gzip
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import timescore as ts
from tests.assets import geo_mock
from tests.assets.projects import (
    cohort,
    command,
    course,
    detail,
    put,
    registry,
    run,
    sql,
    states,
    table,
)
from tests.manual import each
from tests.real import shared
from timescore_assets.defs.instance import open_instance
from timescore_assets.operations.add import add_dataset
from timescore_assets.operations.demo import make_demo
from timescore_assets.project.layout import Project
from timescore_core.errors import TimescoreError, Unobtainable

REPOSITORY = Path(__file__).parents[2]


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_demo_gives_every_report_and_connects_to_nothing_beyond_loopback(demo):
    assert (demo.parent / "watch/outside").read_text() == ""
    assert set(states(demo).values()) == {"fresh"}
    links = re.findall(r'href="\./([^"]+)"', (demo / "results/index.html").read_text())
    assert len(links) == 4 and all("simulated" in (demo / "results" / link).read_text() for link in links)
    assert table(demo, "cohorts/simulated_cultures/delay.tsv")["lag"][0] == pytest.approx(2, abs=0.4)
    assert sql(demo, "FROM notes WHERE step = 'report'") == []


def test_figures_reach_mlflow_and_dagster(demo):
    ((run_id,),) = sql(demo, "SELECT run_id FROM models WHERE name = 'simulated_heart'")
    with registry(demo) as client:
        logged = {Path(file.path).name for file in client.list_artifacts(run_id, "figures")}
    assert logged and logged == {
        p.name for p in demo.glob("results/references/simulated_heart/figures/*.png")
    }
    with open_instance(Project.open(demo)) as instance:
        events = instance.get_latest_materialization_events(instance.all_asset_keys())
    reports = [event.asset_materialization for key, event in events.items() if key.path[-1] == "report"]
    assert len(reports) == 4 and all("data:image/png" in str(report.metadata) for report in reports)


def test_every_query_in_the_manual_runs_and_every_table_is_in_it(demo):
    manual = (REPOSITORY / "docs/tables.md").read_text()
    queries = each("tables.md", "sql")
    assert queries and all(sql(demo, query) for query in queries)
    tables = sql(demo, "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'")
    assert [name for (name,) in tables if f"`{name}`" not in manual] == []


def test_the_demo_stays_out_of_a_real_project(tmp_path):
    put(tmp_path, "cohorts/mine", cohort())
    with pytest.raises(TimescoreError, match="data of its own"):
        make_demo(tmp_path)


def test_the_public_project_dates_liu_on_gse122380(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMESCORE_MIRROR", str(shared("downloads")))
    command("init", tmp_path, "--public")
    given = files(tmp_path / "data")
    assert given.items() > files(REPOSITORY / "data").items()
    assert "has it already" in command("add", "compendium", "cultures", "--project", tmp_path).stderr
    (tmp_path / "timescore.toml").write_text("report = false")
    run(tmp_path)
    assert files(tmp_path / "data") == given
    checked = ts.check(tmp_path / "data/cohorts/liu", reference="GSE122380", project=tmp_path).table
    judged = sql(tmp_path, "SELECT sample_id, verdict, reasons, identity FROM verdicts ORDER BY 1")
    assert judged == sorted(checked["sample_id", "verdict", "reasons", "identity"].rows())
    assert sql(tmp_path, "SELECT DISTINCT compendium FROM verdicts") == [("cultures",)]
    assert sql(tmp_path, "SELECT count(*) FROM folds") == [(13,)]
    assert sql(tmp_path, "SELECT count(predicted_time) FROM scores") == [(32,)]
    days = dict(sql(tmp_path, "SELECT observed_time, avg(predicted_time) FROM scores GROUP BY 1"))
    assert detail(tmp_path, "liu").endswith("At an end of it, and possibly beyond: 24.")
    assert 3 < days[4] < 4 and days[30] >= 13
    top = "SELECT compendium, arg_max(signature, score) FROM physioscores WHERE contrast = '30' GROUP BY 1"
    assert dict(sql(tmp_path, top)) == {"roadmap": "heart", "cultures": "cardiac"}
    assert run(tmp_path) == 0


def test_the_public_project_is_made_even_if_the_catalogue_cannot_be_had(tmp_path, monkeypatch):
    def refuse(entry):
        raise Unobtainable(f"'{entry.name}' cannot be built.")

    monkeypatch.setattr("timescore_assets.operations.add.built", refuse)
    with pytest.warns(ts.TimescoreWarning, match="timescore add compendium cultures.*cannot be built"):
        ts.init(tmp_path, public=True)
    assert files(tmp_path / "data") == files(REPOSITORY / "data")


def test_a_folder_that_is_no_project_is_left_alone(tmp_path):
    assert "timescore init" in command("run", "--project", tmp_path, code=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_add_copies_a_file_with_its_sheet_and_options(project, tmp_path):
    source = put(tmp_path, "elsewhere", cohort(2))
    sheet = (source / "samples.tsv").rename(source / "who is who.tsv")
    options = ["--samples", sheet, "--name", "drug", "--by", "condition", "--project", project]
    command("add", "cohort", source / "expression.tsv", *options, "--against-others")
    source.rename(tmp_path / "gone")
    run(project)
    assert sql(project, "SELECT DISTINCT contrast FROM physioscores WHERE cohort = 'drug' ORDER BY 1") == [
        ("control",),
        ("delayed",),
    ]
    assert (
        "not an option of a cohort"
        in command("add", "cohort", "x", "--min-cpm", 1, "--project", project, code=1).stderr
    )


@pytest.mark.parametrize(
    ("source", "name", "given", "message"),
    [
        ("data/cohorts/batch", None, {}, "already has a cohort 'batch'"),
        ("data/cohorts/batch", "../up", {}, "cannot be the name"),
        ("data/cohorts/batch", "new", {"by": "conditon"}, "Did you mean 'condition'"),
        ("data/cohorts/batch", "new", {"by": "condition", "baseline": "contrl"}, "Did you mean 'control'"),
        ("data/cohorts/batch", "new", {"only": ["condition=delayd"]}, "Did you mean 'delayed'"),
        ("workspace.yaml", "new", {}, "workspace.yaml"),
        ("missing", None, {}, "There is no file or folder"),
    ],
)
def test_add_refuses_bad_input_and_leaves_nothing(project, source, name, given, message):
    before = sorted(project.glob("data/**/*"))
    with pytest.raises(TimescoreError, match=message):
        add_dataset(Project.open(project), "cohort", str(project / source), name, given)
    assert sorted(project.glob("data/**/*")) == before


def test_an_accession_is_fetched_once_and_its_raw_tables_can_be_queried(project, monkeypatch):
    study = cohort()
    lines = [
        '!Series_title\t"Simulated"',
        '!Series_geo_accession\t"GSE1234"',
        "\t".join(["!Sample_title", *study.sample_ids]),
        "\t".join(["!Sample_geo_accession", *(f"GSM{n}" for n in range(8))]),
        "!series_matrix_table_begin",
        "\t".join(["ID_REF", *(f"GSM{n}" for n in range(8))]),
        *("\t".join([gene, *map(str, row)]) for gene, row in zip(study.genes, study.values, strict=True)),
        "!series_matrix_table_end\n",
    ]
    with geo_mock.serving() as geo:
        monkeypatch.setenv("TIMESCORE_GEO_FTP", f"{geo.address}/ftp")
        monkeypatch.setenv("TIMESCORE_GEO_WEB", f"{geo.address}/web")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        geo.add_series("GSE1234", {"GSE1234_series_matrix.txt.gz": gzip.compress("\n".join(lines).encode())})
        command("add", "cohort", "GSE1234", "--project", project)
    assert (project / "data/cohorts/GSE1234/dataset.toml").read_text() == 'geo = "GSE1234"\n'
    run(project)
    assert sql(project, "SELECT count(predicted_time) FROM scores WHERE cohort = 'GSE1234'") == [(8,)]
    assert sql(project, 'SELECT count(*) FROM raw."cohorts/GSE1234/geo_samples"') == [(8,)]


def test_a_reference_is_added_with_its_normalised_matrix(project, tmp_path):
    study = course()
    source, matrix = put(tmp_path, "elsewhere", study), tmp_path / "vst.tsv"
    logs = pl.DataFrame(np.log2(study.values + 4), study.sample_ids, orient="row")
    logs.insert_column(0, pl.Series("gene_id", study.genes)).write_csv(matrix, separator="\t")
    settings = {"normalized": matrix, "report": True, "validate": False}
    add_dataset(Project.open(project), "reference", str(source), "supplied", settings)
    matrix.unlink()
    run(project)
    assert (project / "results/references/supplied/figures/trajectory.png").exists()
    assert set(states(project).values()) == {"fresh"}
    assert sql(project, "FROM notes WHERE against = 'supplied' AND note LIKE '%normalised matrix%'")
    named = "SELECT step FROM steps JOIN inputs USING (fingerprint) WHERE file = 'dataset.toml: normalized'"
    assert ("model",) in sql(project, named) and ("raw_tables",) not in sql(project, named)
