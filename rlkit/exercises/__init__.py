"""Checks for the exercises: one file for each notebook, on the mechanism in `checking`.

Every function named `check_<exercise>` in a file named `nb<number>` is an exercise. A mistake that
several checks can find is worded once, in `diagnoses`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache

from rlkit._support.arguments import suggest
from rlkit.exercises.checking import Answer, Verdict, judge


@cache
def exercises() -> dict[str, Callable[[Answer], None]]:
    files = [file.name for file in pkgutil.iter_modules(__path__) if file.name.startswith("nb")]
    return {
        name.removeprefix("check_"): checker
        for file in files
        for name, checker in vars(importlib.import_module(f"{__name__}.{file}")).items()
        if name.startswith("check_") and checker.__module__.endswith(file)
    }


def check(name: str, answer: Answer) -> Verdict:
    """The named exercise's verdict on a function or a value. End a cell with it to see it.

    >>> check("three_updates", 17.5)
    Right.
    """
    if name not in exercises():
        return Verdict("unknown", f"There is no exercise {name!r}. {suggest(name, exercises())}")
    return judge(exercises()[name], answer)
