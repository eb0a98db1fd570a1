"""`results/index.html`."""

import json

from timescore_assets.freshness import Standing
from timescore_assets.project import Project
from timescore_assets.publishing.folders import results_folder
from timescore_assets.resources.registry import MODEL
from timescore_core.report.index import IndexEntry, index_page, reference_figures


def write_project_index(project: Project, standings: list[Standing]) -> None:
    (project.results / "index.html").write_bytes(index_page(map(_entry, standings)))


def _entry(standing: Standing) -> IndexEntry:
    """Only what matches the present inputs is linked or quoted."""
    dataset = standing.recipe.dataset
    done = {step.name: step for step in standing.recipe.steps if step.done}
    figures = {}
    if dataset.kind == "reference" and "model" in done:
        figures = reference_figures(json.loads((done["model"].folder / MODEL / "metrics.json").read_bytes()))
    link = f"{results_folder(dataset)}/report.html" if "report" in done else None
    return IndexEntry(
        dataset.kind, dataset.name, standing.state, standing.detail, link, figures, standing.warnings()
    )
