"""`timescore promote`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from timescore_assets.cli.options import Project
from timescore_assets.project import layout
from timescore_assets.project.names import Model
from timescore_assets.project.state_files import is_locked, locked
from timescore_core.errors import TimescoreError, listing, suggestion


def promote(
    name: Annotated[str, typer.Argument(help="A reference or a compendium.")],
    version: Annotated[int, typer.Argument(help="The version that cohorts are to be scored by.")],
    kind: Annotated[
        Literal["reference", "compendium"] | None, typer.Option(help="Which, if both have that name.")
    ] = None,
    project: Project = Path(),
) -> None:
    """Make a version the champion, whether it is newer or older than the present one."""
    from timescore_assets.defs.groups import plan_of
    from timescore_assets.publishing.results import publish

    opened = layout.Project.open(project)
    with locked(opened.state, "step", "Waiting for the step that is running."):
        plan = plan_of(opened)
        history = plan.history(_find(plan.models, name, kind))
        versions = {known.number: known for known in history.versions if known.fingerprint}
        if version not in versions:
            raise TimescoreError(
                f"{name} has no version {version}. It has: {listing(versions, 20) or 'none'}."
            )
        plan.registry.promote(versions[version])
    publish(plan_of(opened))
    follow = (
        "They are being rescored." if is_locked(opened.state, "serve") else "'timescore run' rescores them."
    )
    print(f"Version {version} of {name} is champion, and scores the cohorts. {follow}", file=sys.stderr)


def _find(known: list[Model], name: str, kind: str | None) -> Model:
    models = [model for model in known if kind in (None, model[0])]
    found = [model for model in models if model[1] == name]
    if len(found) > 1:
        raise TimescoreError(f"'{name}' is both a reference and a compendium. Choose with --kind.")
    if not found:
        advice = suggestion(name, (model[1] for model in models)) if models else ""
        raise TimescoreError(f"There is no {kind or 'reference or compendium'} '{name}'. {advice}")
    return found[0]
