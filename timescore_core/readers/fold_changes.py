"""A table of fold changes in memory, as a study with one column a contrast."""

from typing import Any

import polars as pl

from timescore_core.errors import TimescoreError, listing
from timescore_core.readers.formats.frames import as_polars, gene_column
from timescore_core.study import Study


def read_fold_changes(table: Any, min_genes: int) -> Study:
    """A repeated gene is averaged. `min_genes` is the fewest that a contrast can have."""
    frame = as_polars(table)
    if frame.is_empty():
        raise TimescoreError("The table of fold changes is empty.")
    genes = gene_column(frame, "The table of fold changes")
    columns = [column for column in frame if column.name not in (genes.name, "")]  # "" is pandas' row numbers
    _require_wide(genes, columns, min_genes)
    numbers = [column for column in columns if column.dtype.is_numeric()]
    if not numbers:
        raise TimescoreError("The fold changes have no column of numbers beside the genes.")
    text = [column.name for column in columns if not column.dtype.is_numeric()]
    changes = (
        pl.DataFrame({f"column_{i}": column.cast(pl.Float64) for i, column in enumerate(numbers)})
        .fill_nan(None)
        .group_by(genes.alias("gene_id"))
        .mean()
        .drop_nulls("gene_id")
        .sort("gene_id")
    )
    return Study(
        tuple(changes["gene_id"]),
        changes.drop("gene_id").to_numpy(),
        pl.DataFrame({"sample_id": [column.name for column in numbers]}),
        "log",
        (f"Left out for not being numbers: {listing(text)}.",) if text else (),
    )


def _require_wide(genes: pl.Series, columns: list[pl.Series], min_genes: int) -> None:
    """Contrasts that are stacked one under another would otherwise be averaged into one."""
    rows = pl.DataFrame({"gene": genes})
    if genes.drop_nulls().is_duplicated().sum() <= genes.count() / 2:
        return
    for column in columns:
        if column.n_unique() * min_genes <= len(column) and rows.with_columns(of=column).is_unique().all():
            raise TimescoreError(
                f"The fold changes have a row for each gene and '{column.name}'. "
                "Pivot them to one column a contrast."
            )
