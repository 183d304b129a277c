"""What a result remembers of how it was made, in forms that can be saved without pickle."""

import inspect
import linecache
import platform
import sys
import textwrap
import tokenize
from functools import lru_cache
from types import CodeType
from typing import Any

import gymnasium as gym
import numpy as np
import scipy

from rlengine import dependencies, environments
from rlkit._support.version import VERSION
from rlkit.schedules import LinearDecay, Tabulated


def plain_data(value: object) -> Any:
    """A copy of the value made of numbers, text, arrays and schedules. Code becomes its source."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (type(None), bool, int, float, str, LinearDecay, Tabulated):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.copy()
    if isinstance(value, dict):
        return {plain_data(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain_data, value))
    return source_of(value) if callable(value) else repr(value)


def source_of(*functions: object) -> str:
    """The source of functions and their helpers, with the values of the constants they read."""
    parts = []
    for function in functions:
        helper = dependencies.as_helper(function)
        if helper is None:
            parts.append(repr(function))
            continue
        parts.append(_text(helper.__code__, helper.__code__.co_filename))
        for name, value in dependencies.reads(helper):
            if other := dependencies.as_helper(value):
                parts.append(_text(other.__code__, other.__code__.co_filename))
            elif (
                isinstance(value, int | float | str | tuple | np.ndarray) and " " not in name
            ):  # as in "a default"
                parts.append(f"{name} = {value!r}")
    return "\n\n\n".join(dict.fromkeys(parts))


@lru_cache(maxsize=256)
def _text(code: CodeType, file: str) -> str:
    """What `inspect.getsource` gives, without its slow search through all modules.

    `file` is there for the cache, since equal code objects may come from different cells.
    """
    lines = linecache.getlines(file)[code.co_firstlineno - 1 :]
    try:
        text = textwrap.dedent("".join(inspect.getblock(lines))).strip()
    except (SyntaxError, tokenize.TokenError):  # a lambda inside a longer expression
        text = lines[0].strip()
    return text or f"# The source of {code.co_name} is not available."


def environment_of(env: gym.Env) -> dict[str, Any]:
    """An environment's name, its options, and its wrappers from the inside out with theirs."""
    *wrappers, core = environments.layers(env)
    options = core.spec.kwargs if core.spec else getattr(core, "options", {})
    return plain_data({
        "id": core.spec.id if core.spec else type(core).__name__,
        "options": options,
        "time_limit": environments.time_limit(env),
        "wrappers": [(type(x).__name__, getattr(x, "_saved_kwargs", {})) for x in wrappers[::-1]],
    })  # fmt: skip


def versions() -> dict[str, str]:
    used = gym, sys.modules.get("numba"), np, scipy  # Numba may be missing
    libraries = {x.__name__: x.__version__ for x in used if x}
    return {"python": platform.python_version(), "rlkit": VERSION} | libraries
