"""A reference or compendium, given as a folder or by its registered name."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ReferenceName = Annotated[
    str, typer.Option(help="A reference folder or registered name.", metavar="DIR|NAME")
]


def model_folder(kind: Literal["reference", "compendium"], text: str, project: Path) -> Path:
    path = Path(text)
    if (path / f"{kind}.json").exists() or path.name != text or not (project / ".timescore").is_dir():
        return path
    from timescore_assets.resources.registry import registered_folder

    return registered_folder(project, kind, text)
