"""`types`."""

from pathlib import Path
from typing import Annotated, get_args

import polars as pl

from timescore_assets.library.keywords import Flag, Place, ProjectFolder
from timescore_assets.library.models import project_folder
from timescore_assets.project.config import read_config
from timescore_core.cell_types.reading import cell_types
from timescore_core.cell_types.tree import CellType, Marker, Role


def types(
    name: Annotated[str | None, Flag("Describe this one, and its kinds.", "NAME", str)] = None,
    *,
    types: Annotated[Place | None, Flag("A TOML file that adds cell types.", "FILE")] = None,
    project: ProjectFolder = None,
) -> pl.DataFrame:
    """List the targets that --expect takes, with their other names, markers and evidence."""
    known = cell_types(Path(types) if types else read_config(project_folder(project)).criteria.get("types"))
    asked = known.require(name) if name else None
    rows = [_described(one) for one in known if not asked or known.is_a(one, asked)]
    return pl.DataFrame(rows, dict.fromkeys(rows[0], pl.String))


def _described(one: CellType) -> dict[str, str | None]:
    markers = {role: ", ".join(_level(m) for m in one.markers if m.role == role) for role in get_args(Role)}
    among = f", {' and '.join(one.needs)} among them" if one.needs else ""
    studies = f"{one.tried} public {'study' if one.tried == 1 else 'studies'}"
    described = {
        "name": one.name,
        "names": ", ".join(one.names),
        "ontology": one.ontology,
        "kind_of": one.kind_of,
        "arises_from": one.arises_from,
        **markers,
        "test": f"At least {one.least} of those on{among}. Levels are reads per million."
        if one.least
        else "It has no markers of its own that must be on: a compendium tells it.",
        "evidence": one.least and (f"Tried on {studies}." if one.tried else "Never tried on a real culture."),
        "citation": one.citation,
    }
    return {key: text or None for key, text in described.items()}


def _level(marker: Marker) -> str:
    times = f" x {marker.times}" if marker.times else ""
    return f"{marker.gene} ({marker.level:g}{times})"
