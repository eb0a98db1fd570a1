"""How kernels are compiled.

Machine code is cached beside the source, or in the user's cache folder where that is read-only.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])

# Sums may be reordered, so that loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def kernel(function: F) -> F:
    """An entry point from Python. It releases the GIL, so threads can share out the work."""
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A step of a kernel. It may not allocate, which spares it the counting of array references."""
    return cast(F, numba.njit(forceinline=True, _nrt=False, no_cfunc_wrapper=True, **_OPTIONS)(function))
