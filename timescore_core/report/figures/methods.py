"""The two timing methods side by side: their errors, and how often their intervals hold the truth."""

import polars as pl
from matplotlib.ticker import PercentFormatter

from timescore_core.errors import TimescoreError
from timescore_core.report.figures import marks
from timescore_core.report.figures.held_out import accuracy, against_recorded, predictions
from timescore_core.report.labels import title
from timescore_core.report.plate import Plate
from timescore_core.report.style import BLUE, GREY, VERMILION, canvas, house_style
from timescore_core.report.wording import calibration, held_out_limit
from timescore_core.timing.fit import Fit

_LOOKS = {"polyline": (VERMILION, "s", "--"), "whitened": (BLUE, "o", "-")}


@house_style()
def side_by_side(fit: Fit) -> Plate:
    """Each method's held-out predictions, and the spread of its errors."""
    rows = {method: predictions(fit, method) for method in _LOOKS}
    unit, figure = fit.reference.time_unit, canvas(2.5)
    *panels, errors = figure.subplots(1, 3)
    for axes, letter, (method, (colour, _, dashes)) in zip(panels, "ab", _LOOKS.items(), strict=True):
        against_recorded(axes, fit, rows[method], accuracy(fit.metrics[method], unit), colour)
        axes.set(xlabel=f"Recorded time ({unit})", ylabel=f"Predicted time ({unit})")
        title(axes, letter, method.capitalize())
        errors.ecdf(rows[method]["error"], color=colour, linestyle=dashes, label=method.capitalize())
    errors.set(xlabel=f"Absolute error ({unit})", ylabel="Samples within that error", ylim=(0, 1.02))
    errors.yaxis.set_major_formatter(PercentFormatter(1))
    errors.legend(loc="lower right")
    title(errors, "c", "Errors")
    caption = (
        "The same held-out samples under both methods. The polyline projects onto the leading principal "
        "components of the timepoint means. The whitened method first shrinks the directions in which "
        f"replicates differ. Scoring uses the {fit.reference.method} method."
    )
    return Plate(figure, pl.concat(rows.values()), caption + held_out_limit(fit))


@house_style()
def coverage(fit: Fit) -> Plate:
    """The share of held-out samples whose interval holds their recorded time, and the intervals' width."""
    predictions(fit)
    table = fit.validation.by_time.select("method", "observed_time", "coverage", "mean_width", "samples")
    if table["coverage"].is_null().all():
        raise TimescoreError("With samples held out, too few replicates or genes remain for intervals.")
    unit, figure, handles = fit.reference.time_unit, canvas(2.6), []
    held, widths = figure.subplots(1, 2)
    for method, (colour, marker, dashes) in _LOOKS.items():
        times, shares, width = table.filter(pl.col("method") == method)[:, 1:4].to_numpy().T
        if (overall := fit.metrics[method]["coverage"]) is None:
            continue
        label = f"{method.capitalize()}: {overall:.0%} overall"
        handles += held.plot(times, shares, color=colour, marker=marker, linestyle=dashes, label=label)
        widths.plot(times, width, color=colour, marker=marker, linestyle=dashes)
    level = fit.reference.settings.intervals.level
    handles.append(held.axhline(level, color=GREY, linestyle=":", zorder=0, label=f"Nominal {level:.0%}"))
    held.set(xlabel=f"Recorded time ({unit})", ylabel="Recorded time in the interval", ylim=(0, 1.04))
    held.yaxis.set_major_formatter(PercentFormatter(1))
    widths.set(xlabel=f"Recorded time ({unit})", ylabel=f"Mean width ({unit})", ylim=(0, None))
    for axes, letter, name in ((held, "a", "Coverage"), (widths, "b", "Width")):
        marks.time_axis(axes)
        title(axes, letter, name)
    marks.legend(figure, handles)
    caption = (
        "Held-out samples, each with the interval of the fold that never saw it. An open interval is counted "
        f"to the end of the reference. {calibration(fit.reference)}"
    )
    return Plate(figure, table, caption)
