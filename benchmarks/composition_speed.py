"""A composition's cost for each sample, beside its peers', and the memory of a large batch."""

import sys

from benchmarks.composition_peers import PEERS
from benchmarks.measure import time_call, time_process
from tests.real import SHARED
from timescore_assets.catalogue.ready import ready_compendium
from timescore_core import estimate_composition, read_study
from timescore_core.pooling import on_genes

SAMPLES = 20_000
_MANY = """
from dataclasses import replace
import numpy as np, polars as pl
from timescore_assets.catalogue.ready import ready_compendium
from timescore_core import read_study
from timescore_core.composition.estimate import compose_chunks

study = read_study({folder!r})
part = study.take_samples(np.arange(50))
names = (pl.col("sample_id") + f"_{{number}}" for number in range({samples} // 50))
chunks = (replace(part, samples=part.samples.select(name)) for name in names)
assert compose_chunks(chunks, ready_compendium("cultures").profiles).samples.height == {samples}
"""


def main():
    cultures, folder = ready_compendium("cultures"), SHARED / "data" / "cardiomyocytes_matthews"
    study, profiles = read_study(folder), cultures.profiles
    ours = time_call(lambda: estimate_composition(study, cultures), 3)[1].cpu / study.samples.height
    print(f"Timescore: {1000 * ours:.1f} ms of CPU a sample")
    samples = [
        profiles.yardstick.amounts(one, "counts")[0] for one in on_genes(study, profiles.genes).values.T[::24]
    ]
    for name, peer in PEERS.items():
        theirs = time_call(lambda peer=peer: [peer(sample, profiles) for sample in samples])[1].cpu / len(
            samples
        )
        print(f"{name}: {1000 * theirs:.1f} ms, {theirs / ours:.1f} times ours")
    script = _MANY.format(folder=str(folder), samples=SAMPLES)
    print(f"{SAMPLES:,} samples: {time_process([sys.executable, '-c', script])}")
