"""`timescore inspect`."""

from json import dumps
from typing import Annotated

import typer

from timescore_assets.cli.options import Dataset, dataset_settings, takes
from timescore_assets.project.settings import Settings, SourceOptions
from timescore_assets.sources.loading import load_chunks
from timescore_core.errors import listing
from timescore_core.readers.options import ReadOptions
from timescore_core.summary import summarise


@takes(ReadOptions, SourceOptions)
def inspect(
    dataset: Dataset, given: Settings, json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False
) -> None:
    """Show what was read from a data set, and what was dropped."""
    summary = summarise(load_chunks(dataset, dataset_settings(dataset, given), keep_probes=True))
    if json:
        print(dumps(summary, indent=1))
        return
    notes = summary.pop("notes")
    for key, value in summary.items():
        shown = listing(value, 12) if isinstance(value, list) else value
        print(f"{key:<15}{shown if isinstance(shown, str) else format(shown, ',.15g')}")
    print("", *notes, sep="\n")
