"""The package as others install it."""

import os
import shutil
import subprocess
import sys

import polars as pl
import pytest

from tests.assets.projects import demo_project
from tests.installs import ROOT, installed, run
from tests.real import program, unavailable
from timescore_core.errors import TimescoreError


@pytest.fixture(autouse=True)
def _without_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_a_wheel_runs_the_demo_and_caches_kernels_outside_a_read_only_package():
    demo = demo_project()
    (scores,) = (demo / "results/cohorts").glob("*_cultures/scores.tsv")
    assert pl.read_csv(scores, separator="\t")["predicted_time"].count() >= 18
    assert scores.with_name("report.html").exists()
    assert list(demo.with_name("cache").rglob("*.nbc"))


def test_an_install_from_git_has_the_public_data_sets(tmp_path):
    if not (ROOT / ".git").exists():
        unavailable("needs a git checkout")
    packages = installed(f"timescore @ git+{ROOT.as_uri()}", tmp_path)
    run(tmp_path / "venv/bin/timescore", "init", "project", cwd=tmp_path)
    found = {path.parent.name for path in packages.glob("timescore_assets/template/data/*/*/dataset.toml")}
    assert found == {"GSE122380", "roadmap", "liu"}


def test_the_repository_holds_no_symbolic_links():
    if not (ROOT / ".git").exists():
        unavailable("needs a git checkout")
    entries = run("git", "ls-files", "--stage", cwd=ROOT).splitlines()
    assert [entry for entry in entries if entry.startswith("120000")] == []


def test_the_template_is_a_copy_of_the_repositorys_own_project():
    template = ROOT / "timescore_assets/template"
    files = [path.relative_to(template) for path in template.rglob("*") if path.is_file()]
    assert len(files) > 2
    assert [file for file in files if (template / file).read_bytes() != (ROOT / file).read_bytes()] == []


def test_make_refuses_an_old_python_before_it_makes_an_environment(tmp_path):
    for name in ("Makefile", "pyproject.toml", "uv.lock"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "old").mkdir()
    (tmp_path / "old/sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 6)")
    command = [program("make"), f"PYTHON={sys.executable}"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "old")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.11 to 3.14" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_serve_says_what_it_needs_on_windows(tmp_path, monkeypatch):
    from timescore_assets.operations.serve import serve_project
    from timescore_assets.project.layout import Project

    project = Project.create(tmp_path)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(TimescoreError, match="needs Linux or macOS"):
        serve_project(project, 3000, 5000)
