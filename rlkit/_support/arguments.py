"""Checks on the numbers that people pass in, with errors that say what to write instead."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real


def number(name: str, value: object) -> float:
    """The value as a finite float."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, got {value}.")
    return float(value)


def fraction(name: str, value: object) -> float:
    """The value as a float from 0 to 1."""
    share = number(name, value)
    if not 0 <= share <= 1:
        cure = f" For {share:g}%, write {share / 100:g}." if 1 < share <= 100 else ""
        raise ValueError(f"{name} must be between 0 and 1, got {share:g}.{cure}")
    return share


def whole(name: str, value: object, least: int = 1) -> int:
    """The value as an int. A float such as 1e4 counts."""
    amount = number(name, value)
    if not amount.is_integer() or amount < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, got {value}.")
    return int(value) if isinstance(value, Integral) else int(amount)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them all."""
    known = list(known)
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
