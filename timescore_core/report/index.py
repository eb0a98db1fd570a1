"""The page that lists a project's references, compendia and cohorts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from timescore_core.report.html import render

_HEADINGS = {"cohort": "Cohorts", "reference": "References", "compendium": "Compendia"}


@dataclass(frozen=True)
class IndexEntry:
    kind: Literal["reference", "compendium", "cohort"]
    name: str
    state: str  # fresh, stale, waiting or failed
    detail: str = ""  # why, or the result in a sentence
    link: str | None = None  # the report's path from the index's folder, with "/" and not URL-encoded
    figures: Mapping[str, str] = field(default_factory=dict)  # headline figures, by their labels
    warnings: Sequence[str] = ()


def index_page(entries: Iterable[IndexEntry]) -> bytes:
    entries = list(entries)
    groups = {
        heading: [entry for entry in entries if entry.kind == kind] for kind, heading in _HEADINGS.items()
    }
    return render("index.html", title="Results", groups=groups)


def reference_figures(metrics: Mapping[str, Any]) -> dict[str, str]:
    """A reference's headline figures, from the content of its `metrics.json`."""
    found, unit = metrics[metrics["default"]], metrics["time_unit"]
    if (labs := metrics.get("between_labs")) and labs["mae"] is not None:
        figures = {"Mean error between labs": f"{labs['mae']:.2f} {unit}"}
        if labs["coverage"] is not None:
            figures["Coverage of 90% intervals"] = f"{labs['coverage']:.0%}"
        within = {} if found["mae"] is None else {"Mean error within labs": f"{found['mae']:.2f} {unit}"}
        return figures | within | {"Held-out labs": f"{labs['labs']:,}"}
    if found["mae"] is None:
        return {"Held-out error": "unvalidated"}
    figures = {"Held-out mean error": f"{found['mae']:.2f} {unit}"}
    if found["r"] is not None:
        figures["Pearson r"] = f"{found['r']:.3f}"
    if found["coverage"] is not None:
        figures["Coverage of 90% intervals"] = f"{found['coverage']:.0%}"
    return figures | {"Held-out samples": f"{found['samples']:,}"}
