"""Each type's markers in some samples: how much of each there is, and whether the type's test holds."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from timescore_core.cell_types.tree import CellType, CellTypes, Marker, Role
from timescore_core.composition.amounts import MEAN_AMOUNT
from timescore_core.composition.profiles import Profiles
from timescore_core.genes.combining import combine_rows
from timescore_core.genes.identifiers import gene_lengths, symbols
from timescore_core.numerics.arrays import Floats, Indices, Mask
from timescore_core.studies.pooling import on_genes
from timescore_core.studies.study import Study, Units

COLUMNS = pl.Schema(
    dict.fromkeys(("sample_id", "target", "gene", "role"), pl.String)
    | dict.fromkeys(("amount", "expected"), pl.Float64)
)
MIN_READS = 3  # that a marker would have at its level, or its absence tells nothing
_NEARLY = 0.75
_MAX_DECADES = 1  # from its level, so that no one gene outweighs the others


@dataclass(frozen=True, eq=False)
class Reading:
    """Of one type's markers. The arrays are markers x samples."""

    cell_type: CellType
    amounts: Floats  # per million; NaN where the table lacks the gene
    levels: Floats
    one_read: Floats  # each sample's

    def rows(self, role: Role) -> Mask:
        return np.array([marker.role == role for marker in self.cell_type.markers], bool)

    @cached_property
    def reached(self) -> Mask:
        return self.amounts >= self.levels

    @cached_property
    def unmeasured(self) -> Mask:
        return np.isnan(self.amounts) | (~self.reached & (self.levels < MIN_READS * self.one_read))

    @cached_property
    def shortfall(self) -> Indices:
        """How many more markers would have to be on."""
        return self._shortfall(self.reached)

    @cached_property
    def sure_shortfall(self) -> Indices:
        """The same, even if all those that were not measured are on."""
        return self._shortfall(self.reached | self.unmeasured)

    @cached_property
    def clear_shortfall(self) -> Indices:
        """The same, if nearly reaching a level were enough too."""
        return self._shortfall((self.amounts >= _NEARLY * self.levels) | self.unmeasured)

    @cached_property
    def raised(self) -> Mask:
        """The markers that should be off. Tables often leave out silent genes, so a missing one is off."""
        return self.rows("off")[:, None] & (self.amounts > self.levels)

    @cached_property
    def holds(self) -> Mask:
        return np.asarray((self.shortfall == 0) & ~self.raised.any(axis=0))

    @cached_property
    def strength(self) -> Floats:
        """The mean decades by which the markers that must be on exceed their levels."""
        return np.nan_to_num(self._decades("on"), nan=-_MAX_DECADES)

    @cached_property
    def maturity(self) -> Floats:
        """Above 0 is nearer the adult. Silent immature markers do not make it so, and tables drop them."""
        return np.asarray(self._decades("mature") - np.fmax(self._decades("immature"), 0))

    def _shortfall(self, is_on: Mask) -> Indices:
        on = self.rows("on")
        needed = on & np.array(
            [marker.gene in self.cell_type.needs for marker in self.cell_type.markers], bool
        )
        return np.asarray(
            np.maximum(self.cell_type.least - is_on[on].sum(axis=0), (~is_on[needed]).sum(axis=0))
        )

    def _decades(self, role: Role) -> Floats:
        rows = self.rows(role)
        ratios = (self.amounts[rows] / self.levels[rows]).clip(10**-_MAX_DECADES, 10**_MAX_DECADES)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(np.log10(ratios), axis=0) / np.isfinite(ratios).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Evidence:
    types: CellTypes
    amounts: dict[str, Floats]  # of each marker gene, in each sample
    one_read: Floats
    placed: Floats = field(default_factory=lambda: np.empty((0, 0)))  # samples x the compendium's genes

    @classmethod
    def of(
        cls,
        study: Study,
        profiles: Profiles,
        types: CellTypes,
        matched: Study | None = None,
        also: tuple[str, ...] = (),
    ) -> Self:
        """On the compendium's scale, so that neither the units nor a few huge genes move the levels.

        `matched` is the study on the compendium's genes. `also` names further genes to read.
        """
        genes = tuple(dict.fromkeys((*_genes(types), *also)))
        found, own = (
            _on_genes(study.genes, study.values, study.units, genes),
            on_genes(matched or study, profiles.genes).values,
        )
        amounts, one_read, placed = np.empty_like(found), np.empty(found.shape[1]), np.empty(own.shape[::-1])
        # The markers go after the compendium's genes, which may lack some of them.
        lengths = np.log(gene_lengths(genes)) - _typical_log_length(profiles)
        yardstick = replace(
            profiles.yardstick,
            levels=np.append(profiles.yardstick.levels, np.zeros(len(genes))),
            lengths=np.append(profiles.yardstick.lengths, np.nan_to_num(lengths).clip(-2, 2)),
        )
        for index in range(found.shape[1]):
            sample = np.append(own[:, index], found[:, index])
            scaled, one_read[index] = yardstick.amounts(sample, study.units)
            placed[index], amounts[:, index] = scaled[: -len(genes)], scaled[-len(genes) :]
        scale = _to_a_million(profiles)
        return cls(types, dict(zip(genes, scale * amounts, strict=True)), scale * one_read, placed)

    @classmethod
    @lru_cache(maxsize=2)  # the markers, the health and the report all ask, for each chunk
    def of_compendium(cls, profiles: Profiles, types: CellTypes) -> Self:
        """Its profiles are the samples."""
        genes = _genes(types)
        amounts = _to_a_million(profiles) * _on_genes(profiles.genes, profiles.amounts.T, "linear", genes)
        return cls(types, dict(zip(genes, amounts, strict=True)), np.zeros(len(profiles.labs)))

    @cached_property
    def readings(self) -> dict[str, Reading]:
        """Of the types that have markers."""
        return {
            one.name: Reading(
                one,
                np.array([self.amounts[marker.gene] for marker in one.markers]),
                np.array([self._levels(marker) for marker in one.markers]),
                self.one_read,
            )
            for one in self.types
            if one.markers
        }

    def tests(self, cell_type: CellType) -> list[Reading]:
        """A type must also pass as all that it is a kind of. The broadest comes first."""
        return [self.readings[one.name] for one in reversed(self.types.broader(cell_type)) if one.markers]

    def holds(self, cell_type: CellType) -> Mask:
        return np.asarray(np.all([np.ones(len(self.one_read)), *(t.holds for t in self.tests(cell_type))], 0))

    @cached_property
    def supported(self) -> list[list[CellType]]:
        """For each sample, the types whose own markers show them."""
        tested = [one for one in self.types if one.least]
        holds = np.array([self.holds(one) for one in tested])
        return [[tested[place] for place in np.flatnonzero(sample)] for sample in holds.T]

    def table(self, cultures: pl.DataFrame) -> pl.DataFrame:
        """Each sample's markers of the type that is `in_question`, and of that type's relatives."""
        names = cultures["sample_id"].to_list()
        shown = [self.types.in_question(*row) for row in cultures["target", "subtype"].rows()]
        parts, is_a = [COLUMNS.to_frame().with_columns(place=pl.lit(0, pl.Int64))], self.types.is_a
        for aim in filter(None, dict.fromkeys(shown)):
            places = np.flatnonzero([one is aim for one in shown])
            related = [r for r in self.readings.values() if is_a(aim, r.cell_type) or is_a(r.cell_type, aim)]
            if not any(np.isfinite(reading.amounts).any() for reading in related):
                continue
            labels = [(r.cell_type.name, m.gene, m.role) for r in related for m in r.cell_type.markers]
            columns = [
                np.repeat(np.array(names)[places], len(labels)),
                *(np.tile(column, len(places)) for column in zip(*labels, strict=True)),
                np.vstack([reading.amounts[:, places] for reading in related]).T.ravel().round(2),
                np.vstack([reading.levels[:, places] for reading in related]).T.ravel().round(2),
            ]
            part = pl.DataFrame(columns, COLUMNS, orient="col").fill_nan(None)
            parts.append(part.with_columns(place=np.repeat(places, len(labels))))
        return pl.concat(parts).sort("place", maintain_order=True).drop("place")

    def _levels(self, marker: Marker) -> Floats:
        return marker.level * (self.amounts[marker.times] if marker.times else np.ones(len(self.one_read)))


def _genes(types: CellTypes) -> tuple[str, ...]:
    return tuple(sorted({gene for one in types for m in one.markers for gene in (m.gene, m.times) if gene}))


def _on_genes(ids: tuple[str, ...], values: NDArray[Any], units: Units, genes: tuple[str, ...]) -> Floats:
    """With NaN for those that are not among the ids."""
    places = _places(ids, genes)
    found, rows = np.full((len(genes), values.shape[1]), np.nan), np.flatnonzero(places >= 0)
    if len(rows):
        found[np.unique(places[rows])] = combine_rows(values, rows, places[rows], units)
    return found


@lru_cache(maxsize=4)  # each part of an archive has the same
def _places(ids: tuple[str, ...], genes: tuple[str, ...]) -> Indices:
    names = pl.Series(symbols(ids), dtype=pl.String).fill_null(pl.Series(ids)).str.to_uppercase()
    return names.replace_strict([gene.upper() for gene in genes], range(len(genes)), default=-1).to_numpy()


def _typical_log_length(profiles: Profiles) -> float:
    lengths = gene_lengths(profiles.genes)
    return float(np.log(np.nanmedian(lengths))) if np.isfinite(lengths).any() else np.nan


def _to_a_million(profiles: Profiles) -> float:
    return 1e6 / (MEAN_AMOUNT * len(profiles.genes))
