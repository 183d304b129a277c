"""The check for notebook 03's whole algorithm, action-value iteration."""

import numpy as np

from rlkit.exercises import samples
from rlkit.exercises.checking import Formula, cases_of, compare
from rlkit.exercises.judging import Answer
from rlkit.exercises.nb02 import TABLE, WRONG_LOOKAHEADS
from rlkit.exercises.nb02_whole import (
    LINES,
    LOOPS,
    RIGHT,
    TOLERANCE,
    chain,
    name_a_wrong_stop,
    settled_q,
)
from rlkit.exercises.nb03 import FROM_ZERO, WIDE
from rlkit.exercises.samples import Table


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
