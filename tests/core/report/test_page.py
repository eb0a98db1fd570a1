import subprocess
import sys

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError
from timescore_core.report.index import IndexEntry, index_page
from timescore_core.report.labels import distinct, label_points
from timescore_core.report.page import Page
from timescore_core.report.plate import Plate
from timescore_core.report.style import canvas


def blank():
    return Plate(canvas(1, 1), pl.DataFrame({"x": [1]}), "A legend.")


def refused():
    raise TimescoreError("Nothing to see.")


def test_a_figure_that_breaks_costs_no_other(tmp_path, visit):
    page = Page(tmp_path / "my #1.html", "cohort", "x")
    page.section("Figures")
    for name, draw in (("broken", lambda: 1 / 0), ("refused", refused), ("a/b", blank), ("A b", blank)):
        page.figure(name, name, draw)
    report = page.write()
    assert (report.figures, report.omitted) == (("a_b", "a_b_2"), {"refused": "Nothing to see."})
    assert report.notes == ["Figure 'broken' could not be drawn: ZeroDivisionError: division by zero"]
    shown = visit(report.path)
    assert "division by zero" in shown.inner_text("#broken")
    assert (
        shown.eval_on_selector(".files a", "a => a.href") == (tmp_path / "my #1_figures" / "a_b.png").as_uri()
    )


def test_tables_sort_by_number_and_name_with_empty_cells_last(tmp_path, visit):
    page = Page(tmp_path, "cohort", "x")
    page.section("Table")
    page.table(
        "T", pl.DataFrame({"name": ["d10", "d9", "d1", "d2", "d3"], "x": [1200.0, None, -3.5, 2e-9, 9.0]})
    )
    shown = visit(page.write().path)

    def order(column):
        shown.get_by_role("button", name=column).click()
        return shown.locator("td:first-child").all_inner_texts()

    assert order("x") == ["d1", "d2", "d3", "d10", "d9"]
    assert order("x") == ["d10", "d3", "d2", "d1", "d9"]
    assert order("name") == ["d1", "d2", "d3", "d9", "d10"]


def test_the_index_links_each_report_and_gives_each_failure(tmp_path, visit):
    name = "<script> #1 50% 心"
    report = Page(tmp_path / name, "cohort", name).write()
    fresh = IndexEntry("cohort", name, "fresh", "", f"{name}/report.html", {"Dated": "3 of 4"})
    failed = IndexEntry("reference", "r", "failed", "No column <b>day</b>.")
    (tmp_path / "index.html").write_bytes(index_page([fresh, failed]))
    page = visit(tmp_path / "index.html")
    assert "No column <b>day</b>." in page.locator("tr", has_text="Could not be processed").inner_text()
    page.get_by_role("link", name=name).click()
    page.wait_for_url(report.path.as_uri())
    assert page.inner_text("h1") == name


def test_the_index_needs_no_matplotlib():
    script = "import sys, timescore_core.report.index; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_a_label_between_close_points_gets_a_line_to_its_own():
    axes, points = canvas(3, 3).subplots(), np.array([[2, 2], [7, 7], [7.03, 7]])
    axes.set(xlim=(0, 10), ylim=(0, 10))
    label_points(axes, points, ["alone", "twin", "other twin"], joined=False)
    assert {text.get_text() for text in axes.texts if not text.arrow_patch} == {"alone", "twin", "other twin"}
    assert {tuple(text.xy) for text in axes.texts if text.arrow_patch} == {(7, 7), (7.03, 7)}


def test_names_that_differ_only_in_the_middle_stay_distinct():
    names = [f"{'a' * 30}{middle}{'z' * 30}" for middle in "12"]
    assert len(set(distinct(names))) == 2
    assert distinct(["MYH6", "MYH6"]) == ["MYH6", "MYH6"]
