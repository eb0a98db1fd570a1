"""The target that each culture was meant to be, and the compendium's types that stand for it."""

from dataclasses import dataclass

from timescore_core.cell_types.in_compendium import compendium_types
from timescore_core.cell_types.reading import cell_types
from timescore_core.cell_types.tree import CellType, CellTypes, plain
from timescore_core.checking.models import Models
from timescore_core.checking.options import CheckOptions
from timescore_core.composition.profiles import Profiles
from timescore_core.errors import TimescoreError
from timescore_core.studies.study import Study


@dataclass(frozen=True)
class Aim:
    target: CellType
    kinds: tuple[str, ...]  # the compendium's types that are the target, or a kind of it
    broader: str | None  # where it lacks the target itself, its nearest type that the target is a kind of

    @property
    def accepted(self) -> tuple[str, ...]:
        """Empty if the compendium lacks its whole lineage."""
        return (*filter(None, [self.broader]), *self.kinds)

    def expected(self, identity: str, profiles: Profiles) -> str | None:
        """The one that a culture of this identity is nearest to being."""
        ways = {name: profiles.way_to(name) for name in self.accepted}
        reached = {name: way.index(identity) for name, way in ways.items() if identity in way}
        return min(reached, key=reached.__getitem__, default=next(iter(ways), None))


def sample_aims(sheet: Study, options: CheckOptions, models: Models) -> list[Aim | None]:
    """Each sample's target: its sheet's, or else the batch's, or else its standard's."""
    if not models.cell_types:
        if options.expect:
            raise TimescoreError(
                f"No compendium is in use, so nothing can tell whether these are {options.expect}."
            )
        return [None] * sheet.samples.height
    expect = options.expect or (models.like.standard.expected if models.like else None)
    column, types, profiles = sheet.find_column("expected"), cell_types(options.types), models.profiles
    cells = sheet.samples[column] if column else [None] * sheet.samples.height
    typed = [(text or "").strip() or expect for text in cells]
    aims = {text: _aim(text, types, profiles) for text in set(typed) if text}
    for text, aim in aims.items():
        if lost := [one.label for one in types.broader(aim.target) if one.name in models.lacking]:
            raise TimescoreError(
                f"'{text}' cannot be expected: the compendium was built without its only {lost[0]} cells, "
                "which could not be downloaded. 'timescore catalogue cultures' tries again."
            )
    return [aims[text] if text else None for text in typed]


def _aim(typed: str, types: CellTypes, profiles: Profiles) -> Aim:
    known = compendium_types(types, profiles)
    alike = (name for name in known if plain(name) == plain(typed))
    own = typed if typed in known else next(alike, None)
    target = known[own] if own else types.require(typed, tuple(known))
    # A compendium that has two names for one type means to tell them apart.
    same = [own] if own else [name for name, one in known.items() if one == target]
    finer = [name for name, one in known.items() if one != target and types.is_a(one, target)]
    above = (name for parent in types.broader(target)[1:] for name, one in known.items() if one == parent)
    return Aim(target, (*same, *finer), None if same else next(above, None))
