"""Each sample's date, on the reference of its expected type, or else of its identity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from timescore_core.checking.contents import Lineage
from timescore_core.composition.estimate import Composition
from timescore_core.composition.profiles import UNKNOWN, Profiles
from timescore_core.errors import TimescoreError
from timescore_core.options import TimeOptions
from timescore_core.study import Study
from timescore_core.timing.options import ScoreOptions
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.scores import SCORE_COLUMNS, score


@dataclass(frozen=True, eq=False)
class NamedReference:
    """It is loaded only if a sample needs it, or if that is the way to learn its lineage."""

    name: str
    load: Callable[[], Reference]
    lineage: str | None = None

    @cached_property
    def reference(self) -> Reference:
        return self.load()

    def lineage_in(self, profiles: Profiles) -> Lineage:
        if self.lineage:
            return Lineage.named(self.lineage, profiles)
        return Lineage.of(self.reference, profiles)


def date_samples(
    study: Study,
    composition: Composition,
    expected: Sequence[str | None],
    lineages: dict[NamedReference, Lineage],
    options: TimeOptions,
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each sample and each reference that may date it, a sample's best first; and the notes."""
    chosen: dict[NamedReference, list[int]] = {named: [] for named in lineages}
    for row, (identity, aim) in enumerate(zip(composition.samples["identity"], expected, strict=True)):
        for named in _candidates(identity, aim, lineages):
            chosen[named].append(row)
    tables, notes = [pl.DataFrame(schema=SCORE_COLUMNS | {"reference": pl.String})], []
    for named, rows in ((named, rows) for named, rows in chosen.items() if rows):
        reference, contents = named.reference, lineages[named].contents(composition, rows)
        try:
            found = score(
                study.take_samples(np.array(rows)),
                reference,
                ScoreOptions(options.time, options.time_unit),
                contents,
            )
        except TimescoreError as error:
            notes.append(f"No dates from {named.name}. {error}")
            continue
        tables.append(found.table.with_columns(reference=pl.lit(named.name)))
    is_undated = pl.col("predicted_time").is_null()
    table = pl.concat(tables, how="diagonal").sort(
        is_undated, -pl.col("correlation"), nulls_last=True, maintain_order=True
    )
    return table, notes


def _candidates(
    identity: str, aim: str | None, lineages: dict[NamedReference, Lineage]
) -> list[NamedReference]:
    """A stage that lineages share is tried on each of them, unless one is expected."""
    ending_in = [named for named, lineage in lineages.items() if lineage.way[:1] == [aim or identity]]
    passing = [named for named, lineage in lineages.items() if identity in lineage.way]
    if aim and not ending_in:
        way = next(iter(lineages.values())).profiles.way_to(aim) if lineages else []
        passing = [named for named in passing if aim in lineages[named].way or lineages[named].way[0] in way]
    unnamed = [named for named, lineage in lineages.items() if not lineage.way and identity != UNKNOWN]
    return ending_in or passing or unnamed
