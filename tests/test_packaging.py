"""The package as others install it. Its dependencies are borrowed from the environment of the tests."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import polars as pl
import pytest

from tests.real import unavailable

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def installed(requirement, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    run(UV, "pip", "install", "--no-deps", "--python", folder / "venv/bin/python", requirement)
    (packages,) = (folder / "venv/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages


@pytest.fixture(autouse=True)
def _needs_uv(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    if not UV.exists():
        unavailable("needs uv, which `make install` provides")


def test_a_wheel_runs_the_demo_and_caches_kernels_outside_a_read_only_package(tmp_path):
    run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    packages = installed(next(tmp_path.glob("*.whl")), tmp_path)
    # Root ignores permissions, so a file blocks the cache's folder.
    for kernels in ("counts", "physiospace/statistics"):
        (packages / "timescore_core" / kernels / "__pycache__").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    run(tmp_path / "venv/bin/timescore", "demo", "demo", cwd=tmp_path, env=environment)
    (scores,) = (tmp_path / "demo/results/cohorts").glob("*/scores.tsv")
    assert pl.read_csv(scores, separator="\t")["predicted_time"].count() >= 18
    assert scores.with_name("report.html").exists()
    assert list((tmp_path / "cache").rglob("*.nbc"))


def test_an_install_from_git_has_the_public_data_sets(tmp_path):
    if not (ROOT / ".git").exists():
        unavailable("needs a git checkout")
    installed(f"timescore @ git+{ROOT.as_uri()}", tmp_path)
    run(tmp_path / "venv/bin/timescore", "init", "project", "--public", cwd=tmp_path)
    found = {path.parent.name for path in (tmp_path / "project/data").glob("*/*/dataset.toml")}
    assert found == {"GSE122380", "roadmap", "liu"}
