"""The mechanism behind every check: try an answer on small cases, and name what it did instead."""

import copy
import dis
import html
import inspect
import io
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from rlkit._engine.dependencies import outside_generator
from rlkit._support.own_code import describe
from rlkit.exercises.diagnoses import changes_input

# What a student hands in, or what their function returns. Nothing is known of it until checked.
Answer: TypeAlias = Any
# A right or a mistaken version of an exercise's function, or of a part of one.
Formula: TypeAlias = Callable[..., Any]
# The arguments of one call, by name.
Case: TypeAlias = Mapping[str, Any]

COLOURS = {"right": "#009e73", "wrong": "#d55e00"}
NO_WORK = {"RESUME", "NOP", "COPY_FREE_VARS", "RETURN_VALUE"}


class Wrong(Exception):
    """What is wrong with an answer, in words for its author."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """`status` is "right", "wrong" or "not attempted". A verdict is true only if it is right."""

    status: str
    message: str

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        edge = f"border-left: 5px solid {COLOURS.get(self.status, '#999')}; padding: 0.3em 0.7em"
        return f'<div style="{edge}; white-space: pre-wrap">{html.escape(self.message)}</div>'


def judge(checker: Callable[[Answer], None], answer: Answer) -> Verdict:
    """Run one check. Nothing but an interrupt gets past it."""
    try:
        if _is_blank(answer):
            raise NotImplementedError
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            checker(answer)
    except NotImplementedError:
        return Verdict("not attempted", "Not attempted yet: replace the ... with your answer.")
    except Wrong as wrong:
        return Verdict("wrong", f"Not yet. {wrong}")
    except (Exception, SystemExit) as error:
        return Verdict("wrong", f"Not yet. Trying your answer raised {describe(error)}")
    return Verdict("right", "Right.")


def _is_blank(answer: Answer) -> bool:
    """Whether this is `...`, or a function that does nothing or still has a `...` to fill in."""
    if inspect.isclass(answer):
        return any(_is_blank(x) for x in vars(answer).values() if inspect.isfunction(x))
    if not inspect.isfunction(answer):
        return answer is ... or answer is None
    ops = list(dis.get_instructions(answer))
    if all(op.opname in NO_WORK or ("CONST" in op.opname and op.argval is None) for op in ops):
        return True
    return any(
        op.argval is ... and (op.opname == "RETURN_CONST" or "SUBSCR" not in after.opname)
        for op, after in pairwise([*ops, ops[-1]])
    )


def same(got: Answer, expected: object, tolerance: float = 1e-6) -> bool:
    """Whether two numbers, or two arrays or tuples of them, agree."""
    if isinstance(expected, tuple):
        fits = isinstance(got, tuple | list | np.ndarray) and len(got) == len(expected)
        return fits and all(same(a, b, tolerance) for a, b in zip(got, expected, strict=True))
    try:
        got = np.asarray(got, float)
        expected = np.asarray(expected, float)
    except (TypeError, ValueError):
        return False
    return got.shape == expected.shape and bool(np.allclose(got, expected, rtol=0, atol=tolerance))


def short(value: object) -> str:
    """A value as it reads in a message."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {short(x)}" for key, x in list(value.items())[:8]) + "}"
    if isinstance(value, list | tuple):
        inside = ", ".join(map(short, value[:8]))
        if len(value) > 8:
            inside += ", ..."
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    text = f"{value:.5g}" if isinstance(value, float) else repr(value)
    return text if len(text) < 200 else f"<{type(value).__name__}>"


def function(answer: Answer, *names: str) -> Formula:
    """The answer, if it is a function that takes these arguments and leaves chance to `rng`."""
    try:
        inspect.signature(answer).bind(*names)
    except TypeError:
        raise Wrong(f"Pass check the function itself, which takes ({', '.join(names)}).") from None
    if "rng" in names and (source := outside_generator(answer)):
        raise Wrong(
            f"It draws random numbers from {source}, which the check's seed does not control. "
            "Draw from the argument rng: rng.random(), rng.integers(n), ..."
        )
    return answer


def call(answer: Answer, case: Case) -> Answer:
    """The answer's result on a copy of the case, which it must leave as it was."""
    arguments = copy.deepcopy(dict(case))
    result = function(answer, *case)(*arguments.values())
    for name, value in case.items():
        if isinstance(value, np.ndarray | list | dict) and not _equal(arguments[name], value):
            raise Wrong(changes_input(name))
    if result is None:
        raise Wrong("The function returns nothing. Is a return statement missing?")
    return result


def _equal(a: Answer, b: object) -> bool:
    return np.array_equal(a, b) if isinstance(b, np.ndarray) else a == b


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


def compare(
    answer: Answer,
    right: Formula,
    cases: Iterable[Case],
    mistakes: Mapping[str, Formula],
    tolerance: float = 1e-6,
) -> None:
    """Hold a function against the right one. `mistakes` are wrong ones, by their explanation.

    A mistake is named if it gives the answer's results on all the cases. Put the smallest case
    first: it is the one that the student sees.
    """
    tried = [(case, call(answer, case)) for case in cases]
    for case, got in tried:
        if not same(got, expected := right(**case), tolerance):
            fits = [
                why
                for why, wrong in mistakes.items()
                if all(same(result, wrong(**c), tolerance) for c, result in tried)
            ]
            if np.size(expected) > 1 and np.size(got) != np.size(expected):
                fits.append(f"It has {np.size(got)} entries, not {np.size(expected)}.")
            raise Wrong(
                f"{fits[0] if fits else 'Work this case through by hand.'}\n"
                f"With {given(case)}, it gives {short(got)}; the right result is {short(expected)}."
            )


def predict(answer: Answer, right: float, mistakes: Mapping[str, float], tolerance: float) -> None:
    """Hold a number against the right one, without giving that away."""
    if not isinstance(answer, Real) and not (isinstance(answer, np.ndarray) and answer.ndim == 0):
        raise Wrong(f"The answer is one number, without quotes; got {short(answer)}.")
    if not same(answer, right, tolerance):
        fits = [why for why, value in mistakes.items() if same(answer, value, tolerance)]
        if same(answer, right, 0.02 * abs(right)):
            fits.append("It is close. Give more digits.")
        raise Wrong(fits[0] if fits else f"It is not {short(answer)}. The hint shows how to start.")


def as_if(formula: Formula, **changed: object) -> Formula:
    """A mistaken version of a formula, which ignores some arguments in favour of these values."""
    return lambda **case: formula(**case | changed)


def cases_of(names: str, *rows: Iterable[object]) -> list[Case]:
    """Cases for `compare`, from the arguments' names and a row of values for each case."""
    return [dict(zip(names.split(), row, strict=True)) for row in rows]
