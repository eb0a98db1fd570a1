"""A compendium's report."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.physiospace.compendia.markers import top_genes
from timescore_core.report.figures import signatures
from timescore_core.report.page import Page, Report


def write_compendium_report(
    folder: Path | str, name: str, compendium: Compendium, provenance: Mapping[str, str] = {}
) -> Report:
    page, sizes = Page(folder, "compendium", name), compendium.sample_counts
    page.section("Summary")
    figures = {
        "Signatures": len(compendium.signatures),
        "Genes": len(compendium.genes),
        "Samples": sum(sizes),
    }
    page.headline({label: f"{count:,}" for label, count in figures.items() if count})
    if single := sizes.count(1):
        page.warn(
            f"Signatures that rest on a single sample, and carry its quirks: {single:,} of {len(sizes):,}."
        )

    page.section("Likeness")
    page.figure("dendrogram", "The signatures, clustered", signatures.dendrogram, compendium)
    page.figure("correlations", "Correlation between signatures", signatures.correlations, compendium)

    page.section("Top genes")
    page.figure("top_genes", "The top genes", signatures.markers, compendium)
    genes = top_genes(compendium).group_by("signature", maintain_order=True)
    table = genes.agg(top_genes=pl.coalesce("symbol", "gene_id").str.join(", "))
    page.table(
        "Each signature's top genes", table.insert_column(1, pl.Series("samples", sizes)) if sizes else table
    )

    page.section("Record")
    page.bullets(compendium.notes)
    page.facts(provenance)
    return page.write()
