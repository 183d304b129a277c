"""How values, inputs and differences read in a verdict."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

# The arguments of one call, by name.
Case: TypeAlias = Mapping[str, Any]

PERCENTAGE = "It looks like a percentage. Give a number from 0 to 1: for 35%, write 0.35."
MOST_SHOWN = 30  # entries of one list
EASY_TO_COMPARE = 6  # entries of two results


def short(value: object, digits: int = 6) -> str:
    """A value as it reads in a message."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        entries = list(value.items())[: MOST_SHOWN + 1]
        return "{" + _joined([f"{key}: {short(x, digits)}" for key, x in entries]) + "}"
    if isinstance(value, list | tuple):
        inside = _joined([short(x, digits) for x in value[: MOST_SHOWN + 1]])
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    text = f"{value:.{digits}g}" if isinstance(value, float) else repr(value)
    return text if len(text) < 200 else f"<{type(value).__name__}>"


def _joined(parts: list[str]) -> str:
    return ", ".join(parts if len(parts) <= MOST_SHOWN else [*parts[:MOST_SHOWN], "..."])


def given(case: Case) -> str:
    """A case as it reads in a message, with only the part of a table `P` that matters."""
    parts = dict(case)
    if "P" in parts:
        name = "P"
        part = parts.pop("P")
        for key in (parts[k] for k in ("state", "action") if k in parts):
            name += f"[{key}]"
            part = part[key]
        parts = {name: part} | parts
    return ", ".join(f"{name} = {short(value)}" for name, value in parts.items())


def as_numbers(value: object) -> np.ndarray | None:
    """The value as an array of floats, or None if it is not made of numbers."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO" or value is None:
            return None
        return array.astype(float)
    except (TypeError, ValueError, OverflowError):
        return None


def contrast(got: object, expected: object, tolerance: float) -> str:
    """Two results side by side. Of long ones, it points out the first entry that differs."""
    ours = as_numbers(expected)
    theirs = as_numbers(got)
    if ours is None or theirs is None or ours.shape != theirs.shape or ours.size <= EASY_TO_COMPARE:
        digits = 15 if short(got) == short(expected) else 6
        return f"it gives {short(got, digits)}; the right result is {short(expected, digits)}"
    places = np.argwhere(~np.isclose(theirs, ours, rtol=0, atol=tolerance))
    first = tuple(places[0])
    return (
        f"its result is off in {len(places)} of {ours.size} entries. "
        f"At {short(places[0])} {contrast(theirs[first], ours[first], tolerance)}"
    )


def changes_input(name: str) -> str:
    return (
        f"The function changes its input {name} in place, and whoever called it still needs the "
        "old values. Work on a copy, or build a new result."
    )
