"""The catalogue from Python. Each of these may start a download."""

from concurrent.futures import Executor
from functools import partial

from timescore_assets.catalogue.cache import built
from timescore_assets.catalogue.entries import entries, find_entry
from timescore_assets.project.settings import Kind
from timescore_core.checking.batch import Checked
from timescore_core.checking.batch import check as check_on
from timescore_core.checking.dating import NamedReference
from timescore_core.checking.options import CheckOptions, Criteria
from timescore_core.errors import TimescoreError, suggestion
from timescore_core.physiospace.compendia.compendium import Compendium
from timescore_core.study import Study
from timescore_core.timing.reference.model import Reference


def check(
    study: Study,
    options: CheckOptions | None = None,
    criteria: Criteria | None = None,
    executor: Executor | None = None,
) -> Checked:
    """What `timescore check` does: on `cultures`, and the references of the lineages that it finds."""
    cultures = ready_compendium("cultures")
    return check_on(study, cultures, ready_references(cultures), options, criteria, executor)


def ready_compendium(name: str) -> Compendium:
    return Compendium.load(_folder("compendium", name))


def ready_reference(name: str) -> Reference:
    return Reference.load(_folder("reference", name))


def ready_references(compendium: Compendium) -> list[NamedReference]:
    """Those whose lineages are types of the compendium. None is built until a sample needs it."""
    types = compendium.require_profiles().types
    return [
        NamedReference(name, partial(ready_reference, name), entry.options["lineage"])
        for name, entry in entries().items()
        if entry.options.get("lineage") in types
    ]


def _folder(kind: Kind, name: str) -> str:
    if entry := find_entry(kind, name):
        return str(built(entry))
    known = [other for other, entry in entries().items() if entry.kind == kind]
    raise TimescoreError(f"The catalogue has no {kind} '{name}'. {suggestion(name, known)}")
