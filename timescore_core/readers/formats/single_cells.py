"""AnnData, h5ad files and 10x's folders."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.numerics.arrays import Floats
from timescore_core.readers.formats.frames import as_polars, as_text, gene_names
from timescore_core.readers.formats.text import EXPORT, damaged_if, read_content, read_lines
from timescore_core.readers.limits import require_expansion, require_shape
from timescore_core.readers.options import ReadOptions
from timescore_core.readers.tables.matrix import Matrix, Reading, sample_table

_OTHER_HDF5 = {"meta": "ARCHS4's", "row_attrs": "loom", "matrix": "10x's (give the folder of matrix.mtx)"}


def read_h5ad(path: Path, reading: Reading) -> Matrix:
    import anndata
    import h5py

    with damaged_if(path, OSError), warnings.catch_warnings(action="ignore"):
        with h5py.File(path) as file:
            if "obs" not in file:
                kind = next((kind for key, kind in _OTHER_HDF5.items() if key in file), "not h5ad")
                raise TimescoreError(f"{path.name} is HDF5, in a format that is not read: {kind}. {EXPORT}")
            _require_loadable(file, path, reading.options)
        try:
            data = anndata.read_h5ad(path)
        except MemoryError:
            raise
        except Exception as error:  # anndata raises many kinds
            raise TimescoreError(f"anndata cannot read {path.name} ({error!s:.100}). {EXPORT}") from error
    return matrix_from_anndata(data, reading)


def _require_loadable(file: Any, path: Path, options: ReadOptions) -> None:
    """By the sizes that the file declares, since anndata loads all of it."""
    nodes: list[Any] = []
    file.visititems(lambda _, node: nodes.append(node))
    for node in nodes:
        shape = node.attrs.get("shape", getattr(node, "shape", None))  # a sparse matrix is a group
        if re.fullmatch("/(raw/)?X|/layers/[^/]+", node.name) and np.size(shape) == 2:
            require_shape(path.name, int(shape[1]), 1 if options.sum_by else int(shape[0]))
    require_expansion(path, sum(node.nbytes for node in nodes if getattr(node, "shape", None)))


def read_tenx(path: Path, reading: Reading) -> Matrix:
    """Each library's cells, summed unless `sum_by` is to group them."""
    from scipy.io import mmread

    def beside(*names: str) -> list[list[str]]:
        stem, part = path.name.partition(".mtx")[0], r"(matrix|counts?)(?!.*matrix)|$"
        stems = (re.sub(part, name, stem, count=1) for name in names)
        files = [path.with_name(stem + end) for stem in stems for end in (".tsv", ".tsv.gz")]
        if not (found := next(filter(Path.is_file, files), None)):
            raise TimescoreError(f"{path.name} is a Matrix Market file, and needs {files[0].name} beside it.")
        return [line.split("\t") for line in read_lines(found) if line]

    features, barcodes = beside("features", "genes"), [row[0] for row in beside("barcodes")]
    with damaged_if(path, ValueError):
        cells = mmread(io.BytesIO(read_content(path)))
    if cells.shape != (len(features), len(barcodes)):
        raise TimescoreError(f"{path.name} is {cells.shape}, which its features and barcodes do not match.")
    genes = [i for i, row in enumerate(features) if row[2:3] in ([], ["Gene Expression"])]
    genes = genes or list(range(len(features)))  # the third column is not 10x's
    ids, cells = [features[i][0] for i in genes], cells.tocsr()[genes].T.tocsr()
    if not _are_cells(barcodes) or reading.options.sum_by:
        return _matrix(reading, ids, sample_table(barcodes), cells)
    # Merged libraries keep their cells apart by what stands around the barcode, such as -1 and -2.
    marks = np.array([re.sub("_?[ACGT]{8,}", "", barcode).strip("_-") for barcode in barcodes])
    libraries = list(dict.fromkeys(marks))
    names = [f"{reading.sample}-{mark}" for mark in libraries] if libraries[1:] else [reading.sample]
    sums = np.vstack([_dense(cells[marks == mark].sum(axis=0)) for mark in libraries])
    note = f"The {len(barcodes):,} cells of {reading.sample} were summed by library."
    return _matrix(reading, ids, sample_table(names), sums).noting(note)


def matrix_from_anndata(data: Any, reading: Reading) -> Matrix:
    layer, cells, var = _layer(data, reading.name, reading.options)
    reading = reading if layer == "X" else replace(reading, name=f"{reading.name} ({layer})")  # tells units
    ids = gene_names([str(gene) for gene in var.index], as_polars(var.reset_index(drop=True)))
    fields = map(as_text, as_polars(data.obs.reset_index(drop=True)))
    matrix = _matrix(reading, ids, sample_table([str(cell) for cell in data.obs_names], fields), cells)
    return matrix if layer == "X" else matrix.noting(f"The values are those of '{layer}'.")


def _matrix(reading: Reading, ids: list[str], samples: pl.DataFrame, cells: Any) -> Matrix:
    if _are_cells(samples["sample_id"].to_list()) and not reading.options.sum_by:
        raise TimescoreError(
            f"{reading.name} holds single cells. Name the column that says which sample each belongs to "
            f"with --sum-by: {listing(samples.columns[1:], 20)}."
        )
    require_shape(reading.name, len(ids), 1 if reading.options.sum_by else samples.height)
    return Matrix(reading.name, ids, samples, lambda which: _dense(cells[which]).T, sparse=cells)


def _layer(data: Any, name: str, options: ReadOptions) -> tuple[str, Any, Any]:
    """The layer that was asked for, else the first that holds whole numbers, else X."""
    layers = {key: (data.layers[key], data.var) for key in data.layers if key}
    if data.X is not None:
        layers["X"] = (data.X, data.var)
    if data.raw is not None:
        layers["raw"] = (data.raw.X, data.raw.var)
    if not layers or not data.n_obs:
        raise TimescoreError(f"{name} holds no values.")
    if options.table and options.table not in layers:
        raise TimescoreError(f"{name} has no layer '{options.table}'. {suggestion(options.table, layers)}")
    usual = [key for key in ("counts", "raw_counts", "X", "raw") if key in layers]
    whole = [key for key in usual if not (_dense(layers[key][0][:50]) % 1).any()]
    whole = [] if options.units in ("linear", "log") else whole
    key = options.table or next(iter(whole), "X" if "X" in layers else next(iter(layers)))
    cells, genes = layers[key]
    return key, cells.tocsr() if hasattr(cells, "tocsr") else cells, genes


def _are_cells(names: list[str]) -> bool:
    return any(re.search("[ACGT]{12}", name) for name in names[:20])


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=np.float64)
