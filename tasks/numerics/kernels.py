"""The decorator that compiles every numba kernel and caches it on disk."""

from collections.abc import Callable
from typing import Any

from numba import njit

from ...artifacts.code import code_fingerprint


def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Like ``njit(cache=True, nogil=True, **options)``, but never stale.

    A compiled kernel holds copies of the kernels and constants that it takes from other files,
    while numba only checks the kernel's own file. numba names its cache files after the function,
    so the name is given a hash of everything that the function's module imports.
    """

    def decorate(function: F) -> F:
        function.__qualname__ += f"_{code_fingerprint(function.__module__)[:16]}"
        return njit(cache=True, nogil=True, **options)(function)

    return decorate
