"""The whole check of a batch: composition, then dates, then verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from timescore_core.checking.contents import MIXED_FROM, Lineage
from timescore_core.checking.dating import NamedReference, date_samples
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.checking.verdicts import VERDICTS, judge
from timescore_core.composition.estimate import Composition, compose
from timescore_core.composition.profiles import Profiles
from timescore_core.errors import TimescoreError, suggestion
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.study import Study
from timescore_core.threads import few_at_a_time
from timescore_core.times import read_times, without_stage_names
from timescore_core.timing.reference.model import Reference

COLUMNS = (
    *("sample_id", "verdict", "reasons", "identity", "purity"),
    *("pluripotent", "pluripotent_lower", "pluripotent_upper", "off_target", "off_target_fraction"),
    *("reference", "observed_time", "predicted_time", "lower", "upper", "status"),
    *("time_unit", "expected", "unexplained", "detection_limit", "criteria"),
)
# What people call the catalogue's types.
_OTHER_NAMES = {
    "pluripotent": "ipsc ips esc hesc hipsc psc hpsc stem undifferentiated",
    "cardiac": "cardiomyocyte heart cm",
    "neural": "neuron neuronal brain npc",
    "hepatic": "hepatocyte liver",
    "kidney": "renal",
    "pancreatic": "pancreas beta islet",
    "intestinal": "intestine gut",
    "mesenchymal": "fibroblast msc pericyte",
    "skeletal_muscle": "myotube myogenic",
    "endothelial": "endothelium",
    "blood": "macrophage haematopoietic hematopoietic",
}


@dataclass(frozen=True, eq=False)
class Checked:
    table: pl.DataFrame  # one row a sample, in the study's order
    composition: pl.DataFrame  # one row a sample and cell type
    samples: pl.DataFrame  # the sample sheet
    criteria: Criteria
    notes: tuple[str, ...]

    @property
    def counts(self) -> dict[str, int]:
        return {verdict: self.table.filter(verdict=verdict).height for verdict in reversed(VERDICTS)}

    @property
    def headline(self) -> str:
        return ", ".join(f"{count:,} {verdict}" for verdict, count in self.counts.items()).capitalize() + "."


def estimate_composition(study: Study, compendium: Compendium) -> Composition:
    """The share of each sample's RNA that each of the compendium's cell types gives."""
    return compose(study, compendium.require_profiles())


def check(
    study: Study | Iterable[Study],
    compendium: Compendium,
    references: Mapping[str, Reference] | Sequence[NamedReference] = (),
    options: CheckOptions | None = None,
    criteria: Criteria | None = None,
    executor: Executor | None = None,
) -> Checked:
    """Judge each culture alone. A large batch may arrive some samples at a time."""
    profiles = compendium.require_profiles()
    options, criteria = options or CheckOptions(), criteria or Criteria()
    if isinstance(references, Mapping):
        references = [NamedReference(name, lambda one=one: one) for name, one in references.items()]  # type: ignore[misc]
    lineages = {named: named.lineage_in(profiles) for named in references}
    if hasattr(study, "shape"):
        raise TimescoreError(f"Give a Study, not {type(study).__name__}: read_study makes one from it.")
    chunks = [study] if isinstance(study, Study) else study
    parts = list(
        few_at_a_time(partial(_check_chunk, profiles, lineages, options, criteria), chunks, executor)
    )
    return Checked(
        pl.concat(part.table for part in parts),
        pl.concat(part.composition for part in parts),
        pl.concat((part.samples for part in parts), how="diagonal"),
        criteria,
        tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _check_chunk(
    profiles: Profiles,
    lineages: dict[NamedReference, Lineage],
    options: CheckOptions,
    criteria: Criteria,
    study: Study,
) -> Checked:
    study = without_stage_names(study, options.time)
    expected, times = _expected(study, options, profiles), read_times(study, options.time, options.time_unit)
    composition = compose(study, profiles)
    dates, notes = date_samples(study, composition, expected, lineages, options)
    days = pl.Series(times.in_unit("days") if times else np.full(len(expected), np.nan)).fill_nan(None)
    table = _joined(composition, dates).with_columns(
        pl.Series("expected", expected, pl.String),
        observed_time=pl.col("observed_time").fill_null(days),
        time_unit=pl.col("time_unit").fill_null("days"),
        criteria=pl.lit(str(criteria)),
    )
    judged = [
        judge(
            culture | {"shares": dict(zip(profiles.types, shares.tolist(), strict=True))}, profiles, criteria
        )
        for culture, shares in zip(table.iter_rows(named=True), composition.fractions, strict=True)
    ]
    table = table.hstack(pl.DataFrame(judged, {"verdict": pl.String, "reasons": pl.String}, orient="row"))
    return Checked(
        table.select(COLUMNS), composition.table, study.samples, criteria, (*composition.notes, *notes)
    )


def _joined(composition: Composition, dates: pl.DataFrame) -> pl.DataFrame:
    """A stage that several references date is on time if it is so on any of them."""
    recorded = pl.col("observed_time")
    is_off = ((recorded < pl.col("lower")) | (recorded > pl.col("upper"))).fill_null(False)
    is_on_time = pl.when(pl.col("predicted_time").is_not_null()).then(~is_off).max().over("sample_id")
    best = dates.with_columns(is_on_time=is_on_time, date_reason="reason").unique("sample_id", keep="first")
    table = composition.samples.join(best, "sample_id", "left", maintain_order="left")
    return table.with_columns(is_foreign=(pl.col("off_target_fraction") >= MIXED_FROM).fill_null(False))


def _expected(study: Study, options: CheckOptions, profiles: Profiles) -> list[str | None]:
    column = study.find_column("expected")
    typed = [
        (text or "").strip() or options.expect
        for text in (study.samples[column] if column else [None] * study.samples.height)
    ]
    types = {text: _cell_type(text, profiles) for text in set(typed) if text}
    return [types[text] if text else None for text in typed]


def _cell_type(typed: str, profiles: Profiles) -> str:
    known = {
        other: name
        for name, others in _OTHER_NAMES.items()
        if name in profiles.types
        for other in others.split()
    }
    known |= {name.casefold().replace("_", " "): name for name in profiles.types}
    plain = typed.strip().casefold().replace("_", " ")
    singular = plain.removesuffix("s").removesuffix(" cell").removesuffix(" organoid")
    if found := known.get(plain) or known.get(singular):
        return found
    raise TimescoreError(
        f"The compendium has no cell type '{typed}' to expect. {suggestion(plain, profiles.types)}"
    )
