"""One look for every figure: journal widths, and colours that colour-blind readers can tell apart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

WIDE, NARROW = 7.2, 4.6  # inches: two columns of a journal, and one and a half

# Okabe and Ito's palette.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY, SILVER, WASH = "#222222", "#888888", "#BBBBBB", "#F3F5F7"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
# Further conditions take colours of Tol's, and shapes of their own.
MORE_COLOURS = ("#882255", "#999933", "#332288", "#8C613C", "#44AA99")
MORE_MARKERS = ("<", ">", "p", "*", "h")
TIME_COLOURS, SIGNED_COLOURS = "viridis", "RdBu_r"

# DejaVu Sans, which comes with matplotlib, lacks these scripts.
_OTHER_SCRIPTS = (
    *("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
    *("Noto Sans Devanagari", "Noto Sans Thai"),
)
_INSTALLED = {font.name for font in fontManager.ttflist}
_SETTINGS: dict[Any, Any] = {
    "font.family": ["sans-serif", *(name for name in _OTHER_SCRIPTS if name in _INSTALLED)],
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "font.size": 7.5,
    "text.parse_math": False,  # a "$" in a sample's name is a dollar sign
    "text.usetex": False,
    "text.hinting": "no_hinting",  # which is for screens, and slow
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "timescore",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "figure.labelsize": 7.5,
    **{f"figure.constrained_layout.{side}_pad": 0.06 for side in "hw"},
    "image.interpolation_stage": "data",
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}


@contextmanager
def house_style() -> Iterator[None]:
    """A context, or a decorator for a function that draws."""
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the SVG keeps the character
        yield


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows it, though pyplot was never loaded."""
        with house_style():
            self.savefig(png := BytesIO(), format="png", dpi=130)
        return png.getvalue()


def canvas(height: float, width: float = WIDE) -> Figure:
    figure = _Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)  # which keeps one renderer, and so each text's measurements
    return figure


def fix_layout(figure: Figure) -> None:
    """Place the panels once. Left to itself, matplotlib would also draw the figure to do so."""
    if figure.axes and (engine := figure.get_layout_engine()):
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if not axis.get_label_text():
                axis.set_label_coords(0.5, 0.5)  # or every tick is measured again, to place an empty label
        engine.execute(figure)
        figure.set_layout_engine(None)
