"""Each step's fingerprint and a summary of its results, for a project that has every asset; and each
catalogue entry's, with a summary of what its method makes of simulated labs.

    python -m tests.assets.recorded    # records those whose fingerprints changed

A summary is a digest of what is exact, such as names and wording, and then a few sums of the numbers. It does
not depend on the order of rows, or on the last digits, in which processors differ.
"""

import html
import json
import math
import re
import sys
import zlib
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl

from tests.assets.projects import COURSE, DAYS, GENES, course, plan, put, run
from timescore_assets.catalogue.building import fitted
from timescore_assets.catalogue.entries import Entry, entries
from timescore_assets.project.layout import Project
from timescore_core.genes.table import POSITION_TABLE
from timescore_core.report import plate
from timescore_core.simulate import (
    GERM_LAYERS,
    simulate_atlas,
    simulate_cohort,
    simulate_lab,
    simulate_stages,
)

RECORD = Path(__file__).with_name("recorded.json")
ENTRY = "catalogue entry"
COMMAND = "python -m tests.assets.recorded"

_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?")
_NOT_TEXT = re.compile(r"<(style|script)>.*?</\1>|<[^>]*>", re.DOTALL)
_CHECKSUM = re.compile(r"\b[0-9a-f]{20,64}\b")


def present_results(root):
    """The counts are multiplied, so that no gene has a dispersion near zero. The estimate of such a gene is
    rounding noise, and whether it enters the trend, which moves a fit by up to 1%, depends on the processor.
    """
    Project.create(root)
    for path, study, settings in (
        ("references/heart", course(), COURSE),
        ("references/liver", course("liver", seed=3), COURSE | {"report": False}),
        ("compendia/tissues", simulate_atlas(GENES), {}),
        ("compendia/second", simulate_atlas(GENES, seed=7), {"report": False}),
        ("standards/good", simulate_cohort(genes=GENES, lags={"good": 0}, seed=5), {}),
        (
            "cohorts/batch",
            simulate_cohort(genes=GENES, lines=4),
            {"by": "condition", "baseline": "control", "like": "good"},
        ),
    ):
        put(root, path, replace(study, values=study.values * 100), **settings)
    with patch.object(plate, "DPI", 30):
        run(root)
    steps = [step for recipe in plan(root).recipes for step in recipe.steps]
    return {f"{step.dataset.label}: {step.node.key[-1]}": _summary(step) for step in steps}


def present_entries(root):
    """Five labs and 2,500 human genes are enough for every part of a compendium."""
    genes = tuple(pl.read_parquet(POSITION_TABLE)["entrez"].sort().cast(pl.String)[:10_000:4])
    atlases = {lab: simulate_stages(len(genes), 1, seed) for seed, lab in enumerate("abcde")}
    courses = {
        lab: simulate_lab(lab, 1 + n / 10, "heart", len(genes), 2, DAYS) for n, lab in enumerate("abc")
    }
    precursors = [f"{later}={earlier}" for later, earlier in GERM_LAYERS.items()]
    for kind, studies, options in (
        ("compendium", atlases, {"by": "tissue", "precursor": precursors}),
        ("reference", courses, {"lineage": "heart", "group": "cell_line"}),
    ):
        human = {lab: replace(one, genes=genes, values=one.values * 100) for lab, one in studies.items()}
        fitted(Entry(kind, kind, 1, "", options, "compendium"), human, root / "compendium").save(root / kind)
    made = {
        folder.name: _files(folder, (path.name for path in folder.iterdir() if path.suffix != ".tsv"))
        for folder in root.iterdir()
    }
    return {
        f"{ENTRY} {name}": {"fingerprint": entry.fingerprint, **made[entry.kind]}
        for name, entry in entries().items()
    }


def all_results(root):
    return present_results(root / "project") | present_entries(root / "entries")


def unversioned(recorded, present):
    """What to say if a step has the recorded fingerprint, and other results."""
    lines = []
    for name, new in present.items():
        old = recorded.get(name, {})
        parts = [part for part in old | new if not _agree(part, old.get(part), new.get(part))]
        if parts and "fingerprint" not in parts:
            lines.append(f"  {name} ({', '.join(parts[:5])})")
    advice = (
        "These results changed, yet users would keep the old ones: raise code_version, or an entry's "
        "revision in catalogue/entries.toml."
    )
    return (
        "\n".join([advice, f"That renews the later steps too. Then do '{COMMAND}'.", *lines]) if lines else ""
    )


def unrecorded(recorded, present):
    """What to say if steps came, went or have new fingerprints."""
    marks = [{name: step["fingerprint"] for name, step in steps.items()} for steps in (recorded, present)]
    names = [name for name in recorded | present if marks[0].get(name) != marks[1].get(name)]
    return f"Record the new fingerprints with '{COMMAND}': {'; '.join(names)}." if names else ""


def record(present, path=RECORD):
    recorded = json.loads(path.read_text()) if path.exists() else {}
    if refusal := unversioned(recorded, present):
        sys.exit(f"Nothing is recorded. {refusal}")
    blocks = []
    for name, new in present.items():
        # An unchanged step keeps its figures, so that changes within the tolerance cannot add up.
        step = recorded[name] if recorded.get(name, {}).get("fingerprint") == new["fingerprint"] else new
        lines = ",\n".join(f"  {json.dumps(part)}: {json.dumps(value)}" for part, value in step.items())
        blocks.append(f" {json.dumps(name)}: {{\n{lines}\n }}")
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def _agree(part, old, new):
    if not (isinstance(old, list) and isinstance(new, list)):
        return old == new
    # Text has its numbers rounded, so that one of them may tip over.
    tolerance = (
        {"rel_tol": 1e-5, "abs_tol": 5e-5} if part.endswith((".parquet", ".npz")) else {"abs_tol": 0.02}
    )
    return old[0] == new[0] and all(
        math.isclose(a, b, **tolerance) for a, b in zip(old[1:], new[1:], strict=True)
    )


def _summary(step):
    assert step.done, step.failure
    said = json.dumps([step.record[key] for key in ("facts", "notes", "checks", "declined")])
    found = {"fingerprint": step.fingerprint, "headline": step.record["headline"], "said": _text(said)}
    return found | _files(step.folder, step.record["files"])


def _files(folder, names):
    found = {}
    for name in sorted(names):
        path = folder / name
        if path.suffix == ".parquet":
            found[name] = _table(pl.read_parquet(path))
        elif path.suffix == ".npz":
            found[name] = _arrays(np.load(path))
        elif path.suffix == ".html":
            found[name] = _text(html.unescape(_NOT_TEXT.sub(" ", path.read_text())))
        elif path.suffix in (".json", ".tsv") and "/." not in f"/{name}":
            found[name] = _text(path.read_text())
    return found


def _table(table):
    """Each row has a weight that follows from its labels, so that numbers cannot change places unnoticed."""
    table = table.with_columns(pl.col(pl.List(pl.Float64)).list.mean())
    numbers, labels = table.select(pl.col(pl.Float64, pl.Float32)), table.drop(pl.col(pl.Float64, pl.Float32))
    rows = [repr(row) for row in labels.iter_rows()] if labels.width else [""] * table.height
    weights = np.array([1 + zlib.crc32(row.encode()) / 2**32 for row in rows])
    values = [column.to_numpy() for column in numbers]
    gaps = [int((~np.isfinite(column)).sum()) for column in values]
    sums = [weights @ np.arcsinh(np.nan_to_num(column, posinf=0, neginf=0)) for column in values]
    return [_digest(table.columns, sorted(rows), gaps), *map(_rounded, sums)]


def _arrays(arrays):
    """Sums of squares, since a principal component's sign is arbitrary."""
    numeric = [arrays[name] for name in sorted(arrays) if arrays[name].dtype.kind in "fiub"]
    shapes = [(name, arrays[name].shape) for name in sorted(arrays)]
    return [_digest(shapes), *(_rounded(np.nansum(array.astype(float) ** 2)) for array in numeric)]


def _text(text):
    text = _CHECKSUM.sub("", text.replace(version("timescore"), ""))
    total = sum(math.asinh(abs(float(number.replace(",", "")))) for number in _NUMBER.findall(text))
    return [_digest(sorted(_NUMBER.sub("#", text).split())), round(total, 4)]


def _digest(*parts):
    return f"{zlib.crc32(repr(parts).encode()):08x}"


def _rounded(value):
    return float(f"{value:.8g}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        record(all_results(Path(folder)))
