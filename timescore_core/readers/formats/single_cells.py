"""AnnData and h5ad files. Cells are summed while the matrix is still sparse."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from timescore_core.arrays import Floats
from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.readers.formats.frames import as_polars, as_text
from timescore_core.readers.formats.text import damaged
from timescore_core.readers.limits import require_shape
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.samples.fields import group_samples
from timescore_core.readers.tables.matrix import Matrix
from timescore_core.readers.tables.units import require_summable
from timescore_core.study import Units
from timescore_core.usual_names import distinct, plain


def read_h5ad(path: Path, options: ReadOptions) -> Matrix:
    import anndata

    try:
        with warnings.catch_warnings(action="ignore"):
            data = anndata.read_h5ad(path)
    except Exception as error:  # h5py and anndata raise many kinds
        raise damaged(path, f"or it is an HDF5 file other than h5ad: {error!s:.100}") from error
    return matrix_from_anndata(data, path.name, options)


def matrix_from_anndata(data: Any, name: str, options: ReadOptions) -> Matrix:
    layer, cells, genes = _layer(data, name, options)
    ids = [str(gene) for gene in genes]
    fields = [as_text(column) for column in as_polars(data.obs.reset_index(drop=True))]
    labels = distinct(["sample_id", *(field.name for field in fields)])
    names = pl.Series([str(cell) for cell in data.obs_names], dtype=pl.String)
    samples = pl.DataFrame(dict(zip(labels, [names, *fields], strict=True)))
    notes = [] if layer == "X" else [f"The values are those of '{layer}'."]
    # A column of the cells that is itself called sample_id was renamed above.
    own = {plain(field.name): label for field, label in zip(fields, labels[1:], strict=True)}
    column = own.get(plain(options.sum_by)) if options.sum_by else None
    if column:
        from scipy.sparse import csr_array

        require_summable(_dense(cells[:: max(1, data.n_obs // 200)]).T, name, options.units)
        members, samples, note = group_samples(samples, column)
        inside = np.flatnonzero(members >= 0)
        membership = csr_array(
            (np.ones(len(inside)), (members[inside], inside)), (samples.height, data.n_obs)
        )
        cells = membership @ cells
        notes.append(note)
    elif not options.sum_by and any(re.search("[ACGT]{12}", cell) for cell in names.head(20)):
        raise TimescoreError(
            f"{name} holds single cells. Name the column that says which sample each belongs to "
            f"with --sum-by: {listing(labels[1:], 20)}."
        )
    require_shape(name, len(ids), samples.height)
    units: Units | None = "counts" if column else None
    return Matrix(name, ids, samples, lambda which: _dense(cells[which]).T, units, tuple(notes), bool(column))


def _layer(data: Any, name: str, options: ReadOptions) -> tuple[str, Any, Any]:
    """The layer that was asked for, else the first that holds whole numbers, else X."""
    layers = {key: (data.layers[key], data.var_names) for key in data.layers}
    if data.X is not None:
        layers["X"] = (data.X, data.var_names)
    if data.raw is not None:
        layers["raw"] = (data.raw.X, data.raw.var_names)
    if not layers or not data.n_obs:
        raise TimescoreError(f"{name} holds no values.")
    if options.table and options.table not in layers:
        raise TimescoreError(f"{name} has no layer '{options.table}'. {suggestion(options.table, layers)}")
    usual = [key for key in ("counts", "raw_counts", "X", "raw") if key in layers]
    whole = [key for key in usual if not (_dense(layers[key][0][:50]) % 1).any()]
    if options.units in ("linear", "log"):
        whole = []
    key = options.table or next(iter(whole), "X" if "X" in layers else next(iter(layers)))
    cells, genes = layers[key]
    return key, cells.tocsr() if hasattr(cells, "tocsr") else cells, genes


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=np.float64)
