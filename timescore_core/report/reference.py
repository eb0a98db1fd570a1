"""A reference's report."""

from collections.abc import Mapping
from pathlib import Path

from timescore_core.report.index import reference_figures
from timescore_core.report.page import Page, Report
from timescore_core.study import Study
from timescore_core.timing.fit import Fit


def write_reference_report(
    folder: Path | str,
    name: str,
    fit: Fit,
    study: Study,
    provenance: Mapping[str, str] = {},
    gene_sets: Path | None = None,
) -> Report:
    """`study` is the data set as read. `gene_sets` is a GMT file, to use in place of the Gene Ontology."""
    page = Page(folder, "reference", name)
    page.section("Summary")
    page.headline(reference_figures(fit.metrics))
    page.bullets(fit.notes)
    page.facts(provenance)
    return page.write()
