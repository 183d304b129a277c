"""Running a check, and turning whatever happens in it into a verdict."""

import html
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from rlengine import TooManyLines, line_limit, own_code
from rlkit.exercises.blanks import is_blank, met_a_blank

# What a student hands in, or what their function returns. Nothing is known of it until checked.
Answer: TypeAlias = Any
Checker: TypeAlias = Callable[[Answer], None]

COLOURS = {"right": "#009e73", "wrong": "#d55e00"}
# Lines of the student's own code. Unlike seconds, they give the same verdict on any machine.
LINES_FOR_A_CASE = 100_000
LINES_FOR_A_CHECK = 3_000_000


class Wrong(Exception):
    """What is wrong with an answer, in words for its author."""


class Endless(Wrong):
    """An answer was stopped, and would only be as slow to stop on another case."""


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


def judge(checker: Checker, answer: Answer) -> Verdict:
    """Run one check. Nothing but an interrupt gets past it."""
    try:
        if is_blank(answer):
            raise NotImplementedError
        with (
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            trying(lines=LINES_FOR_A_CHECK),
        ):
            checker(answer)
    except NotImplementedError:
        return Verdict("not attempted", "Not attempted yet: replace the ... with your answer.")
    except Wrong as wrong:
        return Verdict("wrong", f"Not yet. {wrong}")
    return Verdict("right", "Right.")


@contextmanager
def trying(given: Callable[[], str] | None = None, lines: int = LINES_FOR_A_CASE) -> Iterator[None]:
    """Run a student's code. An error or an endless loop becomes `Wrong`, and shows the input.

    `given` words the input, and is called only on a failure.
    """

    def with_input(text: object) -> str:
        return f"{text}\nIt was tried with {given()}." if given else str(text)

    try:
        with line_limit(lines):
            yield
    except NotImplementedError:
        raise
    except Wrong as wrong:
        raise type(wrong)(with_input(wrong)) from None
    except TooManyLines as stop:
        line = own_code.last_own_line(stop)
        where = f" in {line.function}" if line else ""
        why = (
            f"It does not finish: it was stopped{where} after {lines:,} lines. Can the condition "
            "that ends the loop ever come true? Look at what must be updated or reset on each pass."
        )
        raise Endless(with_input(why)) from None
    except (Exception, SystemExit) as error:
        if met_a_blank(error):
            raise NotImplementedError from None
        raise Wrong(with_input(f"Trying your answer raised {own_code.describe(error)}")) from None
