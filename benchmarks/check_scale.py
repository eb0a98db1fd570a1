"""`check` on an archive in Parquet, beside smaller ones. Real cultures repeat under new names."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.measure import TIMESCORE, figure, publish_cost, time_process
from benchmarks.publish import publish
from tests.real import SHARED
from timescore_core import read_study


def main(sizes=(600, 6000)):
    study = read_study(SHARED / "data" / "cardiomyocytes_matthews")
    columns = [pl.Series(values.astype(np.int32)) for values in study.values.T]
    time_process([TIMESCORE, "catalogue", "cultures", "cardiac"])
    for size in sizes:
        with TemporaryDirectory() as name:
            path = Path(name) / "counts.parquet"
            table = {f"sample{number}": columns[number % len(columns)] for number in range(size)}
            pl.DataFrame({"gene_id": study.genes} | table).write_parquet(path)
            publish_cost(f"check {size}", cost := time_process([TIMESCORE, "check", path]))
    publish("speed.md", "archive", figure(1000 * cost.wall / size))
