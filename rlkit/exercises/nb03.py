"""Checks for notebook 03, policy iteration and value iteration."""

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    Formula,
    call,
    cases_of,
    compare,
    function,
    predict,
)
from rlkit.exercises.diagnoses import LAST_CHANGE, SIGNED_CHANGE
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.nb02 import TABLE, WRONG_LOOKAHEADS, lookahead
from rlkit.exercises.samples import Table
from rlkit.exercises.wording import Case, as_numbers, given, short

FROM_ZERO = "The search for the best starts from 0, which is wrong when every action is worth less."
RIGHT = lookahead()
WIDE = {0: {action: [(1.0, 0, min(action, 4), True)] for action in range(6)}}  # 4 and 5 tie


def _table(P: Table, V: np.ndarray, gamma: float, value: Formula = RIGHT) -> np.ndarray:
    return np.array([[value(P, V, state, action, gamma) for action in P[state]] for state in P])


def _problem(rng: Generator) -> tuple[Table, np.ndarray, float]:
    P = samples.table(rng)
    return P, samples.values(rng, len(P)), samples.rate(rng)


def check_improved_actions(answer: Answer) -> None:
    function(answer, "P", "V", "gamma")
    rows = [(TABLE, 8.0 * np.array(V) - 16, g) for V in np.ndindex(5, 5) for g in (0.5, 0.9)]
    cases = cases_of("P V gamma", *rows, (WIDE, np.zeros(1), 0.9), draw=_problem, count=50)

    def actions(case: Case) -> np.ndarray:
        result = call(answer, case)
        got = as_numbers(result)
        if got is None or got.shape != case["V"].shape:
            why = "Return an array with one action for each state."
        elif not np.isin(got, list(case["P"][0])).all():
            why = "Return the number of each state's best action, not its value."
        else:
            return got
        raise Wrong(f"{why}\nWith {given(case)}, it gives {short(result)}.")

    def fits(case: Case, got: np.ndarray, value: Formula) -> bool:
        Q = _table(**case, value=value)
        return np.allclose(Q[np.arange(len(Q)), got.astype(int)], Q.max(axis=1))

    tried = [(case, actions(case)) for case in cases]
    others = {
        "It picks the worst action.": lambda *a: -RIGHT(*a),
        FROM_ZERO: lambda *a: max(RIGHT(*a), 0),
    }
    for case, got in tried:
        if not fits(case, got, RIGHT):
            mistakes = (WRONG_LOOKAHEADS | others).items()
            why = [why for why, value in mistakes if all(fits(*t, value) for t in tried)]
            raise Wrong(
                f"{why[0] if why else 'An action is not the best.'}\nWith {given(case)}, the "
                f"action values are {short(_table(**case))}, but it chose {short(got)}."
            )


def _mistaken(make: Formula) -> dict[str, Formula]:
    """The mistaken versions of a function that `make(value, gather)` builds.

    `value` computes one action's value, and `gather` turns a state's action values into its own.
    Each version has one of the two wrong.
    """
    return {why: make(value, np.max) for why, value in WRONG_LOOKAHEADS.items()} | {
        "Sum and max are confused. Of the actions, take the best.": make(RIGHT, np.sum),
        "That averages the actions, as a random policy does. Take the best.": make(RIGHT, np.mean),
        "That is the best action. Return its value.": make(RIGHT, np.argmax),
        FROM_ZERO: make(RIGHT, lambda Q, axis: np.max(Q, axis=axis, initial=0)),
    }


def check_best_backup(answer: Answer) -> None:
    def make(value: Formula, gather: Formula) -> Formula:
        return lambda P, V, state, gamma: gather(_table(P, V, gamma, value), axis=1)[state]

    def draw(rng: Generator) -> tuple[Table, np.ndarray, int, float]:
        P, V, gamma = _problem(rng)
        return P, V, samples.one_of(rng, *P), gamma

    values = np.array([10.0, 20.0]), np.array([-30.0, -40.0])
    cases = cases_of(
        "P V state gamma",
        *((TABLE, V, s, 0.9) for V in values for s in (0, 1)),
        (WIDE, np.zeros(1), 0, 0.9),
        draw=draw,
        count=50,
    )
    compare(answer, make(RIGHT, np.max), cases, _mistaken(make))


def check_dry_start_value(answer: Answer) -> None:
    mistakes = {
        "Six steps earn the reward, but the first reward is not discounted.": 0.9**6,
        "That is the chance of arriving. The value is discounted.": 1,
        "That is the value on slippery ice.": 0.0689,
    }
    predict(answer, 0.9**5, mistakes, tolerance=0.001)


def check_repaired_value_iteration(answer: Answer) -> None:
    def make(
        value: Formula, gather: Formula, size: Formula = lambda change: abs(change).max()
    ) -> Formula:
        def iterate(P: Table, gamma: float) -> np.ndarray:
            V = np.zeros(len(P))
            for _ in range(1_500):
                old = V
                V = gather(_table(P, old, gamma, value), axis=1)
                if size(V - old) < 1e-6:
                    break
            return V

        return iterate

    def chain(reward: int) -> Table:
        steps = [(1.0, 1, reward, False)], [(1.0, 2, reward, False)], [(1.0, 2, 0, True)]
        return {state: {0: row} for state, row in enumerate(steps)}

    mistakes = {
        LAST_CHANGE: make(RIGHT, np.max, lambda change: abs(change[-1])),
        SIGNED_CHANGE: make(RIGHT, np.max, np.max),
        f"{LAST_CHANGE} {SIGNED_CHANGE}": make(RIGHT, np.max, lambda change: change[-1]),
        "It stops as soon as one state has settled. Use the largest change, not the smallest.": (
            make(RIGHT, np.max, lambda change: abs(change).min())
        ),
        "Take the absolute changes first, and then the largest: a fall counts too.": (
            make(RIGHT, np.max, lambda change: abs(change.max()))
        ),
    }
    slow = {0: {0: [(1.0, 0, 1, False)]}}
    cases = cases_of(
        "P gamma",
        (chain(1), 0.5),
        (chain(-1), 0.5),
        (chain(-1), 1.0),
        (TABLE, 0.9),
        (WIDE, 0.9),
        (slow, 0.99),
        draw=lambda rng: (samples.table(rng, 4, 2), samples.one_of(rng, 0.3, 0.5, 0.8)),
        count=25,
    )
    mistakes |= _mistaken(make)
    compare(answer, make(RIGHT, np.max), cases, mistakes, tolerance=1e-3, lines=1_000_000)
