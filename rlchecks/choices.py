"""Checking a function that picks an action at random, by how often it picks each."""

import copy
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.random import Generator

from rlchecks.diagnoses import FIXED_TIES
from rlkit.exercises.checking import Formula, function, left_alone, returned
from rlkit.exercises.judging import LINES_FOR_A_CASE, Answer, Wrong, trying
from rlkit.exercises.wording import Case, given, short

FIRST_LOOK = 60  # draws
SECOND_LOOK = 3_000
LINES_FOR_A_DRAW = 200


def evenly(among: np.ndarray) -> np.ndarray:
    """Equal chances for the actions that are marked True."""
    return among / among.sum()


def any_best(q: np.ndarray) -> np.ndarray:
    return evenly(q == q.max())


def first_best(q: np.ndarray) -> np.ndarray:
    return np.eye(len(q))[q.argmax()]


def compare_choices(
    answer: Answer,
    right: Formula,
    cases: Sequence[Case],
    mistakes: Iterable[tuple[str, Formula]],
    otherwise: Callable[[Case, np.ndarray], str],
) -> None:
    """Hold `answer(q, ..., rng)` against `right(q, ...)`, which gives each action's chance.

    A mistake gives chances too. If none fits, `otherwise(case, counts)` words the failure. A case
    that is listed several times is drawn from that many times as often.
    """
    function(answer, *cases[0], "rng")
    rng = np.random.default_rng(0)
    totals: dict[int, np.ndarray] = {}
    for case in cases:
        expected = right(**case)
        draws = 10 if expected.max() == 1 else FIRST_LOOK
        counts = totals.get(id(case), 0) + _counts(answer, case, rng, draws)
        totals[id(case)] = counts
        if _fits(counts, expected, errors=3):
            continue
        # Bad luck is common among so many cases, so only new and larger evidence may convict.
        more = _counts(answer, case, rng, SECOND_LOOK)
        if _fits(more, expected) and not counts[expected == 0].any():
            totals[id(case)] = more
            continue
        counts = counts + more
        tried = [(case, counts), *_further_counts(answer, cases, rng)]
        fits = (why for why, wrong in mistakes if all(_fits(n, wrong(**c)) for c, n in tried))
        why = next(fits, None) or _unfair_ties(case["q"], counts, expected)
        why = why or otherwise(case, counts)
        raise Wrong(
            f"{why}\nWith {given(case)}, the actions were chosen in the proportions "
            f"{short(evenly(counts).round(3))}; they should be near {short(expected.round(3))}."
        )


def _unfair_ties(q: np.ndarray, counts: np.ndarray, expected: np.ndarray) -> str | None:
    """What is wrong, if the right actions are all tied and no other was ever chosen."""
    if np.ptp(q[expected > 0]) > 0 or counts[expected == 0].any():
        return None
    if np.count_nonzero(counts) == 1:
        return FIXED_TIES
    return "Ties are broken unevenly. Each of the tied actions should have the same chance."


def _counts(answer: Answer, case: Case, rng: Generator, draws: int) -> np.ndarray:
    n_actions = len(case["q"])
    arguments = copy.deepcopy(dict(case))
    counts = np.zeros(n_actions, int)
    with trying(lambda: given(case), LINES_FOR_A_CASE + LINES_FOR_A_DRAW * draws):
        for draw in range(draws):
            action = returned(answer(*arguments.values(), rng))
            if draw in (0, draws - 1):
                left_alone(arguments, case)
            whole = isinstance(action, int | np.integer) and not isinstance(action, bool)
            if not whole or not 0 <= action < n_actions:
                raise Wrong(
                    f"It returned {action!r}, but an action is one integer from 0 to "
                    f"{n_actions - 1}: below len(q), not an array, and not the action's value."
                )
            counts[action] += 1
    return counts


def _further_counts(
    answer: Answer, cases: Sequence[Case], rng: Generator
) -> list[tuple[Case, np.ndarray]]:
    """More evidence of what a wrong answer does, up to a case on which it fails outright."""
    tried = []
    for case in cases:
        try:
            tried.append((case, _counts(answer, case, rng, 30)))
        except Wrong:
            break
    return tried


def _fits(counts: np.ndarray, chances: np.ndarray, errors: float = 5) -> bool:
    """Whether nothing impossible was drawn, and each count is within so many standard errors."""
    draws = counts.sum()
    allowed = errors * np.sqrt(draws * chances * abs(1 - chances)) + 1
    return not counts[chances == 0].any() and bool(np.all(abs(counts - draws * chances) <= allowed))
