"""The real MultiQC reads what a report writes. It is told to ask no server for anything."""

import json
import subprocess
import sys

import polars as pl
import pytest

import timescore as ts
from tests.dishes import compendium, dish, dishes
from timescore_core.report.multiqc import custom_content

OFFLINE = ("--no-version-check", "--no-megaqc-upload", "--no-ai")
MARKUP = '<img src="x">'


def multiqc(folder):
    command = [sys.executable, "-m", "multiqc", ".", "--strict", "--module", "custom_content", *OFFLINE]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "multiqc_data" / "multiqc_data.json").read_text())["report_saved_raw_data"]


@pytest.mark.filterwarnings("ignore::timescore.TimescoreWarning")
def test_multiqc_shows_the_verdicts_the_shares_and_the_conditions(tmp_path):
    shares = {"a": 0, "b": 0.01, "c": 0.4, MARKUP: 0.45}
    columns = {name: dish(n, heart=1 - share, liver=share) for n, (name, share) in enumerate(shares.items())}
    batch = dishes({"condition": ["old", "old", MARKUP, MARKUP]}, **columns)
    checked = ts.check(
        batch, compendium=compendium(), reference={}, baseline="old", report=tmp_path / "batch"
    )
    data = multiqc(tmp_path)
    stats = {
        key.rpartition("-")[2].lower(): value for key, value in data["multiqc_general_stats"]["c"].items()
    }
    row = checked.table.row(2, named=True)
    assert stats == {"verdict": "review", "identity": "heart", "purity": pytest.approx(100 * row["purity"])}
    liver = checked.composition.filter(sample_id="c", cell_type="liver")["fraction"].item()
    bars = pl.read_csv(next(tmp_path.glob("multiqc_data/*timescore_composition_*_plot.txt")), separator="\t")
    assert bars.filter(Sample="c")["liver"].item() == pytest.approx(liver)
    page = (tmp_path / "multiqc_report.html").read_text()
    assert row["reasons"] in page and "is worse than old" in page and MARKUP not in page


@pytest.mark.filterwarnings("ignore::timescore.TimescoreWarning")
def test_two_reports_of_one_culture_each_keep_their_verdict(tmp_path):
    for expect in ("heart", "liver"):
        checked = ts.check(dishes(a=dish(heart=1)), compendium=compendium(), reference={}, expect=expect)
        (tmp_path / expect).mkdir()
        for name, content in custom_content(checked, "batch").items():
            (tmp_path / expect / name).write_bytes(content)
    stats = multiqc(tmp_path)["multiqc_general_stats"]["a"]
    assert sorted(value for key, value in stats.items() if "verdict" in key.lower()) == ["fail", "pass"]
