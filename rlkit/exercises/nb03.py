"""Checks for notebook 03, policy iteration and value iteration."""

import numpy as np

from rlkit.exercises.checking import (
    Answer,
    Case,
    Formula,
    Wrong,
    call,
    cases_of,
    compare,
    predict,
    short,
)
from rlkit.exercises.diagnoses import LAST_CHANGE, SIGNED_CHANGE
from rlkit.exercises.nb02 import TABLE, WRONG_LOOKAHEADS, Table, lookahead

RIGHT = lookahead()
WIDE = {0: {action: [(1.0, 0, min(action, 4), True)] for action in range(6)}}  # 4 and 5 tie


def _table(P: Table, V: np.ndarray, gamma: float, value: Formula = RIGHT) -> np.ndarray:
    return np.array([[value(P, V, state, action, gamma) for action in P[state]] for state in P])


def check_improved_actions(answer: Answer) -> None:
    rows = [(TABLE, np.array(V, float), gamma) for V in np.ndindex(5, 5) for gamma in (0.5, 0.9)]
    rows = [(P, 8 * (V - 2), gamma) for P, V, gamma in rows]
    cases = cases_of("P V gamma", *rows, (WIDE, np.zeros(1), 0.9))
    tried = [(case, np.asarray(call(answer, case))) for case in cases]

    def fits(case: Case, got: np.ndarray, value: Formula) -> bool:
        Q = _table(**case, value=value)
        return np.allclose(Q[np.arange(len(Q)), got.astype(int)], Q.max(axis=1))

    for case, got in tried:
        if got.shape != case["V"].shape or not np.isin(got, list(case["P"][0])).all():
            raise Wrong(f"Return one action for each state, not its value; got {short(got)}.")
    worst = {"It picks the worst action.": lambda *a: -RIGHT(*a)}
    for case, got in tried:
        if not fits(case, got, RIGHT):
            mistakes = (WRONG_LOOKAHEADS | worst).items()
            why = [why for why, value in mistakes if all(fits(*t, value) for t in tried)]
            raise Wrong(
                f"{why[0] if why else 'An action is not the best.'}\nWith P = {short(case['P'])}, "
                f"V = {short(case['V'])} and gamma = {case['gamma']}, the action values are "
                f"{short(_table(**case))}, but it chose {short(got)}."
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
        "The search for the best starts from 0, which is wrong when every action is worth less.": (
            make(RIGHT, lambda Q, axis: np.max(Q, axis=axis, initial=0))
        ),
    }  # fmt: skip


def check_best_backup(answer: Answer) -> None:
    def make(value: Formula, gather: Formula) -> Formula:
        return lambda P, V, state, gamma: gather(_table(P, V, gamma, value), axis=1)[state]

    values = np.array([10.0, 20.0]), np.array([-30.0, -40.0])
    cases = cases_of(
        "P V state gamma",
        *((TABLE, V, s, 0.9) for V in values for s in (0, 1)),
        (WIDE, np.zeros(1), 0, 0.9),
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
            for _ in range(300):
                old = V
                V = gather(_table(P, old, gamma, value), axis=1)
                if size(V - old) < 1e-9:
                    break
            return V

        return iterate

    def chain(reward: int) -> Table:
        steps = [(1.0, 1, reward, False)], [(1.0, 2, reward, False)], [(1.0, 2, 0, True)]
        return {state: {0: row} for state, row in enumerate(steps)}

    mistakes = {
        LAST_CHANGE: make(RIGHT, np.max, lambda change: abs(change[-1])),
        SIGNED_CHANGE: make(RIGHT, np.max, np.max),
    }
    cases = cases_of("P gamma", (chain(1), 0.5), (chain(-1), 0.5), (TABLE, 0.9))
    compare(answer, make(RIGHT, np.max), cases, mistakes | _mistaken(make), tolerance=1e-3)
