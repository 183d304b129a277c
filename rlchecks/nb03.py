"""Checks for notebook 03, policy iteration and value iteration."""

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import LAST_CHANGE, SIGNED_CHANGE
from rlchecks.nb02 import (
    LINES,
    LOOPS,
    RIGHT,
    TABLE,
    TOLERANCE,
    WRONG_LOOKAHEADS,
    chain,
    lookahead,
    name_a_wrong_stop,
    settled_q,
)
from rlchecks.samples import Table
from rlkit.exercises.checking import Formula, call, cases_of, compare, function, predict
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.wording import Case, as_numbers, given, short

FROM_ZERO = "The search for the best starts from 0, which is wrong when every action is worth less."
LOOKAHEAD = lookahead()
WIDE = {0: {action: [(1.0, 0, min(action, 4), True)] for action in range(6)}}  # 4 and 5 tie


def _table(P: Table, V: np.ndarray, gamma: float, value: Formula = LOOKAHEAD) -> np.ndarray:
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
        "It picks the worst action.": lambda *a: -LOOKAHEAD(*a),
        FROM_ZERO: lambda *a: max(LOOKAHEAD(*a), 0),
    }
    for case, got in tried:
        if not fits(case, got, LOOKAHEAD):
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
        "Sum and max are confused. Of the actions, take the best.": make(LOOKAHEAD, np.sum),
        "That averages the actions, as a random policy does. Take the best.": make(
            LOOKAHEAD, np.mean
        ),
        "That is the best action. Return its value.": make(LOOKAHEAD, np.argmax),
        FROM_ZERO: make(LOOKAHEAD, lambda Q, axis: np.max(Q, axis=axis, initial=0)),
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
    compare(answer, make(LOOKAHEAD, np.max), cases, _mistaken(make))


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
        LAST_CHANGE: make(LOOKAHEAD, np.max, lambda change: abs(change[-1])),
        SIGNED_CHANGE: make(LOOKAHEAD, np.max, np.max),
        f"{LAST_CHANGE} {SIGNED_CHANGE}": make(LOOKAHEAD, np.max, lambda change: change[-1]),
        "It stops as soon as one state has settled. Use the largest change, not the smallest.": (
            make(LOOKAHEAD, np.max, lambda change: abs(change).min())
        ),
        "Take the absolute changes first, and then the largest: a fall counts too.": (
            make(LOOKAHEAD, np.max, lambda change: abs(change.max()))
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
    compare(answer, make(LOOKAHEAD, np.max), cases, mistakes, tolerance=1e-3, lines=1_000_000)


# The whole algorithm, action-value iteration.


def _iteration(state_values: Formula = lambda Q: Q.max(axis=1), **parts: Formula) -> Formula:
    return lambda P, gamma: settled_q(P, gamma, state_values, **parts)


def _same_action_again(P: Table, Q: np.ndarray, state: int, action: int, gamma: float) -> float:
    return RIGHT(P, Q[:, action], state, action, gamma)


def check_action_value_iteration(answer: Answer) -> None:
    name_a_wrong_stop(answer, _iteration, cases_of("P gamma", *((P, 0.5) for P in LOOPS)))
    right = _iteration()
    mistakes = {
        "That averages the next actions, as a random policy does. Take the best.": (
            _iteration(lambda Q: Q.mean(axis=1))
        ),
        "It uses the number of the best next action. Use its value: max, not argmax.": (
            _iteration(lambda Q: Q.argmax(axis=1))
        ),
        "The max runs over the whole table. Take it over the next state's row only.": (
            _iteration(lambda Q: np.full(len(Q), Q.max()))
        ),
        "It takes the same action again in the next state. Take the best one there.": (
            _iteration(lambda Q: Q, value=_same_action_again)
        ),
        FROM_ZERO: _iteration(lambda Q: Q.max(axis=1, initial=0)),
        "Those are the states' values. Return Q, with a column for each action.": (
            lambda P, gamma: right(P, gamma).max(axis=1)
        ),
    }
    mistakes |= {why: _iteration(value=value) for why, value in WRONG_LOOKAHEADS.items()}
    cases = cases_of(
        "P gamma",
        (chain(1), 0.5),
        (chain(-1), 1.0),
        (TABLE, 0.5),
        (WIDE, 0.9),
        ({0: {0: [(1.0, 0, 1, False)]}}, 0.95),
        draw=lambda rng: (samples.table(rng, 4, 3), samples.one_of(rng, 0.0, 0.3, 0.5, 0.8)),
        count=20,
    )
    compare(answer, right, cases, mistakes, TOLERANCE, LINES)
