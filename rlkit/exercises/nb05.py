"""Checks for notebook 05, learning from experience."""

import numpy as np

from rlkit.exercises.checking import (
    Answer,
    Formula,
    Wrong,
    cases_of,
    compare,
    function,
    predict,
    short,
)
from rlkit.exercises.diagnoses import (
    AT_TRUNCATION,
    FIXED_TIES,
    GAMMA_MISSING,
    PAST_TERMINATION,
    changes_input,
)


def shares(choose: Formula, n_actions: int, draws: int = 2_000) -> np.ndarray:
    """How often `choose(rng)` picks each action."""
    rng = np.random.default_rng(0)
    actions = [choose(rng) for _ in range(draws)]
    for action in actions:
        if not isinstance(action, int | np.integer) or not 0 <= action < n_actions:
            raise Wrong(
                f"It returned {short(action)}, but an action is one integer from 0 to "
                f"{n_actions - 1}: below len(q), not an array, and not the action's value."
            )
    return np.bincount(actions, minlength=n_actions) / draws


def check_epsilon_greedy(answer: Answer) -> None:
    function(answer, "q", "epsilon", "rng")
    cases: list[tuple[list[float], float]] = [
        ([1, 5, 3], 0), ([-1, -5, -3], 0), ([1, 5, 3], 1), ([0, 0, 0, 0], 0), ([2, 7, 1, 7], 0),
        ([1, 5, 3], 0.3), ([2, 7, 1, 7, 0, 3], 0.6), ([1e-12, 3e-12, 0], 0),
    ]  # fmt: skip
    for values, epsilon in cases:
        q = np.array(values, float)
        best = q == q.max()
        n = len(q)
        got = shares(lambda rng, q=q, epsilon=epsilon: answer(q, epsilon, rng), n)
        if q.tolist() != values:
            raise Wrong(changes_input("q"))
        expected = epsilon / n + (1 - epsilon) * best / best.sum()
        if abs(got - expected).max() < 0.05 and not got[expected == 0].any():
            continue
        why = "Explore with probability ε among all actions; otherwise take a best one."
        if epsilon == 0 and not got[~best].any():
            why = FIXED_TIES
        elif epsilon == 0 and abs(got - 1 / n).max() < 0.05 and values == cases[0][0]:
            why = "It explores when it should be greedy. Is the comparison with ε reversed?"
        elif epsilon == 0 and q.max() < 0:
            why = "It fails when all values are negative. Does a search for the best start from 0?"
        elif epsilon == 1 and got[best].sum() == 0:
            why = "Exploring leaves out the best action. It should pick among all of them."
        elif epsilon == 1 and got[best].sum() == 1:
            why = "It never explores."
        raise Wrong(
            f"{why}\nWith q = {short(q)} and ε = {epsilon}, the actions were chosen in the "
            f"proportions {short(got.round(2))}; they should be near {short(expected.round(2))}."
        )


def check_new_mean(answer: Answer) -> None:
    mistakes = {
        "n already counts this reward.": lambda mean, reward, n: mean + (reward - mean) / (n + 1),
        "That gives the new reward as much weight as all the earlier ones together.": (
            lambda mean, reward, n: (mean + reward) / 2
        ),
        "Move by a share of the gap, reward − mean, not of the reward.": (
            lambda mean, reward, n: mean + reward / n
        ),
    }  # fmt: skip
    cases = cases_of("mean reward n", (2.0, 6.0, 4), (0.0, 1.0, 1), (5.0, -1.0, 3))
    compare(answer, lambda mean, reward, n: mean + (reward - mean) / n, cases, mistakes)


def check_best_arm_share(answer: Answer) -> None:
    mistakes = {
        "A random pull can land on the best machine too.": 0.8,
        "That is the share of exploring pulls that land on it. Add the greedy ones.": 0.02,
        "Give a share from 0 to 1, not a percentage.": 82,
    }
    predict(answer, 0.82, mistakes, tolerance=1e-6)


def check_td_target(answer: Answer) -> None:
    def target(ends: Formula, discount: Formula = lambda gamma: gamma) -> Formula:
        return lambda reward, next_value, terminated, truncated, gamma: (
            reward + discount(gamma) * next_value * (not ends(terminated, truncated))
        )

    mistakes = {
        PAST_TERMINATION: target(lambda *_: False),
        AT_TRUNCATION: target(lambda terminated, truncated: terminated or truncated),
        GAMMA_MISSING: target(lambda terminated, _: terminated, lambda gamma: 1),
        "A step can be both terminated and truncated, and then termination decides.": target(
            lambda terminated, truncated: terminated and not truncated
        ),
    }  # fmt: skip
    rows = [
        (1, 10, terminated, truncated, 0.9)
        for terminated in (False, True)
        for truncated in (False, True)
    ]
    cases = cases_of(
        "reward next_value terminated truncated gamma", *rows, (-2, 4, False, False, 0.5)
    )
    compare(answer, target(lambda terminated, _: terminated), cases, mistakes)
