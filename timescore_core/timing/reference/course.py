"""A study made ready for fitting: checked once, with its samples and genes in a fixed order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from timescore_core.arrays import Floats, Indices, Mask
from timescore_core.counts.design import Design, additive_design
from timescore_core.counts.dispersions import blind_trend
from timescore_core.counts.size_factors import size_factors
from timescore_core.errors import TimescoreError, listing
from timescore_core.options import TimeUnit
from timescore_core.study import Study
from timescore_core.threads import blocks, in_threads
from timescore_core.times import read_times
from timescore_core.timing.options import FitOptions
from timescore_core.timing.reference.normalization import Scale
from timescore_core.timing.reference.settings import DEFAULTS, Settings

MAX_TIMEPOINTS = 300
NEAR_EMPTY = 0.01  # of the median library


@dataclass(frozen=True, eq=False)
class TimeCourse:
    study: Study  # no missing values; counts are whole
    time_column: str
    sample_times: Floats
    time_unit: TimeUnit
    group: str | None
    covariates: dict[str, NDArray[Any]]  # by column, the group's included
    supplied: Study | None  # a normalised matrix of the same genes and samples
    settings: Settings  # that its reference and folds will keep

    def take_samples(self, which: Mask) -> Self:
        return replace(
            self,
            study=self.study.take_samples(which),
            sample_times=self.sample_times[which],
            covariates={name: values[which] for name, values in self.covariates.items()},
            supplied=self.supplied and self.supplied.take_samples(which),
        )

    def uncached(self) -> Self:
        """The same data, without the scale and values that were computed from all its samples."""
        return replace(self)

    @cached_property
    def times(self) -> Floats:
        return np.unique(self.sample_times)

    @cached_property
    def timepoints(self) -> Indices:
        return np.searchsorted(self.times, self.sample_times)

    @cached_property
    def averaging(self) -> Floats:
        """Samples x timepoints: multiplying by it gives the timepoint means."""
        members = np.eye(len(self.times))[self.timepoints]
        return np.asarray(members / members.sum(axis=0))

    def designs(self, which: Mask | None = None) -> tuple[Design, Design]:
        """The full design, with time as a factor, and the reduced one without it."""
        rows = np.ones(len(self.sample_times), dtype=bool) if which is None else which
        reduced = {name: values[rows] for name, values in self.covariates.items()}
        full = reduced | {self.time_column: self.timepoints[rows]}
        return additive_design(full, int(rows.sum())), additive_design(reduced, int(rows.sum()))

    @cached_property
    def scale(self) -> Scale:
        values, settings = self.study.values, self.settings.scale
        if self.supplied:
            return Scale("supplied", self.supplied.values.mean(axis=1), settings)
        if self.study.units == "log":
            return Scale("log", values.mean(axis=1), settings)
        sizes = size_factors(values)
        levels = np.log2(np.where(sizes.gene_means > 0, sizes.gene_means, np.nan))
        if self.study.units == "counts":
            return Scale("counts", levels, settings, trend=blind_trend(values, sizes.factors))
        return Scale(
            "linear", levels, settings, pseudo_count=float(np.mean(values.sum(axis=0) / sizes.factors) / 1e6)
        )

    @cached_property
    def normalized(self) -> NDArray[np.float32]:
        source, scale = self.supplied or self.study, self.scale
        normalized = np.empty(source.values.shape, dtype=np.float32, order="F")

        def fill(part: slice) -> None:
            normalized[:, part] = scale.normalize(source.values[:, part], source.units)

        in_threads(fill, blocks(source.samples.height, 48))
        return normalized

    @cached_property
    def means(self) -> Floats:
        """Genes x timepoints, normalised."""
        at_each = (self.normalized[:, self.timepoints == index] for index in range(len(self.times)))
        return np.column_stack([values.mean(axis=1, dtype=np.float64) for values in at_each])


def time_course(study: Study, options: FitOptions, normalized: Study | None = None) -> TimeCourse:
    study = study.only(options.only)
    study.require_plausible_units()
    times = read_times(study, options.time, options.time_unit)
    if times is None:
        raise TimescoreError(
            "A reference needs each sample's time, but there is no column named day_numeric, day or time "
            f"(there are: {listing(study.samples.columns)}). Give a sample sheet with --samples, take fields "
            "from the sample names with --pattern, or name the column with --time."
        )
    study, usable = _usable_samples(study, np.isfinite(times.values))
    samples = np.array(sorted(np.flatnonzero(usable), key=study.sample_ids.__getitem__), dtype=np.intp)
    timepoints = len(np.unique(times.values[samples]))
    if not 2 <= timepoints <= MAX_TIMEPOINTS:
        raise TimescoreError(
            f"A reference needs from 2 to {MAX_TIMEPOINTS} timepoints, but '{times.column}' has {timepoints}."
        )
    study, supplied = _complete_genes(study, samples, normalized)

    group = study.column(options.group).name if options.group else None
    covariates = {column.name: _term(study, column) for column in map(study.column, options.covariate)}
    if group:
        covariates[group] = _filled(study, study.column(group)).to_numpy().astype(str)
    elif (column := next(iter(study.line_columns()), None)) and study.samples[column].n_unique() > 1:
        study = study.noting(f"Column '{column}' seems to name lines. To validate on them, give --group.")
    if times.column in covariates:
        raise TimescoreError(f"'{times.column}' is the time, so it cannot also be the group or a covariate.")
    return TimeCourse(
        study, times.column, times.values[samples], times.unit, group, covariates, supplied, DEFAULTS
    )


def _usable_samples(study: Study, timed: Mask) -> tuple[Study, Mask]:
    missing = np.isnan(study.values)
    reasons = {"have no time": ~timed, "lack values for most genes": missing.mean(axis=0) > 0.5}
    if study.units != "log":
        totals = study.values.sum(axis=0, where=~missing)
        reasons["are near-empty libraries"] = totals <= NEAR_EMPTY * np.median(totals)
    reasons["have one value for all genes"] = np.fmax.reduce(study.values) == np.fmin.reduce(study.values)
    usable = np.ones(len(timed), dtype=bool)
    for reason, samples in reasons.items():
        if names := study.samples["sample_id"].filter(samples & usable).to_list():
            study = study.noting(f"Samples that {reason} are left out of the reference: {listing(names)}.")
        usable &= ~samples
    return study, usable


def _complete_genes(study: Study, samples: Indices, normalized: Study | None) -> tuple[Study, Study | None]:
    """The chosen samples, over the genes that have a value in each, sorted by id."""
    table = study.samples[samples]
    sources = [(study, samples)]
    if normalized:
        column = {name: index for index, name in enumerate(normalized.sample_ids)}
        if absent := [name for name in table["sample_id"] if name not in column]:
            raise TimescoreError(f"The normalised matrix lacks these samples: {listing(absent)}.")
        sources.append((normalized, np.array([column[name] for name in table["sample_id"]])))
    complete = [
        {source.genes[row]: row for row in np.flatnonzero(np.isfinite(source.values)[:, columns].all(axis=1))}
        for source, columns in sources
    ]
    genes = tuple(sorted(set(complete[0]).intersection(*complete[1:])))
    if not genes:
        where = " of both the data and the normalised matrix" if normalized else ""
        raise TimescoreError(f"No gene has a value in every sample{where}.")
    if lost := len(study.genes) - len(genes):
        study = study.noting(f"{lost:,} genes are left out of the reference, because they lack a value.")
    values = [
        source.values[np.ix_([rows[gene] for gene in genes], columns)]
        for (source, columns), rows in zip(sources, complete, strict=True)
    ]
    if study.units == "counts" and any(np.any(values[0][part] % 1) for part in blocks(len(genes), 512)):
        np.rint(values[0], out=values[0])
        study = study.noting("Estimated counts are rounded to whole numbers for the likelihood-ratio test.")
    supplied = Study(genes, values[1], table, "log") if normalized else None
    return Study(genes, values[0], table, study.units, study.notes), supplied


def _term(study: Study, column: pl.Series) -> NDArray[Any]:
    """Numbers are a quantity when they have fractions or hardly repeat. Batches 1, 2 and 3 are a factor."""
    column = _filled(study, column)
    numbers = column.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    if np.isfinite(numbers).all() and (np.any(numbers % 1) or len(np.unique(numbers)) > len(numbers) / 2):
        return numbers
    return column.to_numpy().astype(str)


def _filled(study: Study, column: pl.Series) -> pl.Series:
    if names := study.samples["sample_id"].filter(column.is_null()).to_list():
        raise TimescoreError(f"Column '{column.name}' is empty for {listing(names)}. Fill it in.")
    return column
