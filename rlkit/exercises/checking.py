"""The mechanism behind most checks: try an answer on many cases, and name what it did instead."""

import copy
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from rlengine import dependencies
from rlkit.exercises.judging import LINES_FOR_A_CASE, Answer, Endless, Wrong, trying
from rlkit.exercises.wording import (
    PERCENTAGE,
    Case,
    as_numbers,
    changes_input,
    contrast,
    given,
    short,
)

# A right or a mistaken version of an exercise's function, or of a part of one.
Formula: TypeAlias = Callable[..., Any]


def same(got: Answer, expected: object, tolerance: float = 1e-6) -> bool:
    """Whether two numbers, or two arrays, tuples or dicts of them, agree."""
    if isinstance(expected, tuple):
        fits = isinstance(got, tuple | list) or (isinstance(got, np.ndarray) and got.ndim > 0)
        fits = fits and len(got) == len(expected)
        return fits and all(same(a, b, tolerance) for a, b in zip(got, expected, strict=True))
    if isinstance(expected, dict):
        fits = isinstance(got, dict) and got.keys() == expected.keys()
        return fits and all(same(got[key], x, tolerance) for key, x in expected.items())
    ours = as_numbers(expected)
    theirs = as_numbers(got)
    if ours is None:
        return theirs is None and np.array_equal(got, np.asarray(expected))
    if theirs is None or theirs.shape != ours.shape:
        return False
    with np.errstate(invalid="ignore"):
        close = (abs(theirs - ours) <= tolerance) | (theirs == ours)
    return bool(np.all(close | (np.isnan(theirs) & np.isnan(ours))))


def function(answer: Answer, *names: str) -> Formula:
    """The answer, if it is a function that takes these arguments and leaves chance to `rng`."""
    try:
        inspect.signature(answer).bind(*names)
    except TypeError:
        raise Wrong(f"Pass check the function itself, which takes ({', '.join(names)}).") from None
    except ValueError:  # a built-in function, whose arguments only a call can try
        pass
    if "rng" in names and (source := dependencies.outside_generator(answer)):
        raise Wrong(
            f"It draws random numbers from {source}, which the check's seed does not control. "
            "Draw from the argument rng: rng.random(), rng.integers(n), ..."
        )
    return answer


def returned(result: Answer) -> Answer:
    """A function's result, if it has one."""
    if result is ...:
        raise NotImplementedError
    if result is None:
        raise Wrong("The function returns nothing. Is a return statement missing?")
    return result


def left_alone(arguments: Case, case: Case) -> None:
    """Object if a copy of a case is no longer as the case is."""
    for name, value in case.items():
        if isinstance(value, np.ndarray | list | dict) and not _equal(arguments[name], value):
            raise Wrong(changes_input(name))


def _equal(a: Answer, b: object) -> bool:
    try:
        return np.array_equal(a, b) if isinstance(b, np.ndarray) else a == b
    except ValueError:  # a list or a dict of arrays
        return same(a, tuple(b) if isinstance(b, list) else b, 0)


def call(answer: Answer, case: Case, lines: int = LINES_FOR_A_CASE) -> Answer:
    """The answer's result on a copy of the case, which it must leave as it was."""
    arguments = copy.deepcopy(dict(case))
    with trying(lambda: given(case), lines):
        try:
            result = answer(*arguments.values())
        except KeyError as error:
            if isinstance(case.get("P"), dict) and _is_beyond(case["P"], *error.args):
                error.add_note("Tables differ in size. Use len(P) states and len(P[0]) actions.")
            raise
        left_alone(arguments, case)
        return returned(result)


def _is_beyond(P: Answer, key: object = None, *_: object) -> bool:
    """Whether this key is too large for a state or for an action of the table."""
    return isinstance(key, int | np.integer) and int(key) >= min(len(P), *map(len, P.values()))


def compare(
    answer: Answer,
    right: Formula,
    cases: Iterable[Case],
    mistakes: Mapping[str, Formula] | None = None,
    tolerance: float = 1e-6,
    lines: int = LINES_FOR_A_CASE,
) -> None:
    """Hold a function against the right one, and raise `Wrong` at the first case that differs.

    Args:
        cases: from `cases_of`. Put the smallest first: it is the one that the student sees.
        mistakes: wrong functions, by their explanation. One is named if it gives the answer's
            results on all the cases.
        lines: how many lines the answer may run on one case before it counts as endless.
    """
    cases = list(cases)
    if not cases:
        raise ValueError("compare needs at least one case.")
    function(answer, *cases[0])
    results: list[Answer] = []
    for case in cases:
        got = call(answer, case, lines)
        results.append(got)
        expected = right(**copy.deepcopy(dict(case)))
        if same(got, expected, tolerance):
            continue
        results += _further_results(answer, cases[len(results) :], lines)
        tried = list(zip(cases, results, strict=False))
        fits = (
            why
            for why, wrong in (mistakes or {}).items()
            if _gives(wrong, case, got, tolerance)
            and all(_gives(wrong, *each, tolerance) is not False for each in tried)
        )
        why = next(fits, None) or _misshapen(got, expected) or _cut_off(got, expected)
        why = why or "Work this case through by hand."
        raise Wrong(f"{why}\nWith {given(case)}, {contrast(got, expected, tolerance)}.")


def _further_results(answer: Answer, cases: list[Case], lines: int) -> list[Answer]:
    """More evidence of what a wrong answer does, with None for each case on which it fails."""
    results: list[Answer] = []
    for case in cases:
        try:
            results.append(call(answer, case, lines))
        except Endless:
            break
        except Wrong:
            results.append(None)
    return results


def _gives(wrong: Formula, case: Case, got: Answer, tolerance: float) -> bool | None:
    """Whether a mistaken version gives this result. None if either of them fails on the case."""
    try:
        return None if got is None else same(got, wrong(**copy.deepcopy(dict(case))), tolerance)
    except (ArithmeticError, LookupError, ValueError):
        return None


def _misshapen(got: Answer, expected: object) -> str | None:
    ours = as_numbers(expected)
    theirs = as_numbers(got)
    if ours is None or (theirs is not None and theirs.shape == ours.shape):
        return None
    if theirs is None:
        wanted = "a list or an array of numbers" if ours.ndim else "one value"
        return f"It returns a {type(got).__name__}, where {wanted} is wanted."
    if ours.ndim == 0:
        return "It returns a list or an array, where one value is wanted."
    if theirs.ndim == 0:
        return f"It returns one value, where {ours.size} are wanted."
    if theirs.ndim == ours.ndim == 1:
        return f"It has {theirs.size} entries, not {ours.size}."
    return f"Its shape is {theirs.shape}, not {ours.shape}."


def _cut_off(got: Answer, expected: object) -> str | None:
    ours = as_numbers(expected)
    theirs = as_numbers(got)
    if ours is None or theirs is None or ours.ndim == 0:
        return None
    if np.asarray(got).dtype.kind in "iu" and np.array_equal(theirs, np.trunc(ours)):
        return (
            "The fractions are cut off. An array of integers cannot hold them: make it of floats."
        )
    return None


def predict(
    answer: Answer,
    right: float,
    mistakes: Mapping[str, float] | None = None,
    tolerance: float = 1e-6,
) -> None:
    """Hold a number against the right one, and raise `Wrong` without giving that away.

    `mistakes` are wrong numbers, by their explanation.
    """
    if isinstance(answer, str) and answer.strip().endswith("%"):
        raise Wrong(f"{PERCENTAGE} Leave out the quotes.")
    value = as_numbers(answer)
    if not isinstance(answer, Real | Decimal | np.ndarray) or value is None or value.ndim:
        raise Wrong(f"The answer is one number, without quotes; got {short(answer)}.")
    number = float(value)
    if same(number, right, tolerance):
        return

    def explained(number: float) -> str | None:
        known = (mistakes or {}).items()
        near = [why for why, wrong in known if same(number, wrong, tolerance)]
        if _is_rounded(number, right):
            near.append("It is close, but rounded too far. Give more digits.")
        near += [why for why, wrong in known if _is_rounded(number, wrong, least_digits=2)]
        return near[0] if near else None

    why = explained(number)
    if not why and 0 < right < 1 < number <= 100:
        if same(number / 100, right, tolerance) or _is_rounded(number / 100, right):
            why = PERCENTAGE
        elif also := explained(number / 100):
            why = f"{also} {PERCENTAGE}"
    raise Wrong(why or f"It is not {short(number)}. Work it through one step at a time.")


def _is_rounded(number: float, exact: float, least_digits: int = 1) -> bool:
    """Whether the number is the exact one, rounded or cut off after some significant digits."""
    if not exact or not math.isfinite(exact):
        return False
    leading = math.floor(math.log10(abs(exact)))
    # A whole number that ends in zeros is more likely another result than a rounded one.
    for decimals in range(max(0, least_digits - 1 - leading), 8 - leading):
        cut = math.trunc(exact * 10**decimals) / 10**decimals
        if any(math.isclose(number, x) for x in (round(exact, decimals), cut)):
            return True
    return False


def as_if(formula: Formula, **changed: object) -> Formula:
    """A mistaken version of a formula, which ignores some arguments in favour of these values."""
    return lambda **case: formula(**case | changed)


def cases_of(
    names: str,
    *rows: Iterable[object],
    draw: Callable[[Generator], Iterable[object]] | None = None,
    count: int = 100,
) -> list[Case]:
    """Cases for `compare`, from the arguments' names and a row of values for each case.

    `draw(rng)` makes a random row. `count` of those follow the given rows, the smallest first, and
    are the same each time.

    >>> cases_of("a b", (1, 2), draw=lambda rng: (0, int(rng.integers(10))), count=1)
    [{'a': 1, 'b': 2}, {'a': 0, 'b': 8}]
    """
    rng = np.random.default_rng(0)
    drawn = [list(draw(rng)) for _ in range(count)] if draw else []
    drawn.sort(key=_size)
    return [dict(zip(names.split(), row, strict=True)) for row in (*rows, *drawn)]


def _size(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    return value.size if isinstance(value, np.ndarray) else 1
