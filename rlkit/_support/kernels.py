"""Compiling the package's own inner loops with Numba, and keeping their machine code on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

import numba
from numba.core.caching import FunctionCache

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class HealingCache(FunctionCache):
    """Numba's cache, except that a damaged file is compiled and written again."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a broken pickle can raise almost anything
            self.flush()
            return None


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The function as machine code, compiled at its first call, which runs without the GIL."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        compiled._cache = HealingCache(function)
    return compiled
