"""A cohort's report."""

from collections.abc import Mapping
from pathlib import Path

from timescore_core.report.page import Page, Report
from timescore_core.report.results import CohortResults, TimingResults, TissueResults

__all__ = ["CohortResults", "TimingResults", "TissueResults", "write_cohort_report"]


def write_cohort_report(
    folder: Path | str, name: str, results: CohortResults, provenance: Mapping[str, str] = {}
) -> Report:
    page = Page(folder, "cohort", name)
    for reference, timing in results.timing.items():
        page.section(f"Timing on {reference}")
        page.bullets(timing.notes)
        page.table("Scores", timing.scores)
    for compendium, tissues in results.tissues.items():
        page.section(f"Tissues of {compendium}")
        page.table("Top signatures", tissues.scores.top())
    page.section("What was read")
    page.bullets(results.notes)
    page.facts({**results.declined, **provenance})
    return page.write()
