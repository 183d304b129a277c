"""Following a function as the student edits it."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def latest(function: Callable[..., Result]) -> Callable[..., Result]:
    """The function that now bears this one's name, so that running its cell again takes effect."""
    name = getattr(function, "__qualname__", "")
    current = getattr(function, "__globals__", {}).get(name)
    if current is not None and getattr(current, "__qualname__", None) == name:
        return current
    return function
