"""The check for notebook 02's whole algorithm, iterative evaluation of action values."""

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import Formula, call, cases_of, compare, function, same
from rlkit.exercises.diagnoses import LAST_CHANGE, SIGNED_CHANGE
from rlkit.exercises.judging import Answer
from rlkit.exercises.nb02 import TABLE, WRONG_LOOKAHEADS, lookahead
from rlkit.exercises.samples import Table
from rlkit.exercises.wording import Case

TOLERANCE = 1e-4
LINES = 500_000
MOST_SWEEPS = 1_500  # some mistaken versions never settle
RIGHT = lookahead()
# Each measures a sweep's changes wrongly.
WRONG_STOPS: dict[str, Formula] = {
    "That is the table after one sweep. Does it add the future, and go on sweeping? To measure a "
    "change, keep a copy: `old = Q` is only a second name for the same array.": lambda change: 0,
    LAST_CHANGE: lambda change: abs(change[-1, -1]),
    SIGNED_CHANGE: np.max,
    "It stops as soon as one entry has settled. Use the largest change, not the smallest.": (
        lambda change: abs(change).min()
    ),
    "Take the absolute changes first, and then the largest: a fall counts too.": (
        lambda change: abs(change.max())
    ),
}


def settled_q(
    P: Table,
    gamma: float,
    state_values: Formula,
    value: Formula = RIGHT,
    size: Formula = lambda change: abs(change).max(),
) -> np.ndarray:
    """Sweep action values until the `size` of a sweep's changes is small.

    `state_values(Q)` says what each next state is worth, and `value` backs up one action.
    """
    Q = np.zeros((len(P), len(P[0])))
    for _ in range(MOST_SWEEPS):
        old = Q
        V = state_values(old)
        Q = np.array([[value(P, V, state, action, gamma) for action in P[state]] for state in P])
        if size(Q - old) < 1e-7:
            break
    return Q


def chain(reward: int) -> Table:
    """Three states in a row, of which the last never changes its value."""
    steps = [(1.0, 1, reward, False)], [(1.0, 2, reward, False)], [(1.0, 2, 0, True)]
    return {state: {0: row} for state, row in enumerate(steps)}


def _loops(*rewards: int) -> Table:
    """States that lead only to themselves, so that sweeps in any order, in place or not, agree."""
    return {
        s: {0: [(1.0, s, -5, True)], 1: [(0.5, s, r, False), (0.5, s, r, True)]}
        for s, r in enumerate(rewards)
    }


LOOPS = _loops(1), _loops(-1), _loops(1, 0), _loops(0, 1), _loops(-1, 0), _loops(-1, 1)


def name_a_wrong_stop(answer: Answer, make: Formula, cases: list[Case]) -> None:
    """Object if the answer behaves like `make(size=...)` for one of the wrong stopping rules."""
    function(answer, *cases[0])
    tried = [(case, call(answer, case, LINES)) for case in cases]
    for why, size in WRONG_STOPS.items():
        wrong = make(size=size)
        if all(same(got, wrong(**case), TOLERANCE) for case, got in tried):
            compare(answer, make(), cases, {why: wrong}, TOLERANCE, LINES)


def _evaluation(weigh: Formula = np.multiply, **parts: Formula) -> Formula:
    """Policy evaluation, in which a state is worth the sum of its row of `weigh(policy, Q)`."""
    return lambda P, policy, gamma: settled_q(
        P, gamma, lambda Q: weigh(policy, Q).sum(axis=1), **parts
    )


def _by_the_wrong_row(P: Table, policy: np.ndarray, gamma: float) -> np.ndarray:
    def value(P: Table, Q: np.ndarray, state: int, action: int, gamma: float) -> float:
        return RIGHT(P, Q @ policy[state], state, action, gamma)

    return settled_q(P, gamma, lambda Q: Q, value)


def _problem(rng: Generator) -> tuple[Table, np.ndarray, float]:
    P = samples.table(rng, most_states=4, most_actions=3)
    n_actions = len(P[0])
    policy = rng.multinomial(10, np.full(n_actions, 1 / n_actions), size=len(P)) / 10
    return P, policy, samples.one_of(rng, 0.0, 0.3, 0.5, 0.8)


def check_evaluate_actions(answer: Answer) -> None:
    loops = cases_of("P policy gamma", *((P, np.tile([0.0, 1.0], (len(P), 1)), 0.5) for P in LOOPS))
    name_a_wrong_stop(answer, _evaluation, loops)
    right = _evaluation()
    mistakes: dict[str, Formula] = {
        "The next actions are averaged as if equally likely. Weigh them by the policy.": (
            _evaluation(lambda policy, Q: Q / Q.shape[1])
        ),
        "It takes the best next action. Evaluation follows the policy, good or bad.": (
            _evaluation(lambda policy, Q: Q.max(axis=1, keepdims=True))
        ),
        "The next actions' values are added up. Weigh each by its chance under the policy.": (
            _evaluation(lambda policy, Q: Q)
        ),
        "The next action is chosen in the next state: use policy[next_state].": _by_the_wrong_row,
        "Those are the states' values. Return Q, with a column for each action.": (
            lambda **case: (case["policy"] * right(**case)).sum(axis=1)
        ),
    }
    mistakes |= {why: _evaluation(value=value) for why, value in WRONG_LOOKAHEADS.items()}
    cases = cases_of(
        "P policy gamma",
        (chain(1), np.ones((3, 1)), 0.5),
        (chain(-1), np.ones((3, 1)), 1.0),
        (TABLE, np.array([[1.0, 0.0], [0.25, 0.75]]), 0.5),
        ({0: {0: [(1.0, 0, 1, False)]}}, np.ones((1, 1)), 0.95),
        draw=_problem,
        count=20,
    )
    compare(answer, right, cases, mistakes, TOLERANCE, LINES)
