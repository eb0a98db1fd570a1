import re
import subprocess
import sys
from pathlib import Path

import timescore_core

ROOT = Path(__file__).resolve().parents[1]


def test_the_manuals_example_runs(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[0]) < 0.3


def test_every_exported_name_is_the_thing_of_that_name():
    assert [
        getattr(timescore_core, name).__name__ for name in timescore_core.__all__
    ] == timescore_core.__all__


def test_links_in_the_manual_lead_to_files():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert len(links) > 10
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
