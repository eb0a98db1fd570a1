"""`timescore inspect`."""

from typing import Annotated

import typer

from timescore_assets.cli.options import Dataset, dataset_settings, show_notes, takes
from timescore_assets.settings import Settings
from timescore_assets.sources import SourceOptions
from timescore_core.readers.options import ReadOptions


@takes(ReadOptions, SourceOptions)
def inspect(
    dataset: Dataset, given: Settings, json: Annotated[bool, typer.Option("--json", help="As JSON.")] = False
) -> None:
    """Show what was read from a data set, and what was dropped."""
    show_notes([str(dataset_settings(dataset, given))])
