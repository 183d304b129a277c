"""Checks for notebook 02, policy evaluation."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import (
    GAMMA_MISSING,
    LAST_CHANGE,
    LISTED_TWICE,
    REWARD_DISCOUNTED,
    SIGNED_CHANGE,
    WRONG_END,
)
from rlchecks.samples import Table
from rlkit.exercises.checking import Formula, call, cases_of, compare, function, same
from rlkit.exercises.judging import Answer
from rlkit.exercises.wording import Case

# Small enough to work by hand, yet with all that FrozenLake hides: a terminal step into a state
# that has a value, rewards on the way, and a next state that is listed twice.
TABLE: Table = {
    0: {0: [(0.5, 1, 2, False), (0.5, 0, -1, False)], 1: [(1.0, 1, 1, True)]},
    1: {0: [(0.25, 0, 1, False), (0.25, 0, 1, False), (0.5, 1, 8, True)], 1: [(1.0, 0, -3, False)]},
}
# One outcome's share of an action's value, from its probability p, its reward r, the value v of its
# next state, whether it ends the episode, and γ.
Term = Callable[[float, float, float, bool, float], float]
WRONG_TERMS: dict[str, Term] = {
    "The terminal flag is ignored. After a terminal step nothing follows, whatever V says about "
    "the next state.": lambda p, r, v, ends, gamma: p * (r + gamma * v),
    GAMMA_MISSING: (lambda p, r, v, ends, gamma: p * (r + v * (not ends))),
    REWARD_DISCOUNTED: (lambda p, r, v, ends, gamma: p * gamma * (r + v * (not ends))),
    "The probabilities are left out. Each outcome counts by its chance.": (
        lambda p, r, v, ends, gamma: r + gamma * v * (not ends)
    ),
    "The probability weighs only the next value. It must weigh the reward too.": (
        lambda p, r, v, ends, gamma: r + p * gamma * v * (not ends)
    ),
    "A bracket is missing: the probability weighs the next value as well as the reward.": (
        lambda p, r, v, ends, gamma: p * r + gamma * v * (not ends)
    ),
    "Rewards on the way count too. Only the lake keeps them all for the end.": (
        lambda p, r, v, ends, gamma: p * (r if ends else gamma * v)
    ),
    "Use each outcome's own probability. It is a third only on the lake.": (
        lambda p, r, v, ends, gamma: (r + gamma * v * (not ends)) / 3
    ),
    "Use the argument gamma, not 0.99.": lambda p, r, v, ends, gamma: right_term(
        p, r, v, ends, 0.99
    ),
    "A terminal step still earns its reward. Only the future is dropped.": (
        lambda p, r, v, ends, gamma: p * (r + gamma * v) * (not ends)
    ),
}


def right_term(p: float, r: float, v: float, ends: bool, gamma: float) -> float:
    return p * (r + gamma * v * (not ends))


def lookahead(term: Term = right_term, gather: Formula = sum, keep: Formula = list) -> Formula:
    """The function for an action's value: `gather` a `term` for each outcome that `keep` leaves.

    The defaults give the right function. Replacing one of them gives a mistaken version.
    """

    def action_value(P: Table, V: np.ndarray, state: int, action: int, gamma: float) -> float:
        return gather([term(p, r, V[s], ends, gamma) for p, s, r, ends in keep(P[state][action])])

    return action_value


WRONG_LOOKAHEADS = {why: lookahead(term) for why, term in WRONG_TERMS.items()} | {
    "Only the last outcome counts: each overwrites the one before. Add them up.": lookahead(
        gather=lambda terms: terms[-1]
    ),
    "The outcomes are averaged as if equally likely. Each counts by its own chance.": lookahead(
        lambda p, *rest: right_term(1, *rest), gather=np.mean
    ),
    "Only the first outcome counts. Is the return inside the loop?": lookahead(
        gather=lambda terms: terms[0]
    ),
    "Sum and max are confused. Chance picks the outcome, so outcomes are added up.": lookahead(
        gather=max
    ),
    LISTED_TWICE: lookahead(keep=lambda row: {outcome[1]: outcome for outcome in row}.values()),
}


def check_discounted_return(answer: Answer) -> None:
    def right(rewards: Sequence[float], gamma: float) -> float:
        return sum(gamma**t * reward for t, reward in enumerate(rewards))

    mistakes: dict[str, Formula] = {
        GAMMA_MISSING: lambda rewards, gamma: sum(rewards),
        REWARD_DISCOUNTED: lambda **c: c["gamma"] * right(**c),
        WRONG_END: (lambda rewards, gamma: right(rewards[::-1], gamma)),
        "Each further step discounts once more: γ, γ², γ³.": (
            lambda rewards, gamma: rewards[0] + gamma * sum(rewards[1:])
        ),
    }
    cases = cases_of(
        "rewards gamma",
        ([1, 2, 8], 0.5),
        ([0, 0, 0, 1], 0.9),
        ([5, 7], 0.0),
        draw=lambda rng: (samples.rewards(rng), samples.rate(rng)),
    )
    compare(answer, right, cases, mistakes)


def check_next_state_chances(answer: Answer) -> None:
    def chances(P: Table, state: int, action: int, add: bool = True) -> np.ndarray:
        result = np.zeros(len(P))
        for p, after, *_ in P[state][action]:
            result[after] = result[after] + p if add else p
        return result

    def draw(rng: Generator) -> tuple[Table, int, int]:
        P = samples.table(rng, most_states=6, most_actions=3)
        return P, samples.one_of(rng, *P), samples.one_of(rng, *P[0])

    mistakes = {LISTED_TWICE: (lambda **case: chances(**case, add=False))}
    rows = (TABLE, 0, 0), (TABLE, 1, 0), (TABLE, 1, 1)
    cases = cases_of("P state action", *rows, draw=draw, count=50)
    compare(answer, chances, cases, mistakes)


def check_action_value(answer: Answer) -> None:
    def draw(rng: Generator) -> tuple[object, ...]:
        P = samples.table(rng)
        V = samples.values(rng, len(P))
        return P, V, samples.one_of(rng, *P), samples.one_of(rng, *P[0]), samples.rate(rng)

    rows = [(TABLE, np.array([10.0, 20.0]), s, a, 0.9) for s in (0, 1) for a in (0, 1)]
    cases = cases_of("P V state action gamma", *rows, draw=draw, count=50)
    compare(answer, lookahead(), cases, WRONG_LOOKAHEADS)


def check_has_settled(answer: Answer) -> None:
    def by(size: Formula) -> Formula:
        return lambda old, new, theta: size(new - old) < theta

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray, float]:
        old = samples.values(rng, samples.whole(rng, 1, 8))
        theta = samples.one_of(rng, 2.0, 0.1, 0.01, 0.001)
        shares = rng.choice([0, 0.2, 0.6, 0.9, 1.1, 3], len(old), p=[0.2, 0.2, 0.2, 0.2, 0.1, 0.1])
        return old, old + theta * shares * rng.choice([-1, 1], len(old)), theta

    mistakes = {
        LAST_CHANGE: by(lambda change: abs(change[-1])),
        SIGNED_CHANGE: by(np.max),
        "Take the absolute changes first, and then the largest: a fall counts too.": by(
            lambda change: abs(change.max())
        ),
        "Nearly: a change of exactly θ is as much as θ, so the sweeps go on. Compare with <.": (
            lambda old, new, theta: abs(new - old).max() <= theta
        ),
        "One state that still moves must be enough to go on. Use the largest change, not the "
        "mean.": by(lambda change: abs(change).mean()),
        "One settled state is not enough: all must be.": by(lambda change: abs(change).min()),
        "The comparison is reversed.": lambda old, new, theta: abs(new - old).max() >= theta,
        "Small changes in many states do not add up: use the largest.": by(lambda c: abs(c).sum()),
    }
    changes = [0.5, 0, 0], [0, -0.5, 0], [0.06, -0.06, 0.06], [0, 0.15, 0], [0, 0, 0.5], [0, 0, 0]
    rows = [(np.ones(3), 1 + np.array(change, float), 0.1) for change in changes]
    tiny = [(np.zeros(2), np.array([0, change]), 1e-9) for change in (5e-9, 5e-10)]
    edge = np.ones(2), np.array([1, 1.5]), 0.5
    cases = cases_of("old new theta", *rows, *tiny, edge, draw=draw)
    compare(answer, by(lambda change: abs(change).max()), cases, mistakes)


# The whole algorithm, iterative evaluation of action values.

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
