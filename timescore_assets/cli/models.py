"""A reference or compendium, given as a folder or by its registered name."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from timescore_core.errors import TimescoreError, suggestion

ReferenceName = Annotated[
    str, typer.Option(help="A reference folder or registered name.", metavar="DIR|NAME")
]


def model_folder(kind: Literal["reference", "compendium"], text: str, project: Path) -> Path:
    path = Path(text)
    if (path / f"{kind}.json").exists() or path.name != text or not (project / ".timescore").is_dir():
        return path
    return registered_folder(project, kind, text)


def registered_folder(project: Path, kind: Literal["reference", "compendium"], name: str) -> Path:
    """The champion's model folder."""
    from timescore_assets.defs.resources import project_resources
    from timescore_assets.project.datasets import find_datasets
    from timescore_assets.project.layout import Project

    opened = Project.open(project)
    registry = project_resources(opened)["registry"]
    champion = registry.history((kind, name)).champion
    if champion is None:
        known = list(find_datasets(opened, kind))
        advice = suggestion(name, known) if known and name not in known else "Add it, and do 'timescore run'."
        raise TimescoreError(f"'{name}' is neither a folder nor a registered {kind}. {advice}")
    return Path(registry.folder(champion))
