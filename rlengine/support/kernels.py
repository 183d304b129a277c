"""Functions as machine code, kept on disk, through Numba's public interface alone."""

import gc
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

from rlengine.support.progress import line_of_this_cell
from rlengine.support.waiting import undisturbed

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Dispatcher: TypeAlias = Any  # what `numba.njit` returns

COMPILING = "Compiling to machine code. This takes a few seconds, the first time only."
OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_one_at_a_time = threading.Lock()

try:
    import numba
    import numba.extending
except Exception as error:  # a broken installation can raise anything
    IMPORT_ERROR: Exception | None = error
else:
    IMPORT_ERROR = None


def installation_fault(cause: object) -> str:
    """The note for when nothing can be compiled, whoever wrote it."""
    summary = str(cause).strip().partition("\n")[0]
    return (
        f"The compiler does not work in this installation ({summary}). Your code is not the "
        "cause. To mend it, install the course again from requirements.txt."
    )


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Compiling makes so many objects that looking for garbage would add a fifth to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def machine_code(function: Callable[..., object], example: tuple, **options: object) -> Dispatcher:
    """The function for arguments of the example's types: from disk, or else compiled and saved.

    It runs without the GIL, and raises a `TypeError` if it is called with other types.
    """
    cached, uncached = (numba.njit(function, nogil=True, **OPTIONS | options) for _ in range(2))
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        cached.enable_caching()

    @_without_collecting()
    def work() -> Dispatcher:
        signature = tuple(map(numba.typeof, example))
        try:
            cached.compile(signature)
        except Exception:
            if cached.signatures:  # it only could not be saved
                return cached
            if cached.stats.cache_misses:
                raise
            with suppress(OSError):
                cached.recompile()  # the file could not be read, and this clears it away
            uncached.compile(signature)
            return uncached
        return cached

    line = None

    def announce() -> None:
        nonlocal line
        if not line and cached.stats.cache_misses and (line := line_of_this_cell()):
            line.show(COMPILING)

    with _one_at_a_time:
        try:
            compiled = undisturbed(work, announce)
        finally:
            if line:
                line.show("")
    compiled.disable_compile()
    return compiled


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """One of our own inner loops: compiled when it is called, or plain Python if that fails."""
    versions: dict[tuple[type, ...], list[Callable[..., Result]]] = defaultdict(list)

    @wraps(function)
    def call(*arguments: Any) -> Result:
        candidates = versions[tuple(map(type, arguments))]
        for version in candidates:
            if version is function:
                return version(*arguments)
            with suppress(TypeError):  # it is for other arrays, such as those that can be written
                return version(*arguments)
        candidates.append(_compiled_or_plain(function, arguments))
        return candidates[-1](*arguments)

    if not IMPORT_ERROR:  # so that one kernel can call another
        options = OPTIONS | {"no_cpython_wrapper": True}
        numba.extending.overload(call, options, strict=False)(lambda *types: function)
    return cast(Callable[Arguments, Result], call)


def _compiled_or_plain(function: Callable[..., Result], example: tuple) -> Callable[..., Result]:
    cause = IMPORT_ERROR
    if not cause:
        try:
            return machine_code(function, example)
        except Exception as error:
            cause = error
    warnings.warn(f"This is slower than usual. {installation_fault(cause)}", stacklevel=1)
    return function
