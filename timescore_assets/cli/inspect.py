"""`timescore inspect`."""

from json import dumps
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from timescore_assets.cli.options import Dataset, dataset_settings, takes
from timescore_assets.settings import Settings, SourceOptions
from timescore_assets.sources import load_chunks
from timescore_core.errors import listing
from timescore_core.genes.identifiers import id_type
from timescore_core.readers.geo_series import OnlyAnnotation
from timescore_core.readers.options import ReadOptions
from timescore_core.study import Study


@takes(ReadOptions, SourceOptions)
def inspect(
    dataset: Dataset, given: Settings, json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False
) -> None:
    """Show what was read from a data set, and what was dropped."""
    summary = _summary(dataset, dataset_settings(dataset, given))
    if json:
        print(dumps(summary, indent=1))
        return
    notes = summary.pop("notes")
    for key, value in summary.items():
        shown = (
            listing(value, 12)
            if isinstance(value, list)
            else value
            if isinstance(value, str)
            else f"{value:,.15g}"
        )
        print(f"{key:<15}{shown}")
    print("", *notes, sep="\n")


def _summary(dataset: Path, settings: Settings) -> dict[str, Any]:
    names: list[str] = []
    total, missing = 0.0, 0
    try:
        for study in load_chunks(dataset, settings, keep_probes=True):
            names += study.sample_ids
            total += float(np.nansum(study.values))
            missing += int(np.isnan(study.values).sum())
    except OnlyAnnotation as error:
        study = Study((), np.empty((0, error.samples.height)), error.samples, "counts", (str(error),))
        names = study.sample_ids
    return {
        "genes": len(study.genes),
        "samples": len(names),
        "total": total,
        "missing": missing,
        "units": study.units if study.genes else "none",
        "id_type": id_type(study.genes) if study.genes else "none",
        "sample_ids": names,
        "sample_columns": study.samples.columns,
        "notes": list(study.notes),
    }
