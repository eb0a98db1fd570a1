"""The part of a cohort's report that compares its conditions: delayed, or different?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl

from timescore_core.errors import listing
from timescore_core.report.wording import counted

if TYPE_CHECKING:
    from timescore_core.report.page import Page
    from timescore_core.report.results import TimingResults
    from timescore_core.timing.delay.comparison import Delay

MAX_NAMED, MAX_COMPENDIA = 6, 4
_IS_CLEAR = ((pl.col("lower") > 0) | (pl.col("upper") < 0)).fill_null(False)


def delay_section(page: Page, name: str, timing: TimingResults, baseline: str) -> None:
    from timescore_core.report.figures import lags, tissue_scores

    assert timing.delay
    table = timing.delay.table
    page.section("Conditions")
    page.bullets(leads_and_lags(timing.delay, baseline))
    page.figure("lags", "Delayed or different", lags.lags, timing.delay, baseline)
    page.table("Lags", table, f"On the reference {name}. A positive lag is behind {baseline}.")
    different = table.filter(pl.col("genes_different") > 0)
    for compendium, scores in list(timing.delay_tissues.items())[:MAX_COMPENDIA]:
        # Where no gene differs there is only noise to map.
        if (scores := scores.join(different, "contrast", "semi", maintain_order="left")).height:
            title = f"What differs beyond the lag, on {compendium}"
            page.figure(f"beyond_lag_{compendium}", title, tissue_scores.ranked, scores)


def delay_summary(delay: Delay, baseline: str) -> Iterator[str]:
    """For the first screen: conditions with the same finding share a sentence."""
    table, genes = (
        delay.table.sort("genes_different", descending=True, nulls_last=True),
        pl.col("genes_different"),
    )
    for row in table.filter(_IS_CLEAR).head(MAX_NAMED // 2).iter_rows(named=True):
        yield _lag(row | {"clear": True, "reason": None}, baseline)
    if more := table.filter(_IS_CLEAR)["contrast"][MAX_NAMED // 2 :].to_list():
        yield f"Also ahead of or behind {baseline}: {listing(more, MAX_NAMED)}."
    if (changed := table.filter(genes > 0)).height:
        counts = (f"{name} {count:,}" for name, count in changed["contrast", "genes_different"].rows())
        yield f"Genes that differ from {baseline}, beyond any delay: {listing(counts, MAX_NAMED)}."
    if (alike := table.filter(genes == 0, ~_IS_CLEAR)).height:
        pace = ", and no lead or lag shows" if alike["lower"].count() == alike.height else ""
        verb = "looks" if alike.height == 1 else "look"
        yield f"{listing(alike['contrast'], MAX_NAMED)} {verb} the same as {baseline}: no gene differs{pace}."
    if (untested := table.filter(genes.is_null(), ~_IS_CLEAR)).height:
        yield f"Too few replicates to compare with {baseline}: {listing(untested['contrast'], MAX_NAMED)}."


def leads_and_lags(delay: Delay, baseline: str) -> Iterator[str]:
    """A sentence a condition. Those that lack a lag for one reason share one."""
    table = delay.table.with_columns(clear=_IS_CLEAR)
    rows = table.drop_nulls("lag").sort("clear", pl.col("lag").abs(), descending=True, maintain_order=True)
    for row in rows.head(MAX_NAMED).iter_rows(named=True):
        sentence = _lag(row, baseline)
        if (genes := row["genes_different"]) is not None:
            sentence += (
                f" With predicted time accounted for, {genes:,} of {row['genes_tested']:,} genes differ "
                "significantly."
            )
        yield sentence
    if rows.height > MAX_NAMED:
        yield f"The table of lags has {counted(rows.height - MAX_NAMED, 'more condition')}."
    for alike in table.filter(pl.col("lag").is_null()).partition_by("reason"):
        yield f"The lag of {listing(alike['contrast'], MAX_NAMED)} cannot be estimated: {alike['reason'][0]}."


def delay_methods(lags: pl.DataFrame) -> Iterator[str]:
    from timescore_core.timing.delay.comparison import FDR

    if units := " or ".join(lags.drop_nulls("lag")["replicates"].unique().sort()):
        yield (
            "A condition's lag is how far its mean of predicted minus recorded time falls below the "
            f"baseline's. Its 90% interval is a t interval with {units} as the replicates, widened for "
            "uneven pace between the reference's timepoints."
        )
    if lags["genes_tested"].count():
        yield (
            "Genes were tested for a difference between conditions with each sample's predicted time "
            f"accounted for, at a false discovery rate of {FDR:g}."
        )


def _lag(row: dict[str, Any], baseline: str) -> str:
    name, lag, unit = row["contrast"], row["lag"], row["time_unit"]
    size = f"{abs(lag):.2f} {unit} {'behind' if lag > 0 else 'ahead of'} {baseline}"
    if row["lower"] is None or row["upper"] is None:
        return f"{name} appears {size}, but that may be chance: {row['reason']}."
    note = f" Note that {row['reason']}." if row["reason"] else ""
    if row["clear"]:
        near, far = sorted((abs(row["lower"]), abs(row["upper"])))
        return f"{name} runs {size} (90% interval {near:.2f} to {far:.2f}).{note}"
    bounds = f"90% interval {row['lower']:.2f} to {row['upper']:.2f}"
    return f"{name} has no clear lead or lag against {baseline} (lag {lag:.2f} {unit}, {bounds}).{note}"
