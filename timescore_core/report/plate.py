"""A drawn figure, with the numbers behind it and its legend."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from timescore_core.report.style import house_style
from timescore_core.storage import write_tsv

DPI = 300


@dataclass(frozen=True, eq=False)
class Plate:
    figure: Figure
    table: pl.DataFrame
    caption: str

    def save(self, folder: Path | str, name: str) -> None:
        """Write `<name>.png`, `<name>.svg` and `<name>.tsv`."""
        write_tsv(self.table, Path(folder, f"{name}.tsv"))
        with house_style():
            self.figure.savefig(Path(folder, f"{name}.png"), dpi=DPI, pil_kwargs={"compress_level": 3})
            self.figure.set_layout_engine(None)  # the layout is found, and finding it is half the work
            self.figure.savefig(Path(folder, f"{name}.svg"), dpi=DPI, metadata={"Date": None})
