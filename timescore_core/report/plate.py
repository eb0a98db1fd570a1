"""A drawn figure, with the numbers behind it and its legend."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from timescore_core.own_files import OwnFiles
from timescore_core.report.style import house_style
from timescore_core.storage import to_tsv

DPI = 300


@dataclass(frozen=True, eq=False)
class Plate:
    figure: Figure
    table: pl.DataFrame
    caption: str

    def save(self, folder: Path | str, name: str) -> None:
        """Write `<name>.png`, `<name>.svg` and `<name>.tsv`."""
        OwnFiles(Path(folder), f"figure {name}").write(self.files(name))

    def files(self, name: str) -> dict[str, bytes]:
        png, svg = BytesIO(), BytesIO()
        with house_style():
            self.figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
            self.figure.set_layout_engine(None)  # the layout is found, and finding it is half the work
            self.figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
        return {
            f"{name}.png": png.getvalue(),
            f"{name}.svg": svg.getvalue(),
            f"{name}.tsv": to_tsv(self.table),
        }
