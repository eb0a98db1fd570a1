"""Has it gained or lost a chromosome, or an arm of one?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from timescore_core.checking.culture import Culture
from timescore_core.checking.findings import Finding, Measurement, Table, percent
from timescore_core.errors import listing
from timescore_core.health.genome import Change, Genome, is_among
from timescore_core.numerics.arrays import medians

CODE = "chromosomes"
COLUMNS = pl.Schema(
    dict.fromkeys(("arm", "change"), pl.String)
    | dict.fromkeys(("share", "extra_copies", "error", "detection_limit"), pl.Float64)
)


@dataclass(frozen=True)
class Chromosomes:
    chromosomes: str | None = None
    aneuploid: float | None = None  # the share of the cells that have the commonest change
    aneuploid_limit: float | None = None  # the median arm's detection limit


def _genome(culture: Culture) -> Genome | str:
    return culture.health if isinstance(culture.health, str) else culture.health.genome


def measure(culture: Culture) -> Chromosomes:
    if isinstance(genome := _genome(culture), str):
        return Chromosomes()
    limit = round(medians(genome.detection_limits).item(), 2)
    share = max((round(change.share, 2) for change in genome.changes), default=0 if limit <= 1 else None)
    return Chromosomes(", ".join(change.name for change in genome.changes) or None, share, limit)


def rule(culture: Culture, found: Chromosomes) -> Iterator[Finding]:
    genome, criteria = _genome(culture), culture.criteria
    figures = found.aneuploid, criteria.max_aneuploid
    if isinstance(genome, str):
        yield Finding(CODE, "not_checked", genome)
    elif new := [one for one in genome.changes if not is_among(one, criteria.allow_chromosomes)]:
        yield Finding(CODE, "review", f"{_worded(new)}: confirm by karyotype", *figures)
    elif (found.aneuploid_limit or 0) > 1:
        yield Finding(CODE, "not_checked", "its genes scatter too much to show a gain")
    elif genome.unread:
        yield Finding(CODE, "not_checked", f"too few genes on {listing(genome.unread)}")
    else:
        allowed = f"{_worded(genome.changes)}, which the criteria allow" if genome.changes else None
        yield Finding(CODE, "pass", allowed, *figures)


def _worded(changes: list[Change]) -> str:
    def one(change: Change) -> str:
        name = "+X, or a silent X that has woken," if change.name == "+X" else change.name
        return f"{name} in about {percent(max(round(change.share, 1), 0.1))}"

    return f"expression suggests {' and '.join(map(one, changes))} of the cells"


def rows(culture: Culture) -> Iterator[tuple[object, ...]]:
    if isinstance(genome := _genome(culture), Genome):
        changes = {arm: (one.name, round(one.share, 2)) for one in genome.changes for arm in one.arms}
        figures = np.round([genome.extra_copies, genome.active * genome.errors, genome.detection_limits], 3)
        for arm, own in zip(genome.arms, figures.T.tolist(), strict=True):
            yield arm, *changes.get(arm, (None, None)), *own


MEASUREMENT = Measurement(
    place=42,
    questions={CODE: "chromosomes"},
    columns=Chromosomes,
    measure=measure,
    rule=rule,
    methods=lambda criteria: (
        "Each chromosome arm's dosage was estimated from the expression of its genes. A culture was marked "
        f"for review if it suggested a gain or loss in over {percent(criteria.max_aneuploid)} of the cells. "
        "This does not replace a karyotype."
    ),
    table=Table(COLUMNS, rows),
    version=2,
)
