"""Conditions compared in the light of what is in their dishes."""

from collections.abc import Callable
from dataclasses import replace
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
    lineage = whole_lineage(reference, profiles) if profiles else None
    contents = partial(contents_and_shares, lineage) if lineage and lineage.way else None
    return estimate_delay(study, reference, options, contents, progress)


def whole_lineage(reference: Reference, profiles: Profiles) -> Lineage:
    """With every type that the reference passes through, since a user's compendium may name no precursors."""
    lineage = Lineage.of(reference, profiles)
    if not lineage.way:
        return lineage
    sheet = pl.DataFrame({"sample_id": list(map(str, reference.times))})
    passed = compose(Study(reference.genes, reference.expected(reference.times), sheet, "log"), profiles)
    types = passed.samples["identity"].filter(passed.samples["identity"] != UNKNOWN)
    return replace(lineage, way=list(dict.fromkeys([*lineage.way, *types])))


def contents_and_shares(lineage: Lineage, study: Study) -> tuple[KnownContents, Shares]:
    """A lag alone changes the shares of the lineage's own types, so only the others' are compared.

    It may also bring a culture to a stage that the compendium lacks, so the reference judges unknown ones.
    """
    found = compose(study, lineage.profiles)
    known = found.samples.with_row_index().filter(pl.col("identity") != UNKNOWN)
    foreign = found.table.filter(~pl.col("cell_type").is_in([*lineage.way, UNEXPLAINED]))
    shares = foreign.join(known, "sample_id", "semi")["sample_id", "cell_type", "fraction"]
    return lineage.contents(found, known["index"].to_list()), Shares(shares, MIXED_FROM)
