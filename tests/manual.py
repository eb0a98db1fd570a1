"""The manual's examples, and a reader who follows them as they are written."""

import doctest
import os
import re
import runpy
import shlex
import subprocess
from contextlib import chdir, redirect_stdout
from importlib.util import find_spec
from io import StringIO
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest

from tests.assets.projects import command
from timescore_assets.project.config import read_config

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def examples(page):
    """Each fenced block's language and text."""
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", PAGES[page].read_text(encoding="utf-8"), re.S | re.M)


def each(page, language):
    return [text for found, text in examples(page) if found == language]


def blocks(page, language):
    return "".join(each(page, language))


class Reader:
    """Works in one folder. A command that several pages show is run once."""

    def __init__(self, folder):
        self.folder, self.printed, self.last = folder, {}, None

    def follow(self, page, omitted=()):
        self.last = None
        with chdir(self.folder):
            for language, text in examples(page):
                if language not in omitted:
                    getattr(self, f"_{language}")(text, page)

    def said(self, words):
        return next(printed for typed, printed in self.printed.items() if words in " ".join(typed))

    def _sh(self, text, _):
        for line in re.split(r"\n| && ", text.strip()):
            match shlex.split(line, comments=True):
                case ["timescore", *arguments]:
                    if (typed := (str(Path.cwd()), *arguments)) not in self.printed:
                        self.printed[typed] = command(*arguments).stdout
                    self.last = typed
                case ["cd", folder]:
                    os.chdir(folder)
                case words:
                    _require_possible(words)

    def _text(self, text, _):
        """Some rows and columns of the last command's table. An ellipsis ends a cell that is cut short."""
        header, *lines = text.splitlines()
        written = [name for flag, name in pairwise(self.last) if flag in ("--out", "--composition")]
        table = pl.read_csv(written[0] if written else StringIO(self.printed[self.last]), separator="\t")
        starts = [found.start() for found in re.finditer(r"\S+", header)]
        for line in lines:
            cells = [line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
            rows = table.filter(pl.col(header.split()[0]) == cells[0]).select(header.split()).rows()
            assert any(all(map(_is_shown_as, row, cells)) for row in rows), f"{line}\n{rows}"

    def _csv(self, text, _):
        Path("samples.csv").write_text(text)

    def _toml(self, text, page):
        name = text.splitlines()[0].removeprefix("# ")
        assert f" {name}" in blocks(page, "sh"), "No command reads it."
        Path(name).write_text(text)

    def _python(self, text, page):
        Path("example.py").write_text(text)
        with redirect_stdout(StringIO()) as printed:
            runpy.run_path("example.py")
        self.printed[page, "python"] = printed.getvalue()

    def _pycon(self, text, page):
        session = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
        assert doctest.DocTestRunner().run(session).failed == 0


def _is_shown_as(value, cell):
    if isinstance(value, float):
        last_digit = 10.0 ** -len(cell.partition(".")[2])
        return float(cell) == pytest.approx(value, abs=last_digit, rel=0.02)
    return (value or "").startswith(cell.removesuffix("…").strip()) if "…" in cell else (value or "") == cell


def _require_possible(words):
    """Of what installs, tests, takes hours or needs another machine: all that it names is there."""
    match words:
        case ["make", target]:
            subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True, capture_output=True)
        case ["source", script]:
            assert f"BIN := {Path(script).parent}\n" in (ROOT / "Makefile").read_text()
        case [".venv/bin/python", "-m", module, *names]:
            assert all(map(find_spec, [module, *(f"{module}.{name}" for name in names)]))
        case ["ssh", *options]:
            config = read_config(ROOT)
            ports = config.port, config.mlflow_port, config.results_port
            assert {f"{port}:127.0.0.1:{port}" for port in ports} <= set(options)
        case _:
            pytest.fail(f"Nothing runs this example: {shlex.join(words)}")
