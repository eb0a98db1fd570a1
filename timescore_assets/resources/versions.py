"""What the registry holds: each model's versions, and which of them is champion."""

from dataclasses import dataclass
from typing import Any

from timescore_assets.names import slug
from timescore_assets.project import Project
from timescore_assets.resources.embedded import query
from timescore_assets.settings import Kind

CHAMPION = "champion"
CHALLENGER = "challenger"
FINGERPRINT_TAG = "timescore.fingerprint"
OFFERED_TAG = "timescore.offered"  # on a model: the fingerprint last considered for champion


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str
    fingerprint: str  # of the step that registered it; empty if something else did
    aliases: tuple[str, ...]


@dataclass(frozen=True)
class History:
    """One registered model."""

    versions: tuple[Version, ...] = ()
    offered: str | None = None

    def aliased(self, alias: str) -> Version | None:
        return next((version for version in self.versions if alias in version.aliases), None)

    def made_by(self, fingerprint: str) -> Version | None:
        return next((version for version in self.versions if version.fingerprint == fingerprint), None)

    def has_settled(self, fingerprint: str) -> bool:
        """Whether this fit is registered, and was the last to be considered for champion."""
        return self.offered == fingerprint and bool(self.made_by(fingerprint) and self.aliased(CHAMPION))


def model_name(project: Project, kind: Kind, name: str) -> str:
    """A slug has no dot, so a reference and a compendium never share a model."""
    prefix = [slug(project.config.mlflow_prefix)] if project.config.mlflow_prefix else []
    return ".".join([*prefix, *([kind] if kind == "compendium" else []), slug(name)])


def read_history(project: Project, kind: Kind, name: str) -> History:
    model = model_name(project, kind, name)
    read = _from_client if project.config.mlflow_uri else _from_embedded
    versions, aliases, offered = read(project, model)
    return History(
        tuple(
            Version(int(number), run or "", made or "", tuple(a for a, n in aliases if int(n) == int(number)))
            for number, run, made in sorted(versions, key=lambda row: int(row[0]))
        ),
        offered[0][0] if offered else None,
    )


def _from_embedded(project: Project, model: str) -> list[list[Any]]:
    return query(  # a model's name is made of slugs, which hold no quote
        project.mlflow_home,
        f"""SELECT v.version, v.run_id, t.value FROM model_versions v LEFT JOIN model_version_tags t
            ON t.name = v.name AND t.version = v.version AND t.key = '{FINGERPRINT_TAG}'
            WHERE v.name = '{model}' AND v.current_stage != 'Deleted_Internal'""",
        f"SELECT alias, version FROM registered_model_aliases WHERE name = '{model}' ORDER BY alias",
        f"SELECT value FROM registered_model_tags WHERE name = '{model}' AND key = '{OFFERED_TAG}'",
    )


def _from_client(project: Project, model: str) -> list[list[Any]]:
    from timescore_assets.resources.tracking import connected

    with connected(project) as client:
        if not client.search_registered_models(f"name = '{model}'"):
            return [[], [], []]
        registered = client.get_registered_model(model)
        versions = client.search_model_versions(f"name = '{model}'")
    return [
        [(version.version, version.run_id, version.tags.get(FINGERPRINT_TAG)) for version in versions],
        sorted(registered.aliases.items()),
        [(value,) for key, value in registered.tags.items() if key == OFFERED_TAG],
    ]
