"""`results/index.html`."""

import json

from timescore_assets.freshness.plan import Plan
from timescore_assets.freshness.states import Standing
from timescore_assets.project.addresses import Addresses
from timescore_assets.store.steps import FILES, MODEL
from timescore_core.report.html import with_banner
from timescore_core.report.index import IndexEntry, index_page, reference_figures


def project_index(plan: Plan, standings: list[Standing]) -> bytes:
    addresses = Addresses.of(plan.project)
    experiments = [found for model in plan.models if (found := plan.history(model).experiment)]
    links = {"Dagster": f"{addresses.dagster}/asset-groups"}
    links |= {"MLflow": addresses.runs(experiments[0])} if experiments else {}
    return with_banner(index_page(map(_entry, standings)), links)


def _entry(standing: Standing) -> IndexEntry:
    """Only what matches the present inputs is linked or quoted."""
    dataset, model = standing.recipe.dataset, standing.recipe.model
    figures = {}
    if dataset.kind == "reference" and model and model.done:
        figures = reference_figures(json.loads((model.folder / MODEL / "metrics.json").read_bytes()))
    has_report = any(step.done and any(step.files(FILES)) for step in standing.recipe.steps)
    link = f"{dataset.results_folder}/report.html" if has_report else None
    about = dataset.kind, dataset.name, standing.state, standing.detail
    return IndexEntry(*about, link, figures, standing.warnings())
