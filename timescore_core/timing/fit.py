"""A whole fit: the reference, its genes and its validation, and the folder that holds them."""

import json
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from timescore_core.storage import write_tsv
from timescore_core.study import Study
from timescore_core.threads import one_blas_thread
from timescore_core.timing.course import time_course
from timescore_core.timing.fitting import fit_trajectory
from timescore_core.timing.folds import Progress, fit_folds
from timescore_core.timing.options import FitOptions
from timescore_core.timing.reference import Reference
from timescore_core.timing.selection import select_temporal_genes
from timescore_core.timing.validation import Validation, validate


@dataclass(frozen=True, eq=False)
class Fit:
    reference: Reference
    genes: pl.DataFrame
    validation: Validation

    @property
    def metrics(self) -> dict[str, Any]:
        return self.validation.metrics

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.reference.notes, *self.validation.notes)

    def save(self, folder: Path | str) -> None:
        """The TSV files are for people. The Parquet ones keep types and names exactly, for `load`."""
        folder = Path(folder)
        self.reference.save(folder)
        for name, table in (("genes", self.genes), ("held_out", self.validation.held_out)):
            write_tsv(table, folder / f"{name}.tsv")
            table.write_parquet(folder / f"{name}.parquet")
        (folder / "metrics.json").write_text(json.dumps(self.metrics, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        reference = Reference.load(folder)
        genes, held_out = (
            pl.read_parquet(Path(folder, f"{n}.parquet"), glob=False) for n in ("genes", "held_out")
        )
        return cls(reference, genes, Validation(held_out, reference.method))


def fit_reference(
    study: Study,
    options: FitOptions | None = None,
    *,
    normalized: Study | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Select genes, fit the trajectory and validate it. `executor` runs the folds."""
    options = options or FitOptions()
    if options.normalized and not normalized:
        from timescore_core.readers.dataset import read_study
        from timescore_core.readers.options import ReadOptions

        normalized = read_study(options.normalized, ReadOptions(units="log"))
    with one_blas_thread():
        course = time_course(study, options, normalized)
        del study, normalized  # the course has its own copy, and a large one leaves no room for two
        genes = select_temporal_genes(course, options)
        reference = fit_trajectory(course, genes, options)
        course = course.uncached()
        folds = fit_folds(course, options, executor, progress)
        return Fit(reference, genes, validate(course, folds, options))
