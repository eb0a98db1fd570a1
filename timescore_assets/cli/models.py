"""A reference or compendium, given as a folder or by its registered name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from timescore_core.physiospace.compendium import Compendium
    from timescore_core.timing.reference import Reference

ReferenceName = Annotated[
    str, typer.Option(help="A reference folder or registered name.", metavar="DIR|NAME")
]


def open_reference(text: str, project: Path) -> "Reference":
    from timescore_core.timing.reference import Reference

    return Reference.load(model_folder("reference", text, project))


def open_compendium(text: str, project: Path) -> "Compendium":
    from timescore_core.physiospace.compendium import Compendium

    return Compendium.load(model_folder("compendium", text, project))


def model_folder(kind: Literal["reference", "compendium"], text: str, project: Path) -> Path:
    path = Path(text)
    if (path / f"{kind}.json").exists() or path.name != text or not (project / ".timescore").is_dir():
        return path
    from timescore_assets.resources.registry import registered_folder

    return registered_folder(project, kind, text)
