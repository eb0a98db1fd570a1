"""Links from MLflow's pages to the others. They head a description, and leave the user's own text in it."""

import re
from collections.abc import Mapping

from timescore_assets.freshness.plan import Plan
from timescore_assets.project.addresses import Addresses
from timescore_assets.project.names import Model

_NOTE = "mlflow.note.content"


def link_from_mlflow(plan: Plan, model: Model) -> None:
    """A description is Markdown, so a data set's name is only in the addresses, where it is quoted."""
    found, recipe, versions = Addresses.of(plan.project), plan.recipe(*model), plan.history(model).versions
    whole = {"All results": found.page(), "Dagster": f"{found.dagster}/asset-groups"}
    own = whole | ({"Dagster": found.asset(recipe.model.node.key)} if recipe.model else {})
    if recipe.dataset.wants_report:
        own["Latest report"] = found.page(plan.project.page(recipe.dataset.report))
    with plan.registry.connected() as client:
        for run in (client.get_run(version.run_id) for version in versions if version.fingerprint):
            if run.info.lifecycle_stage == "active":
                experiment = client.get_experiment(run.info.experiment_id)
                client.set_tag(run.info.run_id, _NOTE, _headed(run.data.tags, own))
                client.set_experiment_tag(experiment.experiment_id, _NOTE, _headed(experiment.tags, whole))


def _headed(tags: Mapping[str, str], links: Mapping[str, str]) -> str:
    theirs = re.sub(r"\[(All results|Dagster|Latest report)\]\(http:\S+\)[ ·\n]*", "", tags.get(_NOTE, ""))
    return " · ".join(f"[{label}]({address})" for label, address in links.items()) + f"\n\n{theirs}"
