"""The one way to compile a kernel."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    """Compile with numba, free of the GIL. Sums may be reordered, so that loops vectorise; NaN keeps its meaning.

    The machine code is cached beside the source, or in the user's cache folder where that is read-only.
    """
    options = {
        "cache": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "arcp"},
    }
    return cast(F, numba.njit(**options)(function))
