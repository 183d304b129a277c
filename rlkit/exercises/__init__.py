"""The mechanism behind `check`. The course's own checks are in the package `rlchecks`.

The decorator `exercise` adds one from anywhere else.
"""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache

from rlkit._support.arguments import suggest
from rlkit.exercises.checking import cases_of, compare, predict
from rlkit.exercises.judging import Answer, Checker, Verdict, Wrong, judge

__all__ = ["Verdict", "Wrong", "cases_of", "check", "compare", "exercise", "predict"]

_added: dict[str, Checker] = {}


@cache
def _of_the_course() -> dict[str, Checker]:
    package = importlib.import_module("rlchecks")  # by name, since it is built on rlkit
    files = [file.name for file in pkgutil.iter_modules(package.__path__, "rlchecks.")]
    return {
        name.removeprefix("check_"): checker
        for file in files
        for name, checker in vars(importlib.import_module(file)).items()
        if name.startswith("check_") and checker.__module__ == file
    }


def exercises() -> dict[str, Checker]:
    """Every exercise's checker, by name."""
    return _of_the_course() | _added


def exercise(name: str) -> Callable[[Checker], Checker]:
    """Make the decorated function the checker for `rlkit.check(name, answer)`.

    A checker takes the answer, and calls `compare` or `predict`, or raises `Wrong` itself. It
    replaces any earlier checker of that name, so its cell can be edited and run again::

        @exercise("two_heads")
        def check_two_heads(answer):
            predict(answer, 1 / 4, {"That is the chance of one head.": 1 / 2})
    """
    if not isinstance(name, str):
        raise TypeError(f'The exercise needs a name, got {name!r}. Write @exercise("its_name").')

    def register(checker: Checker) -> Checker:
        _added[name] = checker
        return checker

    return register


def check(name: str, answer: Answer) -> Verdict:
    """The named exercise's verdict on a function or a value. End a cell with it to see it.

    >>> check("three_updates", 17.5)
    Right.
    """
    if name not in exercises():
        return Verdict("unknown", f"There is no exercise {name!r}. {suggest(name, exercises())}")
    return judge(exercises()[name], answer)
