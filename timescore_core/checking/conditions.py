"""Conditions compared in the light of what is in their dishes."""

from collections.abc import Callable
from functools import partial

import polars as pl

from timescore_core.checking.contents import MIXED_FROM, Lineage
from timescore_core.composition.estimate import compose
from timescore_core.composition.profiles import UNEXPLAINED, UNKNOWN, Profiles
from timescore_core.study import Study
from timescore_core.timing.delay.comparison import Delay, estimate_delay
from timescore_core.timing.delay.departures import Shares
from timescore_core.timing.options import DelayOptions
from timescore_core.timing.reference.model import Reference
from timescore_core.timing.scoring.contents import KnownContents


def compare_conditions(
    study: Study,
    reference: Reference,
    options: DelayOptions,
    profiles: Profiles | None,
    progress: Callable[[int, int], None] | None = None,
) -> Delay:
    """Without `profiles` that know the reference's lineage, the reference judges the samples alone."""
    lineage = Lineage.of(reference, profiles) if profiles else None
    contents = partial(contents_and_shares, lineage) if lineage and lineage.way else None
    return estimate_delay(study, reference, options, contents, progress)


def contents_and_shares(lineage: Lineage, study: Study) -> tuple[KnownContents, Shares]:
    """A lag alone changes the shares of the lineage's own types, so only the others' are compared."""
    found = compose(study, lineage.profiles)
    known = found.samples.filter(pl.col("identity") != UNKNOWN)
    foreign = found.table.filter(~pl.col("cell_type").is_in([*lineage.way, UNEXPLAINED]))
    shares = foreign.join(known, "sample_id", "semi")["sample_id", "cell_type", "fraction"]
    return lineage.contents(found), Shares(shares, MIXED_FROM)
