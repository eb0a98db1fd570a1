"""A reference or compendium, given as a folder or by its registered name."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from timescore_core.errors import TimescoreError, listing, suggestion

REFERENCE_HELP = "A reference folder, or a name in the project or the catalogue."
ReferenceName = Annotated[str, typer.Option(help=REFERENCE_HELP, metavar="DIR|NAME")]


def is_ready(folder: Path) -> bool:
    """Whether the model is the catalogue's."""
    return folder.parent.parent.name == "catalogue" and (folder / ".built.json").exists()


def model_folder(kind: Literal["reference", "compendium"], text: str, project: Path) -> Path:
    """A folder of that name comes first, then the project's own model, then the catalogue's."""
    path = Path(text)
    if path.name != text:
        return path
    from timescore_assets.catalogue.entries import entries, find_entry
    from timescore_assets.project.datasets import stem
    from timescore_assets.project.names import FOLDERS

    entry, is_project = find_entry(kind, text), (project / ".timescore").is_dir()
    if (path / f"{kind}.json").exists():
        if entry:
            print(f"Using the folder '{text}', not the catalogue's {kind} of that name.", file=sys.stderr)
        return path
    is_own = is_project and any(
        text == (own.name if own.is_dir() else stem(own.name))
        for own in project.glob(f"data/{FOLDERS[kind]}/*")
    )
    if entry and not is_own:
        from timescore_assets.catalogue.cache import built

        print(f"Using the catalogue's {kind} '{entry.name}'.", file=sys.stderr)
        return built(entry)
    if is_project:
        if entry:
            print(f"Using the project's own {kind} '{text}', not the catalogue's.", file=sys.stderr)
        return registered_folder(project, kind, text)
    if not path.exists():
        ready = listing(name for name, one in entries().items() if one.kind == kind)
        raise TimescoreError(
            f"There is no folder '{text}', and no such {kind} in the catalogue. It has: {ready}."
        )
    return path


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
