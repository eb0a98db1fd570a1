"""Fingerprints, and users' names in the forms that keys, paths and registries accept."""

import hashlib
import json
import re
from typing import TypeAlias

from timescore_assets.project.settings import Kind

Model: TypeAlias = tuple[Kind, str]  # a reference, compendium or standard, by name

FOLDERS: dict[Kind, str] = {
    "reference": "references",
    "compendium": "compendia",
    "standard": "standards",
    "cohort": "cohorts",
}
_as_json = json.JSONEncoder(sort_keys=True).encode


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()[:20]


def slug(name: str) -> str:
    """The name itself if it is plain; otherwise its plain characters and a suffix that keeps it distinct."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
        return name
    return "_".join([*re.findall(r"[A-Za-z0-9]+", name[:50]), fingerprint(name)[:8]])


def identifier(name: str) -> str:
    """The same without hyphens, which Dagster refuses in the names of groups and ops."""
    plain = slug(name)
    return f"{plain.replace('-', '_')}_{fingerprint(name)[:6]}" if "-" in plain else plain


def printable(name: str) -> str:
    """The name itself, unless it has control characters or bytes that are not text."""
    return name if name.isprintable() else slug(name)


def one_line(text: str) -> str:
    """Messages quote users' files, whose control characters are not for a terminal to obey."""
    return "".join(character if character.isprintable() else " " for character in text)
