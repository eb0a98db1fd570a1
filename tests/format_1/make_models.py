"""Wrote the simulated models of format 1 in `models/`, with their inputs and results. Do not renew them.

It was run with release 0.1.0 (commit fdcf945) first on the path:

    PYTHONPATH=<checkout of 0.1.0> python tests/format_1/make_models.py
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import timescore_core as ts
from timescore_core.simulate import simulate_atlas, simulate_cohort, simulate_course

MODELS = Path(__file__).parent / "models"
GENES = 800


def cohort():
    """Sound samples, and one for each way in which scoring treats a sample differently."""
    sound = simulate_cohort(genes=GENES, lines=2, times=(0, 3, 6, 9, 12))
    values, random = sound.values.copy(), np.random.default_rng(0)
    values[::3, 1] = np.nan
    values[:, 2] = np.rint(values[:, 2] * random.lognormal(0, 0.9, GENES))
    values[:, 3] = random.binomial(values[:, 3].astype(int), 0.2)
    values[:, 4] = simulate_cohort("liver", GENES, times=(12,)).values[:, 0]
    values[:, 5] //= 2000
    return replace(sound, values=values)


def shuffled(course):
    days = np.random.default_rng(0).permutation(course.samples["day"].to_numpy())
    return replace(course, samples=course.samples.with_columns(day=pl.Series(days, dtype=pl.String)))


def main():
    # Short steps, so that the calibration decides the intervals, and not the least width between timepoints.
    course = simulate_course(genes=GENES, lines=3, times=np.arange(0, 12.1, 0.75))
    fit = ts.fit_reference(course, ts.FitOptions(group="cell_line"))
    fit.save(MODELS / "reference")
    assert json.loads((MODELS / "reference/reference.json").read_text())["format_version"] == 1
    untested = ts.FitOptions(max_padj=1)
    ts.fit_reference(simulate_course(genes=GENES, lines=1), untested).reference.save(MODELS / "unreplicated")
    ts.fit_reference(shuffled(simulate_course(genes=200, lines=4)), untested).save(MODELS / "shuffled")
    compendium = ts.build_compendium(simulate_atlas(GENES))
    compendium.save(MODELS / "compendium")

    counts = cohort()
    pl.DataFrame(counts.values, counts.sample_ids).insert_column(
        0, pl.Series("gene_id", counts.genes)
    ).write_parquet(MODELS / "counts.parquet")
    counts.samples.write_parquet(MODELS / "samples.parquet")
    logs = replace(counts, values=np.log1p(counts.values), units="log")
    contrast = {"by": "condition", "baseline": "control"}
    expected = {
        "whitened": ts.score(counts, fit.reference),
        "polyline": ts.score(counts, replace(fit.reference, method="polyline")),
        "logs": ts.score(logs, fit.reference),
        "unreplicated": ts.score(counts, ts.Reference.load(MODELS / "unreplicated")),
        "delay": ts.estimate_delay(counts, fit.reference, ts.DelayOptions(**contrast)),
        "physioscores": ts.map_study(counts, compendium, ts.MapOptions(permutations=200)),
    }
    (MODELS / "expected").mkdir(exist_ok=True)
    for name, result in expected.items():
        result.table.write_csv(MODELS / "expected" / f"{name}.tsv", separator="\t")


if __name__ == "__main__":
    main()
