"""A cohort's results in plain sentences, which claim no more than the numbers do."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from timescore_core.errors import listing
from timescore_core.report.results import TimingResults
from timescore_core.report.wording import calibration, cautions, contrast_name, counted, span
from timescore_core.timing.clock import UNFAMILIAR
from timescore_core.timing.delay import Delay
from timescore_core.timing.swaps import possible_swaps

MAX_SENTENCES = 6  # of one kind

_UNDATED = {"off_trajectory": "not of this lineage", "low_quality": "of too low quality"}
_UNCERTAIN = {
    "at_start": "may be earlier than the reference's first timepoint",
    "at_end": "may be later than the reference's last timepoint",
    "ambiguous": "may fit distant parts of the trajectory about equally well",
}


def dating(name: str, timing: TimingResults) -> Iterator[str]:
    scores, unit = timing.scores, timing.reference.time_unit
    dated = scores.drop_nulls("predicted_time")
    where = f"on the reference {name}, which runs from {span(timing.reference)}"
    if dated.is_empty():
        yield f"No sample was dated {where}."
    else:
        times = dated["predicted_time"].to_numpy()
        first, last = f"{times.min():.1f}", f"{times.max():.1f}"
        found = f"at {first} {unit}" if first == last else f"between {first} and {last} {unit}"
        if dated.height == 1:
            found += _interval(dated.row(0, named=True))
        verb, subject = ("was", "It lies") if dated.height == 1 else ("were", "They lie")
        yield (
            f"{dated.height:,} of {counted(scores.height, 'sample')} {verb} dated {where}. {subject} {found}."
        )
    for status, meaning in _UNDATED.items():
        if (rows := scores.filter(pl.col("status") == status)).height:
            yield (
                f"Not dated, as {meaning} ({counted(rows.height, 'sample')}): "
                f"{listing(rows['sample_id'], 4)}. For {rows['sample_id'][0]}: {rows['reason'][0]}."
            )
    for status, meaning in _UNCERTAIN.items():
        if (rows := dated.filter(pl.col("status") == status)).height:
            yield f"{counted(rows.height, 'sample')} {meaning}: {listing(rows['sample_id'], 4)}."
    if dated.height and timing.reference.calibrated_on == "lines":
        yield calibration(timing.reference)


def doubts(timing: TimingResults) -> Iterator[str]:
    reference, dated = timing.reference, timing.scores.drop_nulls("predicted_time")
    if dated.is_empty():
        return
    yield from cautions(reference)
    if beyond := dated.filter(~pl.col("observed_time").is_between(*reference.times[[0, -1]])).height:
        yield (
            f"For {counted(beyond, 'sample')}, the recorded time is outside the reference's "
            f"{span(reference)}. A predicted time always lies inside, so the difference between the two is "
            "no lag or lead."
        )
    if unlike := dated.filter(pl.col("misfit") > UNFAMILIAR).height:
        yield (
            f"For {counted(unlike, 'dated sample')}, the squared distance from the trajectory is over "
            f"{UNFAMILIAR:g} times the reference's usual, as is common for another lab's. The held-out error "
            "may understate theirs."
        )
    if (swapped := possible_swaps(timing.scores)).height:
        yield f"Far off the cohort's own trend, so check the labels of: {listing(swapped['sample_id'])}."


def leads_and_lags(delay: Delay, baseline: str) -> Iterator[str]:
    clear = ((pl.col("lower") > 0) | (pl.col("upper") < 0)).fill_null(False)
    rows = delay.table.sort(clear, pl.col("lag").abs(), descending=True, nulls_last=True, maintain_order=True)
    for row in rows.head(MAX_SENTENCES).with_columns(clear=clear).iter_rows(named=True):
        sentence = _lag(row, baseline)
        if (genes := row["genes_different"]) is not None:
            sentence += f" Timing aside, {genes:,} of {row['genes_tested']:,} genes differ."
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
    if row["clear"]:
        near, far = sorted((abs(row["lower"]), abs(row["upper"])))
        return f"{name} runs {size} (90% interval {near:.2f} to {far:.2f})."
    bounds = f"90% interval {row['lower']:.2f} to {row['upper']:.2f}"
    return f"{name} has no clear lead or lag against {baseline} (lag {lag:.2f} {unit}, {bounds})."


def identities(name: str, physioscores: pl.DataFrame) -> Iterator[str]:
    """What each change points to. A time series is told by its last timepoint."""
    table = physioscores.drop_nulls("score").sort("score", descending=True, maintain_order=True)
    contrasts = table.unique("contrast", keep="first", maintain_order=True)
    timed = contrasts["time"].null_count() == 0
    surest = contrasts.sort("padj", "contrast", nulls_last=True)  # a score's size says little without a test
    told = contrasts.sort("time").tail(1) if timed else surest.head(MAX_SENTENCES // 2)
    for top in told.iter_rows(named=True):
        yield f"On {name}, {_identity(top, table.filter(pl.col('contrast') == top['contrast']))}"
    if contrasts.height > told.height:
        yield f"The figures for {name} show {counted(contrasts.height - told.height, 'more contrast')}."


def limits(physioscores: Iterable[pl.DataFrame]) -> str:
    sentence = (
        "A PhysioScore gives the direction of a change, and does not show that the cells became that "
        "tissue. If a compendium lacks the true tissue, another still comes first."
    )
    if any(table["padj"].null_count() for table in physioscores):
        sentence += " An untested score only ranks the tissues: groups that do not differ can score as high."
    return sentence


def _identity(top: dict[str, Any], ranked: pl.DataFrame) -> str:
    change = f"the change in {contrast_name(top)}"
    if top["baseline"] is not None:
        change = f"the change from {contrast_name(top, 'baseline')} to {contrast_name(top)}"
    if top["score"] <= 0:
        return f"{change} points towards no signature."
    score = f"PhysioScore {top['score']:.1f}"
    if top["significant"] is False:
        return (
            f"{change} has no significant top tissue: {top['signature']} ranks first ({score}, adjusted p "
            f"{top['padj']:.2g})."
        )
    evidence = f"adjusted p {top['padj']:.2g}" if top["significant"] else "untested"
    sentence = f"{change} points most towards {top['signature']} ({score}; {evidence})"
    if ranked.height > 1 and ranked["score"][1] > 0:
        sentence += f", then {ranked['signature'][1]} ({ranked['score'][1]:.1f})"
    if ranked["score"][-1] < 0:
        sentence += f", and most away from {ranked['signature'][-1]} ({ranked['score'][-1]:.1f})"
    return f"{sentence}."


def _interval(row: dict[str, Any]) -> str:
    if row["calibrated_on"] is None:
        return ""
    lower = "the start or before" if row["lower"] is None else f"{row['lower']:.1f}"
    upper = "the end or beyond" if row["upper"] is None else f"{row['upper']:.1f}"
    return f" (90% interval {lower} to {upper})"
