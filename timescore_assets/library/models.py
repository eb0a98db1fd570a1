"""From names, folders or objects to the models that a cohort is judged by."""

from collections.abc import Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from timescore_assets.catalogue.cache import built
from timescore_assets.catalogue.entries import entries, find_entry
from timescore_assets.library.keywords import Place
from timescore_assets.library.notes import say, tell
from timescore_assets.project.config import CONFIG_FILE
from timescore_assets.project.datasets import find_datasets, stem
from timescore_assets.project.layout import Project
from timescore_assets.project.names import FOLDERS
from timescore_assets.project.settings import Kind
from timescore_core.checking.models import Models, NamedCompendium, NamedReference, best_compendium
from timescore_core.errors import TimescoreError, listing, suggestion
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.studies.study import Study
from timescore_core.timing.fit import Fit
from timescore_core.timing.reference.model import Reference


def project_folder(project: Place | None) -> Path:
    """One that is named must be a project, or a slip would silently drop its criteria and models."""
    if project is not None and not Path(project, CONFIG_FILE).is_file() and Path(project) != Path():
        Project.open(Path(project))
    return Path(project or ".")


def find_models(references: Any, compendium: Any, project: Path, cohort: Study) -> Models:
    """References default to the catalogue's. A compendium defaults to the project's, if one is needed."""
    given = references.items() if isinstance(references, Mapping) else _numbered(references)
    named = [_reference(one, project, name) for name, one in given]
    if compendium is not None:
        cell_types = None if compendium == "none" else find_compendium(compendium, project)
    else:
        cell_types = None if all(one.reference.judge for one in named) else _projects_own(project, cohort)
    if not named and cell_types:
        judge = cell_types.compendium.require_profiles()
        ready = (entry for entry in entries().values() if entry.options.get("lineage") in judge.types)
        named = [
            NamedReference(one.name, partial(built, one), one.options["lineage"], judge=judge)
            for one in ready
        ]
    if len({one.name for one in named}) < len(named):
        raise TimescoreError("Two of the references have the same name. Rename the folder of one.")
    return Models.of(cell_types, *named)


def find_compendium(given: Any, project: Path) -> NamedCompendium:
    if isinstance(given, Compendium):
        return NamedCompendium("that was given", given)
    folder = model_folder("compendium", given, project)
    return NamedCompendium(Path(given).resolve().name, Compendium.load(folder), folder=folder)


def reference(name: Place, project: Place | None = None) -> Reference:
    """A reference of the catalogue or of a project, or the one in a folder."""
    return Reference.load(model_folder("reference", name, project_folder(project)))


def compendium(name: Place, project: Place | None = None) -> Compendium:
    """A compendium of the catalogue or of a project, or the one in a folder."""
    return find_compendium(name, project_folder(project)).compendium


def model_folder(kind: Kind, given: Place, project: Path) -> Path:
    """A folder of that name comes first, then the project's own model, then the catalogue's."""
    path, text = Path(given), str(given)
    if path.name != text:
        return path
    entry, is_project = find_entry(kind, text), (project / ".timescore").is_dir()
    if (path / f"{kind}.json").exists():
        tell([f"Using the folder '{text}', not the catalogue's {kind} of that name."] if entry else [])
        return path
    is_own = is_project and any(
        text == (own.name if own.is_dir() else stem(own.name))
        for own in project.glob(f"data/{FOLDERS[kind]}/*")
    )
    if entry and not is_own:
        say(f"Using the catalogue's {kind} '{entry.name}'.")
        return built(entry)
    if is_project:
        say(*([f"Using the project's own {kind} '{text}', not the catalogue's."] if entry else []))
        if folder := _champion(project, kind, text):
            return folder
        known = list(find_datasets(Project.open(project), kind))
        advice = suggestion(text, known) if known and text not in known else "Add it, and do 'timescore run'."
        raise TimescoreError(f"'{text}' is neither a folder nor a registered {kind}. {advice}")
    if not path.exists():
        ready = listing(name for name, one in entries().items() if one.kind == kind)
        offer = f", and no such {kind} in the catalogue. It has: {ready}" if ready else ""
        raise TimescoreError(f"There is no folder '{text}'{offer}.")
    return path


def _numbered(given: Any) -> Iterator[tuple[str, Any]]:
    for number, one in enumerate(given if isinstance(given, list | tuple) else filter(None, [given]), 1):
        yield Path(one).resolve().name if isinstance(one, str | PathLike) else f"reference {number}", one


def _reference(given: Any, project: Path, name: str) -> NamedReference:
    if isinstance(given, Fit | Reference):
        return NamedReference(name, given.reference if isinstance(given, Fit) else given)
    return NamedReference(name, model_folder("reference", given, project))


def _projects_own(project: Path, cohort: Study) -> NamedCompendium | None:
    """The one that the project would judge this cohort by."""
    names = find_datasets(Project.open(project), "compendium") if (project / ".timescore").is_dir() else ()
    folders = {name: folder for name in names if (folder := _champion(project, "compendium", name))}
    return best_compendium(
        (NamedCompendium(n, Compendium.load(f), folder=f) for n, f in folders.items()), cohort
    )


def _champion(project: Path, kind: Kind, name: str) -> Path | None:
    from timescore_assets.defs.resources import project_resources

    registry = project_resources(Project.open(project))["registry"]
    champion = registry.history((kind, name)).champion
    return Path(registry.folder(champion)) if champion else None
