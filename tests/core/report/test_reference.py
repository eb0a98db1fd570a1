from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests import real
from tests.fits import cardiac_fit, kidney_fit, simulated_fit
from tests.r import ask_r
from timescore_core.errors import TimescoreError
from timescore_core.library import fit_reference
from timescore_core.report.figures import course, held_out
from timescore_core.report.reference import write_reference_report
from timescore_core.simulate import simulate_course
from timescore_core.timing.options import FitOptions
from timescore_core.timing.portrait import Portrait

DESCRIPTION = ("overview", "heatmap", "clusters", "gene_subsets", "loadings", "trajectory", "score_by_time")
VALIDATION = ("held_out", "predicted_against_recorded", "error_by_time", "methods", "coverage")


@pytest.fixture(scope="module")
def cardiac(write, tmp_path_factory):
    folder, study = tmp_path_factory.mktemp("cardiac"), real.study("cardiac_GSE122380")
    return write(write_reference_report, folder, "GSE122380", cardiac_fit(), study, dpi=300)


def numbers(report, name):
    return pl.read_csv(
        report.path.parent / "figures" / f"{name}.tsv", separator="\t", infer_schema_length=None
    )


def test_every_figure_of_gse122380_shows_in_a_browser_and_has_its_files(cardiac, visit):
    page = visit(cardiac.path)
    assert page.eval_on_selector_all("figure", "all => all.map(f => f.id)") == [*DESCRIPTION, *VALIDATION]
    links = page.eval_on_selector_all(".files a", "all => all.map(a => a.getAttribute('href'))")
    assert len(links) == 36
    assert all((cardiac.path.parent / link).stat().st_size for link in links)
    text = page.inner_text("main")
    assert "calibrated on the reference's held-out lines" in text
    assert "Only replicates" not in text
    assert "13 folds of whole lines" in text
    assert "A sample between two timepoints is dated less well" in text
    assert "Gene Ontology Biological Process (release 20" in text


def test_the_tables_give_the_papers_counts(cardiac, visit):
    days, genes, accuracy, _ = (t.inner_text() for t in visit(cardiac.path).locator("tbody").all())
    assert [row.split("\t")[1:] for row in days.splitlines()[:5]] == [
        [n, n] for n in ["13", "12", "12", "12", "13"]
    ]
    assert [row.split("\t")[1] for row in genes.splitlines()[:2]] == ["13,615", "11,411"]
    assert "at least 10 CPM" in genes and "below 1e-07" in genes and "at least 0.6 log2 units" in genes
    assert "Held-out samples\t192\t192" in accuracy


def test_early_clusters_grow_and_divide_and_late_ones_make_heart(cardiac):
    terms = numbers(cardiac, "clusters").drop_nulls("term").filter(pl.col("duplicate_of").is_null())
    leading = {c: " ".join(terms.filter(cluster=c)["term"].head(3)) for c in (1, 2, 3, 4)}
    assert "ribosome biogenesis" in leading[1]
    assert "cell cycle" in leading[2]
    assert "heart" in leading[3]
    assert "muscle" in leading[4]


def test_pc1_runs_from_pluripotency_to_heart(cardiac):
    named = numbers(cardiac, "loadings").filter(component="PC1").drop_nulls("loading")["symbol"]
    assert {"MYH6", "TNNT2"} <= set(named[:10])
    assert "POU5F1" in named[10:]
    path = numbers(cardiac, "trajectory").filter(pl.col("sample_id").is_null())
    assert path["pc1"][0] < 0 < path["pc1"][-1]


def test_the_heatmap_holds_the_1500_largest_statistics(cardiac):
    strongest = cardiac_fit().genes.filter("selected").top_k(1500, by="statistic")
    assert set(numbers(cardiac, "heatmap")["gene_id"]) == set(strongest["gene_id"])


def test_the_overview_is_rs_pca_of_the_most_variable_tenth(tmp_path):
    portrait = Portrait.of(simulated_fit(), simulate_course())
    script = (
        "v <- apply(x, 1, var); p <- prcomp(t(x[rank(-v) <= nrow(x) / 10, ])); "
        "answer <- data.frame(p$x[, 1:2], share = p$sdev[1]^2 / sum(p$sdev^2))"
    )
    theirs = ask_r(script, tmp_path, x=pl.DataFrame(portrait.normalized.values, orient="row"))
    ours = course.overview(portrait).table.filter(panel="a")
    np.testing.assert_allclose(abs(ours["pc1", "pc2"].to_numpy()), abs(theirs[:, :2].to_numpy()), atol=1e-6)
    assert portrait.variable_plane().explained[0] == pytest.approx(theirs["share"][0])


def test_the_error_figure_agrees_with_the_stored_metrics():
    fit = simulated_fit()
    table = held_out.error_by_time(fit).table
    mean = np.average(table["mae"], weights=table["samples"])
    assert mean == pytest.approx(fit.metrics[fit.reference.method]["mae"], abs=1e-5)


def test_a_reference_of_one_batch_warns_of_its_intervals(write, tmp_path, visit):
    report = write(write_reference_report, tmp_path, "kidney", kidney_fit(), real.study("kidney_phipson"))
    assert report.figures == (*DESCRIPTION, *VALIDATION)
    intervals, error = visit(report.path).locator("#section-1 .warning").all_inner_texts()
    assert "replicates only" in intervals
    assert "Only replicates were held out" in error


def test_folds_are_in_order_and_two_timepoints_give_no_correlation():
    study = simulate_course(genes=600, lines=5)
    lines = sorted(set(study.samples["cell_line"]))
    names = dict(zip(lines, ("H10", "H9", "H1", "A", "B"), strict=True))
    study = replace(study, samples=study.samples.with_columns(pl.col("cell_line").replace(names)))
    sparse = (study.samples["cell_line"] == "H9") & ~study.samples["day"].cast(pl.Float64).is_in([2.0, 8.0])
    fit = fit_reference(study.take_samples(~sparse.to_numpy()), FitOptions(group="cell_line"))
    folds = held_out.folds(fit)
    assert folds["held_out"].to_list() == ["A", "B", "H1", "H9", "H10"]
    assert folds["r"].is_null().to_list() == [False, False, False, True, False]


def test_an_unvalidated_mouse_reference_says_so_and_takes_a_gmt_file(write, tmp_path):
    study = real.study("mouse_cardiac_wamstad", "linear")
    fit = fit_reference(study, FitOptions(max_padj=1, validate=False))
    plain = write(write_reference_report, tmp_path, "mouse", fit, study).path.read_text()
    assert "unvalidated" in plain
    assert "look like mouse or rat genes" in plain

    rising = fit.genes.filter(direction="maturation").top_k(100, by="vst_range")["gene_id"]
    sets = {"$rising$ <b>": rising, "everything": fit.reference.genes}
    gmt = tmp_path / "own.gmt"
    gmt.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    report = write(write_reference_report, tmp_path, "mouse", fit, study, gene_sets=gmt)
    assert report.figures == DESCRIPTION
    assert "$rising$ <b>" in numbers(report, "loadings").filter(side="positive")["term"]


def test_two_timepoints_give_every_figure_that_needs_no_second_component(write, tmp_path):
    study = simulate_course(genes=600, lines=4, times=(0, 8))
    report = write(write_reference_report, tmp_path, "two", fit_reference(study), study)
    assert {"gene_subsets", "trajectory"} <= set(report.omitted) <= {"gene_subsets", "trajectory", "coverage"}
    assert "there is no second component" in report.path.read_text()


def test_uneven_hours_and_long_line_names_stay_readable(write, tmp_path):
    study = simulate_course(genes=600, lines=6, times=(0, 0.25, 0.5, 1, 2, 3, 4, 6, 8, 10, 11, 12))
    samples = study.samples.with_columns(
        cell_line="線維芽細胞 WTC-11 from a donor whose name is long, $clone$ " + pl.col("cell_line"),
        time=pl.format("{}h", pl.col("day").cast(pl.Float64) * 24),
    )
    study = replace(study, samples=samples.drop("day"))
    fit = fit_reference(study, FitOptions(group="cell_line"))
    report = write(write_reference_report, tmp_path, "hours", fit, study)
    assert report.omitted == {}
    assert "Predicted time (hours)" in (tmp_path / "figures" / "held_out.svg").read_text()


def test_a_supplied_matrix_is_drawn_and_its_counts_are_not():
    counts = simulate_course(genes=600, lines=3)
    logs = replace(counts, values=np.log2(counts.values + 1), units="log")
    fit = fit_reference(counts, FitOptions(validate=False), normalized=logs)
    assert course.trajectory(Portrait.of(fit, logs)).table["sample_id"].count() == 21
    with pytest.raises(TimescoreError, match="fitted on a normalised matrix"):
        Portrait.of(fit, counts)


def test_other_data_than_was_fitted_are_not_drawn():
    with pytest.raises(TimescoreError, match="not the ones that the reference was fitted on"):
        Portrait.of(simulated_fit(), simulate_course(seed=5))
    with pytest.raises(TimescoreError, match="lack samples"):
        Portrait.of(simulated_fit(), simulate_course(lines=2))
