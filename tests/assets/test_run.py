import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import fields, replace

import dagster as dg
import mlflow
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.assets.projects import (
    COHORT_ASSETS,
    COURSE,
    GENES,
    TIMESCORE,
    cohort,
    command,
    course,
    dagster_runs,
    detail,
    plan,
    put,
    results,
    run,
    sql,
    states,
    table,
    work_since,
)
from tests.forks import started
from timescore_assets.defs import caching, resources
from timescore_assets.defs.cohorts import stored
from timescore_assets.defs.instance import open_instance
from timescore_assets.project.layout import Project
from timescore_core.errors import TimescoreError
from timescore_core.library import fit_reference
from timescore_core.simulate import simulate_atlas, simulate_cohort
from timescore_core.timing.options import FitOptions
from timescore_core.timing.scoring.scores import score


def test_the_platform_gives_the_scores_that_the_library_gives(built):
    expected = score(cohort(), fit_reference(course(), FitOptions(**COURSE)).reference).table
    found = table(built, "cohorts/batch/scores.tsv")
    columns = ["sample_id", "predicted_time", "lower", "upper", "status"]
    assert_frame_equal(found[columns], expected[columns])
    assert sql(built, f"SELECT {', '.join(columns)} FROM scores") == expected[columns].rows()


def test_the_raw_values_and_the_sheet_can_be_queried(built):
    study = cohort()
    rows = sql(
        built,
        "SELECT gene_id, value FROM expression WHERE name = 'batch' AND sample_id = ?",
        study.sample_ids[2],
    )
    assert dict(rows) == dict(zip(study.genes, study.values[:, 2], strict=True))
    joined = "FROM scores s JOIN samples m ON m.name = s.cohort AND m.sample_id = s.sample_id"
    assert sql(built, f"SELECT count(*) {joined} WHERE fields['condition'] = 'delayed'") == [(4,)]


def test_every_score_leads_to_its_model_and_to_the_checksums_of_both_inputs(built):
    found = sql(
        built,
        """SELECT DISTINCT m.version, c.sha256, r.sha256 FROM scores s
           JOIN models m ON m.fingerprint = s.model_fingerprint AND m.version = s.model_version
           JOIN inputs c ON c.fingerprint = s.fingerprint AND c.file = 'expression.tsv'
           JOIN inputs r ON r.fingerprint = m.fingerprint AND r.file = 'expression.tsv'""",
    )
    files = (built / "data" / path / "expression.tsv" for path in ("cohorts/batch", "references/heart"))
    assert found == [(1, *(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))]


def test_assets_show_figures_a_preview_the_notes_their_run_and_their_checks(built):
    with open_instance(Project.open(built)) as instance:
        events = instance.get_latest_materialization_events(instance.all_asset_keys())
        shown = {key.to_user_string(): event.asset_materialization.metadata for key, event in events.items()}
        checks = [
            record.event_log_entry.dagster_event.event_specific_data
            for one in instance.get_runs()
            for record in instance.get_records_for_run(
                one.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION
            ).records
        ]
    scores = shown["cohorts/timing_scores_on_heart"]
    assert scores["dagster/partition_row_count"].value == len(scores["preview"].records) == 8
    ((run_id,),) = sql(built, "SELECT run_id FROM models WHERE name = 'heart'")
    assert run_id in scores["MLflow run of reference heart, version 1"].url
    assert "counts" in shown["cohorts/raw_tables"]["notes"].value
    assert 0 < shown["references/heart/validation"]["mae"].value < 1
    names = {
        "depth",
        "gene_overlap",
        "validation_error",
        "interval_coverage",
        "undated_share",
        "reference_error",
        "cultures_pass",
    }
    assert {check.check_name for check in checks} == {*names, "time_unit"}


def test_a_run_with_nothing_to_do_imports_none_of_the_engines(project):
    run(project)
    before = len(dagster_runs(project))
    for file in project.glob("data/*/*/*"):
        file.touch()
    settings = project / "data/references/heart/dataset.toml"
    settings.write_text(f"# A comment changes nothing.\n{settings.read_text()}")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", TIMESCORE, "run"],
        cwd=project,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert {"timescore_assets.freshness.plan", "Nothing to do."} <= imported
    assert not imported & {"mlflow", "duckdb", "numba", "matplotlib"}
    assert len(dagster_runs(project)) == before


def test_exactly_the_work_that_follows_from_a_change_is_done(project):
    def work():
        before = len(dagster_runs(project))
        run(project)
        return work_since(project, before)

    put(project, "cohorts/second", cohort(2))
    assert work() == [("cohort second", COHORT_ASSETS)]

    (project / "data/cohorts/second/dataset.toml").write_text("fraction = 0.1")
    assert work() == [("cohort second", {"physioscores_on_tissues", "summary", "verdicts"})]

    (project / "data/references/heart/dataset.toml").write_text('group = "cell_line"\nmin_range = 0.7')
    assert states(project) == {"heart": "stale", "tissues": "fresh", "batch": "stale", "second": "stale"}
    rescoring = {"timing_scores_on_heart", "summary", "verdicts"}
    assert work() == [
        ("reference heart", {"temporal_genes", "trajectory", "fold_trajectories", "validation", "model"}),
        ("cohort batch", rescoring),
        ("cohort second", rescoring),
    ]

    (project / "results/cohorts/second/my notes.txt").write_text("mine")
    shutil.rmtree(project / "data/cohorts/second")
    assert work() == []
    assert sql(project, "SELECT DISTINCT cohort FROM scores") == [("batch",)]
    assert [path.name for path in (project / "results/cohorts/second").iterdir()] == ["my notes.txt"]


def test_a_bad_data_set_fails_alone_and_once_and_its_old_results_are_not_current(project):
    expression = project / "data/cohorts/batch/expression.tsv"
    good, scores = expression.read_text(), (project / "results/cohorts/batch/scores.tsv").read_bytes()
    expression.write_text(good + "BROKEN" + "\t-5\toops" * 4 + "\n")
    put(project, "cohorts/sound", cohort(2))
    assert "cohort batch failed" in command("run", "--project", project, code=1).stderr
    assert states(project) == {"heart": "fresh", "tissues": "fresh", "batch": "failed", "sound": "fresh"}
    assert "oops" in command("status", "--project", project).stdout
    assert "oops" in (project / "results/index.html").read_text()
    assert sql(project, "SELECT DISTINCT cohort FROM scores") == [("sound",)]
    assert (project / "results/cohorts/batch/scores.tsv").read_bytes() == scores
    assert "scores.tsv" in (project / "results/cohorts/batch/OUT_OF_DATE.txt").read_text()
    assert run(project) == 0

    expression.write_text(good)
    run(project)
    assert states(project)["batch"] == "fresh"
    assert not (project / "results/cohorts/batch/OUT_OF_DATE.txt").exists()


def test_a_broken_reference_leaves_its_champion_at_work(project):
    (project / "data/references/heart/dataset.toml").write_text('gruop = "cell_line"')
    put(project, "cohorts/second", cohort(2))
    run(project)
    assert states(project) == {"heart": "failed", "tissues": "fresh", "batch": "fresh", "second": "fresh"}
    assert "Did you mean 'group'" in detail(project, "heart")
    assert "from earlier inputs" in detail(project, "heart")


def test_a_mistyped_column_fails_the_cohort_and_keeps_its_scores(project):
    (project / "data/cohorts/batch/dataset.toml").write_text('by = "conditon"\nbaseline = "control"')
    run(project)
    assert states(project)["batch"] == "failed"
    assert "Did you mean 'condition'" in detail(project, "batch")
    assert sql(project, "SELECT count(*) FROM scores") == [(8,)]


def test_a_change_in_a_linked_folder_is_noticed(project, tmp_path):
    elsewhere = put(tmp_path, "elsewhere", cohort())
    (project / "data/cohorts/linked").mkdir()
    (project / "data/cohorts/linked/run").symlink_to(elsewhere)
    run(project)
    assert states(project)["linked"] == "fresh"
    shutil.copytree(put(tmp_path, "other", cohort(2)), elsewhere, dirs_exist_ok=True)
    assert states(project)["linked"] == "stale"


def test_a_stage_in_place_of_a_time_costs_no_result(project):
    study = cohort()
    samples = study.samples.with_columns(pl.col("day").replace("4", "mesoderm"))
    put(project, "cohorts/staged", replace(study, samples=samples), baseline="mesoderm")
    run(project)
    assert sql(project, "SELECT count(predicted_time) FROM scores WHERE cohort = 'staged'") == [(8,)]
    assert sql(project, "SELECT DISTINCT contrast FROM physioscores WHERE cohort = 'staged'") == [("8",)]


def test_marking_values_as_fold_changes_reads_them_again_and_none_is_dated(project):
    study, folder = cohort(), project / "data/cohorts/changes"
    folder.mkdir()
    changes = np.log2((study.values[:, -1] + 1) / (study.values[:, 0] + 1))
    rows = pl.DataFrame({"gene_id": [*study.genes, "TWICE", "TWICE"], "drug": [*changes, 3, -1]})
    rows.write_csv(folder / "changes.tsv", separator="\t")
    for setting, twice in (("", 3), ("fold_changes = true", 1), ("signed = true", 1)):
        (folder / "dataset.toml").write_text(f'units = "log"\n{setting}')
        run(project)
        assert sql(project, "SELECT value FROM expression WHERE gene_id = 'TWICE'") == [(twice,)]
        assert bool(sql(project, "FROM scores WHERE cohort = 'changes'")) == (twice == 3)
    refused = command("score", folder, "--reference", "heart", "--project", project, code=1)
    assert "have no date" in refused.stderr


def test_a_step_reads_no_setting_that_is_not_in_its_fingerprint(project, monkeypatch):
    asked, undeclared = set(), {}

    class Watched(dict):
        def __contains__(self, key):
            asked.add(key)
            return super().__contains__(key)

        def __getitem__(self, key):
            asked.add(key)
            return super().__getitem__(key)

        def get(self, key, default=None):
            return self[key] if key in self else default  # noqa: SIM401

    compute = caching.compute

    def watching(plan, step, *rest):
        asked.clear()
        dataset = replace(step.dataset, settings=Watched(step.dataset.settings))
        output = compute(plan, replace(step, dataset=dataset), *rest)
        declared = {option.name for cls in step.declared for option in fields(cls)}
        # These two count through `signed`, which they imply.
        undeclared[dataset.kind, step.asset.name] = asked - declared - {"fold_changes", "ready_made"}
        return output

    monkeypatch.setattr(caching, "compute", watching)
    put(project, "references/heart", course(seed=5), **COURSE)
    put(project, "compendia/tissues", simulate_atlas(GENES, seed=9))
    put(project, "cohorts/drug", cohort(2), by="condition", baseline="control", **COURSE)
    run(project)
    for model in ("references/heart", "compendia/tissues"):  # so that no other step declares its options
        shutil.rmtree(project / "data" / model)
    put(project, "cohorts/drug", cohort(2), by="condition", report=True)
    run(project)
    assert {("reference", "model"), ("cohort", "delay_tissues"), ("cohort", "report")} <= undeclared.keys()
    assert {step: names for step, names in undeclared.items() if names} == {}


def test_a_cohort_is_warned_of_an_unvalidated_reference(project):
    shutil.rmtree(project / "data/references/heart")
    put(project, "references/quick", course(), **COURSE, validate=False)
    run(project)
    assert sql(project, "SELECT passed, finding FROM checks WHERE check_name = 'reference_error'") == [
        (False, "Dated on quick. The reference is unvalidated: its error is unknown.")
    ]


def test_half_copied_files_wait(project):
    text = (project / "data/cohorts/batch/expression.tsv").read_text()
    put(project, "cohorts/by_name", cohort(2))
    (project / "data/cohorts/by_name/more.tsv.part").touch()
    with (project / "data/cohorts/open.tsv").open("w") as copy:
        copy.write(text[: text.index("SIM00600")])
        copy.flush()
        command("run", "--project", project)
        assert sql(project, "SELECT name FROM datasets WHERE state = 'waiting'") == [("by_name",), ("open",)]
        copy.write(text[text.index("SIM00600") :])
    run(project)
    assert sql(project, "SELECT count(DISTINCT gene_id) FROM expression WHERE name = 'open'") == [(GENES,)]


def test_a_file_that_changes_while_it_is_read_stores_nothing_under_its_old_checksum(project, monkeypatch):
    folder, load_chunks = put(project, "cohorts/second", cohort(2)), resources.load_chunks

    def overtaken(*arguments):
        monkeypatch.undo()
        put(project, "cohorts/second", cohort(3))
        return load_chunks(*arguments)

    monkeypatch.setattr(resources, "load_chunks", overtaken)
    run(project)
    assert states(project)[folder.name] == "fresh"
    assert sql(project, "SELECT count(*) FROM steps WHERE name = 'second' AND step = 'raw_tables'") == [(1,)]


def test_a_cohort_is_declined_by_one_model_and_scored_by_the_others(project):
    def mouse(study):
        return replace(study, genes=tuple(f"Mus{gene}" for gene in study.genes))

    put(project, "references/mouse", mouse(course()), **COURSE)
    put(project, "cohorts/worm", replace(cohort(), genes=tuple(f"unc-{n}" for n in range(GENES))))
    put(project, "cohorts/lone", cohort().take_samples(np.array([0])))
    run(project)
    found = {row["name"]: row for row in json.loads(command("status", "--project", project, "--json").stdout)}
    assert {name: found[name]["state"] for name in ("batch", "lone", "worm")} == {
        "batch": "fresh",
        "lone": "fresh",
        "worm": "failed",
    }
    assert any(text.startswith("No timing scores on mouse") for text in found["batch"]["warnings"])
    assert sql(project, "SELECT DISTINCT cohort, reference FROM scores ORDER BY 1") == [
        ("batch", "heart"),
        ("lone", "heart"),
    ]
    assert (
        "single sample"
        in sql(project, "SELECT note FROM notes WHERE name = 'lone' AND step = 'physioscores'")[0][0]
    )


def test_the_best_reference_gives_the_delay_and_the_remaining_difference_names_a_tissue(project):
    put(project, "references/a_liver", course("liver", seed=3), **COURSE)
    put(project, "compendia/other", simulate_atlas(GENES, seed=9))
    study, atlas = simulate_cohort(genes=GENES, lines=5, times=(5, 7, 9)), simulate_atlas(GENES)
    brain = atlas.only(["tissue=brain"]).values.mean(axis=1, keepdims=True)
    mixed = study.values + np.round(0.04 * brain * (study.samples["condition"] == "delayed").to_numpy())
    put(project, "cohorts/drug", replace(study, values=mixed), by="condition", baseline="control", **COURSE)
    run(project)
    assert sql(project, "SELECT reference FROM reference_ranking WHERE cohort = 'drug' AND best") == [
        ("heart",)
    ]
    assert table(project, "cohorts/drug/scores.tsv")["reference"][0] == "heart"
    assert sql(project, "SELECT outcome FROM conditions") == [("worse",)]
    assert sql(project, "SELECT outcome FROM differences WHERE measure = 'brain-like genes'") == [("worse",)]
    assert "delayed is worse than control" in (project / "results/cohorts/drug/conditions.tsv").read_text()
    ((reference, lag),) = sql(project, "SELECT reference, lag FROM delay")
    assert reference == "heart" and lag == pytest.approx(2, abs=0.6)
    assert sql(project, "SELECT compendium, points_to FROM delay_tissues ORDER BY 1") == [
        ("other", "brain"),
        ("tissues", "brain"),
    ]
    assert sql(
        project, "SELECT compendium, atlas, avg(agrees::INT) FROM tissue_naming GROUP BY ALL ORDER BY 1"
    ) == [("other", "tissues", 1), ("tissues", "other", 1)]


def test_a_cohort_in_chunks_gets_the_same_scores_and_is_never_held_whole(project, monkeypatch):
    load_chunks = resources.load_chunks

    def in_threes(*arguments):
        (study,) = load_chunks(*arguments)
        return (study.take_samples(part) for part in np.array_split(np.arange(8), 3))

    monkeypatch.setattr(resources, "load_chunks", in_threes)
    monkeypatch.setattr(stored, "MAX_VALUES", 4 * GENES)
    put(project, "cohorts/archive", cohort())
    put(project, "cohorts/part", cohort(), only=["condition=control"])
    run(project)
    query = "SELECT * EXCLUDE (cohort, fingerprint) FROM scores WHERE cohort = ?"
    assert sql(project, query, "archive") == sql(project, query, "batch")
    values = "SELECT sample_id, gene_id, value FROM expression WHERE name = ? ORDER BY ALL"
    assert sql(project, values, "archive") == sql(project, values, "batch")
    assert sql(project, "SELECT DISTINCT cohort FROM physioscores ORDER BY 1") == [("batch",), ("part",)]
    assert sql(project, "SELECT name FROM notes WHERE note LIKE '%too many%'") == [("archive",)]


def test_names_stay_text_everywhere(built, tmp_path):
    project = shutil.copytree(built, tmp_path / "it's [a] project=1 #50% é")
    odd = '=Bob\'s <script> "心": 1; DROP TABLE scores'
    study = cohort()
    samples = study.samples.with_columns(sample_id="=" + pl.col("sample_id"), **{"a'b": pl.lit("<b>")})
    put(project, f"cohorts/{odd}", replace(study, samples=samples))
    for name in (odd, "a-b", "a_b"):
        put(project, f"references/{name}", course(), **COURSE, validate=False)
    run(project)
    assert set(states(project).values()) == {"fresh"}
    assert sql(project, "SELECT count(*) FROM scores WHERE cohort = ? AND reference = ?", odd, odd) == [(8,)]
    assert sql(project, "SELECT count(*) FROM expression WHERE name = ? AND kind = 'cohort'", odd) == [
        (8 * GENES,)
    ]
    assert "<script> " not in (project / "results/index.html").read_text()
    assert (
        "\t=" not in (text := (project / "results/cohorts" / odd / "scores.tsv").read_text())
        and "\n=" not in text
    )


@pytest.mark.parametrize("moved", [False, True])
def test_a_project_that_is_copied_or_moved_reads_nothing_from_the_old_place(project, tmp_path, moved):
    run(project)
    expected = results(project)
    new = (shutil.move if moved else shutil.copytree)(project, tmp_path / "elsewhere")
    assert command("status", "--project", new).stdout.count(" fresh ") == 3
    shutil.rmtree(project, ignore_errors=True)
    assert results(new) == expected
    assert sql(new, "SELECT count(*) FROM expression WHERE name = 'batch'") == [(8 * GENES,)]
    client = mlflow.MlflowClient(*[plan(new).registry.tracking_uri] * 2)
    source = client.get_model_version_download_uri("heart", "1")
    assert source.startswith(new.as_uri())
    assert (
        len(
            mlflow.pyfunc.load_model(source).predict(
                pl.read_csv(new / "data/cohorts/batch/expression.tsv", separator="\t").to_pandas()
            )
        )
        == 8
    )
    assert run(new) == 0


def test_deleted_results_come_back_without_any_work(project):
    expected = results(project)
    shutil.rmtree(project / "results")
    assert run(project) == 0
    assert results(project) == expected


def test_results_that_outlive_the_store_are_marked_or_removed(project):
    shutil.rmtree(project / ".timescore")
    shutil.rmtree(project / "data/compendia/tissues")
    assert states(project) == {"heart": "stale", "batch": "stale"}
    assert "scores.tsv" in (project / "results/cohorts/batch/OUT_OF_DATE.txt").read_text()
    assert not (project / "results/compendia/tissues").exists()


def test_two_runs_at_once_and_an_open_session_all_succeed(project):
    run(project)
    session = subprocess.Popen(
        [sys.executable, "-c", _SESSION, project / "results/timescore.duckdb"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert session.stdout.readline() == "8\n"
    before = len(dagster_runs(project))
    put(project, "cohorts/second", cohort(2))
    both = [started("run", "--project", project) for _ in range(2)]
    assert [process.join() or process.exitcode for process in both] == [0, 0]
    assert work_since(project, before) == [("cohort second", COHORT_ASSETS)]
    assert sql(project, "SELECT count(*) FROM scores") == [(16,)]
    assert session.communicate("\n")[0] == "8\n"
    assert sql(project, "SELECT count(*) FROM scores") == [(16,)]


_SESSION = """
import sys, duckdb
database = duckdb.connect(sys.argv[1])
database.execute("CREATE TABLE mine AS FROM scores")
for _ in range(2):
    print(database.execute("SELECT count(*) FROM scores").fetchall()[0][0], flush=True)
    sys.stdin.readline()
"""


def test_a_download_that_failed_is_tried_again(project, tmp_path, monkeypatch):
    (project / "data/cohorts/public").mkdir()
    (project / "data/cohorts/public/dataset.toml").write_text('url = "file:///expression.tsv"')
    run(project)
    assert states(project)["public"] == "failed"
    assert "'timescore run' tries again" in detail(project, "public")
    monkeypatch.setenv("TIMESCORE_MIRROR", str(project / "data/cohorts/batch"))
    run(project)
    assert states(project)["public"] == "fresh"
    assert sql(
        project, "SELECT DISTINCT file FROM scores JOIN inputs USING (fingerprint) WHERE cohort = 'public'"
    ) == [("expression.tsv, as read",)]


def test_a_newer_format_and_a_mistyped_setting_are_refused(project):
    (project / "timescore.toml").write_text("reports = false")
    with pytest.raises(TimescoreError, match="Did you mean 'report'"):
        Project.open(project)
    (project / "timescore.toml").unlink()
    (project / ".timescore/format.json").write_text('{"format_version": 3}')
    with pytest.raises(TimescoreError, match="format version 3"):
        Project.open(project)
