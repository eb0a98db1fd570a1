"""How often the charts across batches mark a steady lab, and name the right party in a drifting one."""

import numpy as np
import polars as pl

from benchmarks.publish import publish, table
from tests.labs import NOISE, rightly_named, simulated, steady
from timescore_core.batches.drift import MIN_ACCEPTED

LABS = {
    "operators alternate": "Two operators take turns, with two lines",
    "all in every batch": "Two operators and three lines in every batch",
    "three operators, three of five lines": "One of three operators and three of five lines, at random",
}
PARTIES = ("operator", "line", "lab")


def main(labs: int = 200, seed: int = 7) -> None:
    spans = (5, 5), (6, 8), (9, 12), (13, 20), (21, 40), (41, 60)
    rates = [
        (charts.filter(pl.col("batch").is_between(*span))["beyond"] != 0).mean()
        for charts in (steady(measure, 10_000, 60, seed) for measure in ("purity", "lead"))
        for span in spans
    ]
    rows = []
    for design, title in LABS.items():
        found = [
            [rightly_named(simulated(design, measure, who, labs, seed), who) for measure in NOISE]
            for who in PARTIES
        ]
        right, innocent = np.moveaxis(found, -1, 0)  # parties x measures
        marked = max(_marked(simulated(design, measure, None, labs, seed)) for measure in NOISE)
        rows.append(
            (
                title,
                *(f"{worst:.0%}" for worst in right.min(axis=1)),
                f"{innocent.max():.1%}",
                f"{marked:.1%}",
            )
        )
    header = (
        "The lab",
        "An operator drifts",
        "A line",
        "All",
        "Marks on the innocent",
        "Steady batches marked",
    )
    publish("reports.md", "steady", f"{min(rates):.1%} to {max(rates):.1%}")
    publish("reports.md", "drift", table(header, rows))


def _marked(charts):
    batches = charts.filter(pl.col("week") >= MIN_ACCEPTED).group_by("lab", "week")
    return batches.agg(pl.any("is_cause"))["is_cause"].mean()
