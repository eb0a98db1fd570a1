"""A compendium's report."""

from collections.abc import Mapping
from pathlib import Path

from timescore_core.physiospace.compendium import Compendium
from timescore_core.report.page import Page, Report


def write_compendium_report(
    folder: Path | str, name: str, compendium: Compendium, provenance: Mapping[str, str] = {}
) -> Report:
    page = Page(folder, "compendium", name)
    page.section("Summary")
    page.headline({"Signatures": f"{len(compendium.signatures):,}", "Genes": f"{len(compendium.genes):,}"})
    page.bullets(compendium.notes)
    page.facts(provenance)
    return page.write()
