"""Following a function as the student edits it."""

from collections.abc import Callable
from typing import TypeVar

from rlkit._support.scored_policy import with_policy

Result = TypeVar("Result")


def latest(function: Callable[..., Result]) -> Callable[..., Result]:
    """The function that now bears this one's name, so that running its cell again takes effect."""
    current = _namesake(function)
    declaring = function if getattr(function, "scored_apart", False) else current
    policy = getattr(declaring, "scored_by", None)
    return with_policy(current, _namesake(policy)) if policy else current


def _namesake(function: Callable[..., Result]) -> Callable[..., Result]:
    name = getattr(function, "__qualname__", "")
    current = getattr(function, "__globals__", {}).get(name)
    if current is not None and getattr(current, "__qualname__", None) == name:
        return current
    return function
