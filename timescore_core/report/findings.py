"""A cohort's results in plain sentences, which claim no more than the numbers do."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from timescore_core.errors import listing
from timescore_core.report.contrasts import contrast_name, is_relative, surest
from timescore_core.report.results import TimingResults
from timescore_core.report.wording import UNDATED, cautions, counted, lacking_intervals, span, widening
from timescore_core.timing.delay.comparison import Delay
from timescore_core.timing.scoring.swaps import possible_swaps

MAX_SENTENCES = 6  # of one kind
DWARFS = 4  # a negative score this many times the top one is the finding

_DOUBTS = {
    "at_start": "may be any time earlier, before the reference begins",
    "at_end": "may be any time later, after the reference ends",
    "ambiguous": "distant parts of the trajectory fit about equally well",
}


def dating(name: str, timing: TimingResults) -> str:
    scores, where = timing.scores, f"on the reference {name}, which runs from {span(timing.reference)}"
    if not (dated := scores["predicted_time"].count()):
        return f"No sample was dated {where}."
    verb = "was" if dated == 1 else "were"
    return f"{dated:,} of {counted(scores.height, 'sample')} {verb} dated {where}."


def placings(scores: pl.DataFrame) -> Iterator[str]:
    """Where the samples of each status lie, and which are off the reference's pace."""
    if (rows := scores.filter(status="ok")).height:
        yield f"{_placed(rows)}."
    for status, doubt in _DOUBTS.items():
        if (rows := scores.filter(status=status)).height:
            yield f"{_placed(rows)}, but {doubt}: {_names(rows)}."
    if (rows := scores.filter(status="mixed")).height:
        yield f"{_are(rows)} mixed, and dated by the main population: {_names(rows)}."
    for status, meaning in UNDATED.items():
        if (rows := scores.filter(status=status)).height:
            yield (
                f"{_are(rows)} {meaning} to be dated: {_names(rows)}. "
                f"For {rows['sample_id'][0]}: {rows['reason'][0]}."
            )
    recorded = pl.col("observed_time")
    for side, missed in (("behind", pl.col("upper") < recorded), ("ahead of", pl.col("lower") > recorded)):
        if (rows := scores.filter(missed)).height:
            yield (
                f"{_are(rows)} {side} the reference's pace, with the recorded time outside the 90% interval "
                f"(about one in ten is, by chance): {_names(rows)}."
            )


def doubts(timing: TimingResults) -> Iterator[str]:
    reference, dated = timing.reference, timing.scores.drop_nulls("predicted_time")
    if dated.is_empty():
        return
    yield from cautions(reference)
    yield from lacking_intervals(dated, reference)
    if beyond := dated.filter(~pl.col("observed_time").is_between(*reference.times[[0, -1]])).height:
        yield (
            f"For {counted(beyond, 'sample')}, the recorded time is outside the reference's "
            f"{span(reference)}. A predicted time always lies inside, so the difference between the two need "
            "not be a lag or lead."
        )
    unfamiliar = reference.settings.intervals.unfamiliar
    if (unlike := dated.filter(pl.col("misfit") > unfamiliar)).height:
        widened = f" Its interval is {widening(reference)}." if unlike["calibrated_on"].count() else ""
        yield (
            f"For {counted(unlike.height, 'dated sample')}, the squared distance from the trajectory is over "
            f"{unfamiliar:g} times the reference's usual, as is common for another lab's. The reference's "
            f"held-out error and calibration do not apply to such a sample.{widened}"
        )
    if (swapped := possible_swaps(timing.scores)).height:
        yield f"Far off the cohort's own trend, so check the labels of: {listing(swapped['sample_id'])}."


def leads_and_lags(delay: Delay, baseline: str) -> Iterator[str]:
    clear = ((pl.col("lower") > 0) | (pl.col("upper") < 0)).fill_null(False)
    rows = delay.table.sort(clear, pl.col("lag").abs(), descending=True, nulls_last=True, maintain_order=True)
    for row in rows.head(MAX_SENTENCES).with_columns(clear=clear).iter_rows(named=True):
        sentence = _lag(row, baseline)
        if (genes := row["genes_different"]) is not None:
            sentence += (
                f" With predicted time accounted for, {genes:,} of {row['genes_tested']:,} genes differ "
                "significantly."
            )
        yield sentence
    if rows.height > MAX_SENTENCES:
        yield f"The table of lags has {counted(rows.height - MAX_SENTENCES, 'more condition')}."


def _lag(row: dict[str, Any], baseline: str) -> str:
    name, lag, unit = row["contrast"], row["lag"], row["time_unit"]
    if lag is None:
        return f"The lag of {name} cannot be estimated: {row['reason']}."
    size = f"{abs(lag):.2f} {unit} {'behind' if lag > 0 else 'ahead of'} {baseline}"
    if row["lower"] is None:
        return f"{name} appears {size}, but that may be chance: {row['reason']}."
    note = f" Note that {row['reason']}." if row["reason"] else ""
    if row["clear"]:
        near, far = sorted((abs(row["lower"]), abs(row["upper"])))
        return f"{name} runs {size} (90% interval {near:.2f} to {far:.2f}).{note}"
    bounds = f"90% interval {row['lower']:.2f} to {row['upper']:.2f}"
    return f"{name} has no clear lead or lag against {baseline} (lag {lag:.2f} {unit}, {bounds}).{note}"


def identities(name: str, physioscores: pl.DataFrame) -> Iterator[str]:
    """What each change points to. A time series is told by its last timepoint."""
    table = physioscores.drop_nulls("score").sort("score", descending=True, maintain_order=True)
    timed = table["time"].null_count() == 0
    told = table.sort("time")["contrast"].tail(1).to_list() if timed else surest(table, MAX_SENTENCES // 2)
    for contrast in told:
        yield f"On {name}, {_identity(table.filter(contrast=contrast))}"
    if more := table["contrast"].n_unique() - len(told):
        yield f"The scores on {name} cover {counted(more, 'more contrast')}."


def limits(physioscores: Sequence[pl.DataFrame]) -> str:
    sentence = (
        "A PhysioScore gives the direction of a change, and does not show that the cells became that "
        "tissue. If a compendium lacks the true tissue, another still comes first."
    )
    if any(table["padj"].null_count() for table in physioscores):
        sentence += " An untested score only ranks the tissues: groups that do not differ can score as high."
    if any(map(is_relative, physioscores)):
        sentence += (
            " A score relative to the others only says how a sample differs from the rest of this cohort. "
            "Among good cultures of one tissue, some must point away from it."
        )
    return sentence


def _identity(ranked: pl.DataFrame) -> str:
    """`ranked` is one contrast's scores, the highest first."""
    top, bottom = ranked.row(0, named=True), ranked.row(-1, named=True)
    change = f"the change in {contrast_name(top)}"
    if is_relative(ranked):
        change = f"{contrast_name(top)}, relative to the others,"
    elif top["baseline"] is not None:
        change = f"the change from {contrast_name(top, 'baseline')} to {contrast_name(top)}"
    if top["score"] > 0 and top["significant"] is not False:
        if -bottom["score"] > DWARFS * top["score"] and bottom["significant"] is not False:
            away = _scored(bottom, "PhysioScore ")
            return f"{change} points mainly away from {away}, and far less towards {_scored(top)}."
        sentence = f"{change} points most towards {_scored(top, 'PhysioScore ')}"
        if ranked.height > 1 and ranked["score"][1] > 0:
            sentence += f", then {_scored(ranked.row(1, named=True))}"
        return f"{sentence}, and most away from {_scored(bottom)}." if bottom["score"] < 0 else f"{sentence}."
    sentence = f"{change} points towards no signature."
    if top["score"] > 0:
        sentence = f"{change} has no significant top tissue: {_scored(top, 'PhysioScore ')} ranks first."
    significant = ranked.filter("significant").sort(pl.col("score").abs(), descending=True)
    for way, sign in (("towards", 1), ("away from", -1)):
        if names := significant.filter(pl.col("score") * sign > 0)["signature"].to_list():
            sentence += f" It points significantly {way} {listing(names, 3)}."
    return sentence


def _scored(row: dict[str, Any], label: str = "") -> str:
    test = "untested" if row["padj"] is None else f"adjusted p {row['padj']:.2g}"
    verdict = ", not significant" if row["significant"] is False and not label else ""
    return f"{row['signature']} ({label}{row['score']:.1f}; {test}{verdict})"


def _placed(rows: pl.DataFrame) -> str:
    times, unit = rows["predicted_time"].to_numpy(), rows["time_unit"][0]
    first, last = f"{times.min():.1f}", f"{times.max():.1f}"
    found = f"at {first} {unit}" if first == last else f"between {first} and {last} {unit}"
    return f"{_are(rows)} placed {found}{_interval(rows.row(0, named=True)) if rows.height == 1 else ''}"


def _interval(row: dict[str, Any]) -> str:
    if row["calibrated_on"] is None:
        return ""
    lower = "the start or before" if row["lower"] is None else f"{row['lower']:.1f}"
    upper = "the end or beyond" if row["upper"] is None else f"{row['upper']:.1f}"
    return f" (90% interval {lower} to {upper})"


def _are(rows: pl.DataFrame) -> str:
    return f"{counted(rows.height, 'sample')} {'is' if rows.height == 1 else 'are'}"


def _names(rows: pl.DataFrame) -> str:
    return listing(rows["sample_id"], 4)
