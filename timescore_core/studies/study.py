"""A data set once read: the one value that every method takes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.numerics.arrays import Floats, Indices, Mask, take_rows

Units: TypeAlias = Literal["counts", "linear", "log"]

_LINE_NAMES = [
    rf"(\w+[_.-]|cell|h?ipsc?|h?esc?)?{word}s?([_.-]?(id|name))?"
    for word in ("line", "donor", "individual", "patient", "subject", "clone")
]


@dataclass(frozen=True, eq=False)
class Study:
    """Expression values with their gene ids, sample table and units."""

    genes: tuple[str, ...]
    values: Floats  # genes x samples; NaN is missing, which is not zero; estimated counts stay fractional
    samples: pl.DataFrame  # `sample_id` first, in the order of the columns of `values`; every column is text
    units: Units
    notes: tuple[str, ...] = ()  # sentences on what was understood, repaired or dropped
    left_out: tuple[tuple[str, str], ...] = ()  # columns that may be samples but were not read, and why
    cohort: pl.DataFrame | None = None  # the whole sample table, if these are only some of its samples

    def __post_init__(self) -> None:
        object.__setattr__(self, "genes", tuple(self.genes))
        object.__setattr__(self, "values", np.asarray(self.values, dtype=np.float64))
        if set(self.samples.dtypes) != {pl.String}:
            object.__setattr__(self, "samples", self.samples.cast(pl.String))
        if self.samples.columns[:1] != ["sample_id"]:
            raise TimescoreError("The sample table's first column must be 'sample_id'.")
        if self.values.shape != (len(self.genes), self.samples.height):
            raise TimescoreError(
                f"The values have shape {self.values.shape}, but there are {len(self.genes)} genes "
                f"and {self.samples.height} samples."
            )
        for kind, names in (("gene id", self.genes), ("sample name", self.sample_ids)):
            if len(set(names)) < len(names):
                repeated = [name for name, times in Counter(names).items() if times > 1]
                raise TimescoreError(f"Each {kind} may occur once, but these repeat: {listing(repeated)}.")

    @classmethod
    def of_sheet(cls, samples: pl.DataFrame, units: Units) -> Self:
        """The samples without their genes, for questions that the sample sheet answers."""
        return cls((), np.empty((0, samples.height)), samples, units)

    @property
    def sample_ids(self) -> list[str]:
        return self.samples["sample_id"].to_list()

    def find_column(self, *names: str) -> str | None:
        """The sample table's own spelling of the first of `names` that it has, in any case or spacing."""
        for name in names:
            if found := _spelled_like(name, self.samples.columns):
                return found
        return None

    def line_columns(self) -> list[str]:
        """Those whose names say that they hold cell lines or donors, such as `iPSC_line` or `Donor ID`."""
        return [
            c for name in _LINE_NAMES for c in self.samples.columns if re.fullmatch(name, plain_spelling(c))
        ]

    def column(self, name: str) -> pl.Series:
        """One column of the sample table, by a name that the user typed."""
        found = self.find_column(name)
        if found is not None:
            return self.samples[found]
        if self.samples.width == 1:
            raise TimescoreError(
                f"The samples have no column '{name}', because there is no sample sheet. "
                "Name one with --samples, or take fields from the sample names with --pattern."
            )
        raise TimescoreError(f"The samples have no column '{name}'. {suggestion(name, self.samples.columns)}")

    def label(self, column: str, value: str) -> str:
        """The column's own spelling of a value that the user typed."""
        labels = self.column(column).drop_nulls().unique(maintain_order=True).to_list()
        found = _spelled_like(value, labels)
        if found is None:
            raise TimescoreError(f"No sample has '{value}' in column '{column}'. {suggestion(value, labels)}")
        return found

    def only(self, conditions: Sequence[str]) -> Self:
        """The samples that meet `COL=VALUE` conditions: any value named for a column, in every column."""
        wanted: dict[str, list[str]] = {}
        for condition in conditions:
            column, equals, value = (part.strip() for part in condition.partition("="))
            if not equals:
                raise TimescoreError(f"'only' takes COL=VALUE, such as species=human, not '{condition}'.")
            wanted.setdefault(self.column(column).name, []).append(self.label(column, value))
        if not wanted:
            return self
        keep = np.ones(self.samples.height, dtype=bool)
        for column, labels in wanted.items():
            keep &= self.samples[column].is_in(labels).fill_null(False).to_numpy()
        if not keep.any():
            raise TimescoreError(f"No sample meets all of: {listing(conditions)}.")
        return self.take_samples(keep)

    def require_plausible_units(self) -> None:
        if self.units == "log" and (top := np.fmax.reduce(self.values, axis=None, initial=0)) > 100:
            raise TimescoreError(
                f"The values are given as logs, but reach {top:g}. Are they counts or linear?"
            )
        if self.units != "log" and np.fmin.reduce(self.values, axis=None, initial=0) < 0:
            raise TimescoreError(
                f"The values are given as {self.units}, but some are negative. Are they logs?"
            )

    def take_samples(self, which: Indices | Mask) -> Self:
        positions = np.arange(self.samples.height)[which]
        return replace(self, values=take_rows(self.values.T, positions).T, samples=self.samples[positions])

    def parts(self, size: int) -> Iterator[Self]:
        """Of at most so many samples, each of which is stored whole."""
        cohort = self.samples if self.cohort is None and self.samples.height > size else self.cohort
        for start in range(0, self.samples.height, size):
            values = np.asfortranarray(self.values[:, start : start + size])
            yield replace(self, values=values, samples=self.samples[start : start + size], cohort=cohort)

    def take_genes(self, which: Indices | Mask) -> Self:
        positions = np.arange(len(self.genes))[which]
        return replace(self, genes=tuple(self.genes[i] for i in positions), values=self.values[positions])

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


def require_study(given: object) -> Study:
    if not isinstance(given, Study):
        raise TimescoreError(
            f"Give a Study, not {type(given).__name__}. read_study makes one from it, and the functions of "
            "'import timescore' take it as it is."
        )
    return given


def _spelled_like(typed: str, known: Sequence[str]) -> str | None:
    """The exact match, or else the only one that differs by case, spacing or a number's spelling."""
    if typed in known:
        return typed
    alike = [name for name in known if plain_spelling(name) == plain_spelling(typed)]
    return alike[0] if len(alike) == 1 else None


def plain_spelling(text: str) -> str:
    """The same for names that differ only by case, spacing or the way a number is written."""
    try:
        return repr(float(text.replace(",", ".")))
    except ValueError:
        return re.sub(r"[\s_]+", "_", text.strip().casefold())
