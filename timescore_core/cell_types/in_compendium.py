"""The cell types that a compendium's names stand for."""

import numpy as np

from timescore_core.cell_types.tree import CellType, CellTypes
from timescore_core.composition.profiles import Profiles
from timescore_core.numerics.arrays import Mask


def compendium_types(types: CellTypes, profiles: Profiles) -> dict[str, CellType]:
    """What each of a compendium's names stands for. One that is not known has no relatives and no markers."""
    return {
        name: types.find("pluripotent" if name == profiles.pluripotent else name) or CellType(name)
        for name in profiles.types
    }


def normal_profiles(types: CellTypes, profiles: Profiles) -> Mask:
    """All but the cancer lines."""
    known = compendium_types(types, profiles)
    return np.array([not types.is_unwanted(known[name]) for name in profiles.cell_types])
