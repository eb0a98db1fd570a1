"""The composition of each sample of a study. No result depends on the other samples."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from timescore_core.composition.background import NOTABLE
from timescore_core.composition.logs import logs_of_reads
from timescore_core.composition.pluripotency import MANY_ABSENT
from timescore_core.composition.profiles import UNEXPLAINED, UNKNOWN, Profiles
from timescore_core.composition.shares import Shares, estimate_shares, supporting_genes
from timescore_core.errors import listing
from timescore_core.genes.identifiers import match_with_places, symbols
from timescore_core.numerics.arrays import Floats, Indices, placed_rows
from timescore_core.numerics.threads import blocks, one_blas_thread
from timescore_core.results import Result
from timescore_core.studies.archives import by_parts
from timescore_core.studies.study import Study

SAMPLE_COLUMNS = pl.Schema(
    {"sample_id": pl.String, "identity": pl.String}
    | dict.fromkeys(("purity", "pluripotent", "pluripotent_lower", "pluripotent_upper"), pl.Float64)
    | {"off_target": pl.String}
    | dict.fromkeys(("off_target_fraction", "unexplained", "detection_limit", "background"), pl.Float64)
    | {"stem_cells_hidden_by": pl.String, "problem": pl.String, "confidence": pl.Float64}
)
COLUMNS = pl.Schema(
    {"sample_id": pl.String, "cell_type": pl.String}
    | dict.fromkeys(("fraction", "lower", "upper"), pl.Float64)
    | {"genes": pl.String}
)
ARRAYS = ("weights", "switched_on")  # of a composition, with a row a sample
_DECIMALS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Composition(Result):
    samples: pl.DataFrame  # one row a sample
    table: pl.DataFrame  # one row a sample and cell type
    weights: Floats  # samples x profiles, summing to 1; NaN where the sample could not be judged
    switched_on: Floats  # samples x types: their own genes, from 0 to 1
    notes: tuple[str, ...]
    profiles: Profiles

    @property
    def fractions(self) -> Floats:
        """Samples x the compendium's types."""
        return self.table["fraction"].to_numpy().reshape(self.samples.height, -1)[:, :-1]

    def of(self, study: Study) -> Self:
        """That of the study's samples, which are among its own."""
        rows = np.array([self._rows[name] for name in study.sample_ids])
        types = self.table.height // self.samples.height
        table = self.table[(types * rows[:, None] + np.arange(types)).ravel()]
        arrays: dict[str, Any] = {name: getattr(self, name)[rows] for name in ARRAYS}
        return replace(self, samples=self.samples[rows], table=table, **arrays)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.samples["sample_id"])}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        samples, table = pl.concat(part.samples for part in parts), pl.concat(part.table for part in parts)
        arrays: dict[str, Any] = {name: np.vstack([getattr(part, name) for part in parts]) for name in ARRAYS}
        notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
        return replace(parts[0], samples=samples, table=table, notes=notes, **arrays)


def composition_for(study: Study, profiles: Profiles, known: Iterable[Composition]) -> Composition:
    """It is worked out only if none of those that are known was made with these profiles."""
    same = (one for one in known if one.profiles is profiles or one.profiles.checksum == profiles.checksum)
    return found.of(study) if (found := next(same, None)) else compose_chunks([study], profiles)


def compose_chunks(
    chunks: Iterable[Study], profiles: Profiles, executor: Executor | None = None
) -> Composition:
    return Composition.joined(
        [replace(part, profiles=profiles) for part in by_parts(partial(_bare, profiles), chunks, executor)]
    )


def _bare(profiles: Profiles, study: Study) -> Composition:
    """Without the profiles, which another process would send back with every part."""
    return replace(compose(study, profiles), profiles=None)  # type: ignore[arg-type]


@one_blas_thread()
def compose(study: Study, profiles: Profiles) -> Composition:
    """Shares are of the RNA, and not of the cells."""
    shared, places = match_with_places(study, profiles.genes)
    shared.require_plausible_units()
    names = (*profiles.types, UNEXPLAINED)
    rows, supports = [], list[list[int]]()
    bounds = np.full((3, study.samples.height, len(names)), np.nan)
    weights = np.full((study.samples.height, len(profiles.cell_types)), np.nan)
    switched_on = np.zeros((study.samples.height, len(profiles.types)))
    for index, values in enumerate(_on_all_genes(shared, places, len(profiles.genes))):
        own = logs_of_reads(values, profiles.settings.min_zeros) if study.units == "log" else values
        has_zero = own is not None
        sample, one_read = profiles.yardstick.amounts(values if own is None else own, study.units)
        if problem := _problem(values, sample, study.units == "counts", profiles):
            rows.append({"identity": UNKNOWN, "unexplained": 1.0, "problem": problem})
            bounds[:, index] = np.eye(len(names))[-1], np.zeros(len(names)), np.ones(len(names))
            supports += [[]] * len(names)
            continue
        shares = estimate_shares(sample, one_read, profiles, has_zero)
        hidden_by = _hidden_by(sample, has_zero, shares.background, profiles)
        rows.append(_row(shares, profiles) | {"stem_cells_hidden_by": hidden_by})
        bounds[:, index] = shares.fractions, shares.lower, shares.upper
        weights[index] = shares.mixture.weights / shares.mixture.weights.sum()
        switched_on[index] = shares.mixture.switched_on
        genes = supporting_genes(sample, shares, profiles)
        supports += [genes.get(name, []) for name in names]

    samples = pl.DataFrame(rows, SAMPLE_COLUMNS).with_columns(study.samples["sample_id"])
    columns = [np.repeat(study.sample_ids, len(names)), names * len(rows), *bounds.reshape(3, -1)]
    table = pl.DataFrame([*columns, _named(supports, profiles)], COLUMNS, orient="col")
    notes = list(shared.notes)
    if poor := samples.drop_nulls("problem")["sample_id"].to_list():
        notes.append(f"Too little data to tell what is in the dish: {listing(poor)}.")
    return Composition(
        samples.with_columns(pl.col(pl.Float64).round(_DECIMALS)),
        _rounded(table),
        weights,
        switched_on,
        tuple(notes),
        profiles,
    )


def _on_all_genes(shared: Study, places: Indices, genes: int) -> Iterator[Floats]:
    """Each sample, with NaN for the genes that it lacks."""
    for part in blocks(shared.samples.height, 64):
        yield from placed_rows(shared.values[:, part], places, genes).T


def _problem(values: Floats, sample: Floats, is_counts: bool, profiles: Profiles) -> str | None:
    needed = min(profiles.settings.min_genes, len(profiles.markers) // 2)
    reads, least = (
        np.fmax(values, 0).sum(),
        min(profiles.settings.min_reads, 10 * np.count_nonzero(np.isfinite(values))),
    )
    if is_counts and reads < least:
        return f"{reads:,.0f} reads, where {least:,} are needed"
    if not np.fmax.reduce(values) > np.fmin.reduce(values):
        return "all its values are missing or the same"
    if (found := np.count_nonzero(sample[profiles.markers] > 0)) < needed:
        return f"only {found} of the genes that tell cell types apart are measured, where {needed} are needed"
    return None


def _hidden_by(sample: Floats, has_zero: bool, background: float, profiles: Profiles) -> str | None:
    """What about the table makes leftover stem cells hard to see."""
    if not has_zero:
        return "these logs do not show which genes had no reads, as after rlog (give the counts)"
    lacking, genes = np.isnan(sample[profiles.pluripotency_genes]).sum(), len(profiles.pluripotency_genes)
    if lacking > MANY_ABSENT * genes:
        return f"the table lacks {lacking} of the {genes} genes that show them (give it unfiltered)"
    return "a background of reads covers their genes" if background >= NOTABLE else None


def _row(shares: Shares, profiles: Profiles) -> dict[str, Any]:
    fractions = dict(zip(profiles.types, shares.fractions.tolist(), strict=False))
    row = {
        "identity": shares.identity,
        "purity": fractions.get(shares.identity),
        "unexplained": shares.fractions[-1],
        "background": shares.background,
        "confidence": shares.mixture.confidence,
    }
    if shares.identity != UNKNOWN:
        row["off_target"], row["off_target_fraction"] = profiles.largest_besides(fractions, [shares.identity])
    if found := shares.leftover:
        row |= {
            "pluripotent": found.share,
            "pluripotent_lower": found.lower,
            "pluripotent_upper": found.upper,
        }
        row["detection_limit"] = found.detection_limit
    return row


def _named(supports: list[list[int]], profiles: Profiles) -> list[str | None]:
    names, ids = symbols(profiles.genes), profiles.genes
    return [", ".join(names[gene] or ids[gene] for gene in genes) or None for genes in supports]


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """The largest fraction takes the rounding errors, so that they still sum to 1."""
    table, fraction = table.with_columns(pl.col(pl.Float64).round(_DECIMALS)), pl.col("fraction")
    is_largest = pl.int_range(pl.len()) == fraction.arg_max()
    fraction = (fraction + is_largest * (1 - fraction.sum())).over("sample_id").round(_DECIMALS)
    return table.with_columns(
        fraction, upper=pl.max_horizontal("upper", fraction), lower=pl.min_horizontal("lower", fraction)
    )
