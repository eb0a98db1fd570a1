"""The package as others install it. Its dependencies are borrowed from the environment of the tests."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.real import unavailable

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    if not UV.exists():
        unavailable("needs uv, which `make install` provides")
    run(UV, *arguments, env={k: v for k, v in os.environ.items() if k not in ("https_proxy", "PYTHONPATH")})


def installed(requirement, folder):
    """Gives the site-packages of the new environment `folder / "venv"`."""
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    uv("pip", "install", "--no-deps", "--python", folder / "venv/bin/python", requirement)
    (packages,) = (folder / "venv/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def read_only_wheel(folder):
    """Gives its `timescore` command."""
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    packages = installed(next(folder.glob("*.whl")), folder)
    # Root ignores permissions, so a file blocks the cache's folder.
    for kernels in ("counts", "physiospace/statistics"):
        (packages / "timescore_core" / kernels / "__pycache__").touch()
    return folder / "venv/bin/timescore"
