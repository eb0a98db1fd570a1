"""Each command with its report, on a real study and on ten noisy copies of it, as further lines."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.measure import TIMESCORE, figure, time_process
from benchmarks.publish import publish, table
from tests.real import SHARED
from timescore_assets.operations.demo import write_dataset
from timescore_core import read_study

TIMES = 10
DRUG = ["--by", "condition", "--baseline", "untreated"]
LINES = ["--by", "cell_line", "--baseline", "H9"]
# Each row's label, study and arguments. OUT is a new folder, and GOOD the standard of the usual size.
COMMANDS = (
    ("`inspect`", "batch", ["inspect"]),
    ("`standard`", "good", ["standard", "--out", "OUT"]),
    ("`check`", "batch", ["check", "--report", "OUT"]),
    ("`check --like`", "batch", ["check", "--like", "GOOD", "--report", "OUT"]),
    ("`check --baseline`", "batch", ["check", *DRUG, "--report", "OUT"]),
    ("`score`", "course", ["score", "--reference", "cardiac", "--report", "OUT"]),
    ("`delay`", "course", ["delay", "--reference", "cardiac", *LINES, "--report", "OUT"]),
    ("`map`", "batch", ["map", "--compendium", "cultures", *DRUG, "--report", "OUT"]),
    ("`fit`", "course", ["fit", "--group", "run", "--out", "OUT"]),
    ("`signatures`", "atlas", ["signatures", "--by", "tissue", "--out", "OUT"]),
)


def main():
    time_process([TIMESCORE, "catalogue", "cultures", "cardiac"])
    with TemporaryDirectory() as name:
        folder, rows = Path(name), []
        sizes = write_studies(folder)
        good = folder / "standard"
        time_process([TIMESCORE, "standard", folder / "good1", "--out", good, "--no-report"])
        for number, (label, study, (command, *flags)) in enumerate(COMMANDS):
            costs = []
            for times in (1, 1, TIMES):  # the first compiles any kernels
                named = {"OUT": folder / f"out{number}_{len(costs)}", "GOOD": good}
                given = [named.get(flag, flag) for flag in flags]
                costs.append(time_process([TIMESCORE, command, folder / f"{study}{times}", *given]))
            _, usual, large = costs
            rows.append([label, sizes[study], *map(figure, (usual.cpu, large.cpu, large.cpu / usual.cpu))])
            rows[-1].append(f"{large.peak_mb / 1000:.1f}")
            print(*rows[-1], f"({large})", flush=True)
    header = ["Command", "Samples", "Seconds", "With ten times the samples", "Ratio", "Peak GB"]
    publish("speed.md", "every command", table(header, rows))


def write_studies(folder):
    """Each at both sizes. Returns their usual numbers of samples."""
    data = SHARED / "data"
    batch, course = read_study(data / "cardiomyocytes_knowles_dox"), read_study(data / "cardiac_bernardo")
    course = replace(course, samples=course.samples.rename({"condition": "run"}))
    studies = {
        "batch": (batch, "cell_line"),
        "good": (batch.only(["condition=untreated"]), "cell_line"),
        "course": (course, "run"),
        "atlas": (read_study(data / "atlas_fetal"), "organ"),
    }
    for name, (study, lines) in studies.items():
        write_dataset(folder / f"{name}1", study, {})
        write_dataset(folder / f"{name}{TIMES}", _copied(study, lines), {})
    return {name: study.samples.height for name, (study, _) in studies.items()}


def _copied(study, lines):
    random, names = np.random.default_rng(0), pl.col("sample_id", lines)
    means = np.tile(study.values, TIMES)
    counts = random.poisson(means * random.lognormal(0, 0.1, means.shape)).astype(float)
    samples = pl.concat(study.samples.with_columns(names + f"_{chr(97 + n)}") for n in range(TIMES))
    return replace(study, values=counts, samples=samples)
