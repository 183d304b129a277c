"""Checks for notebook 05, learning from experience."""

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    Formula,
    as_if,
    cases_of,
    compare,
    predict,
)
from rlkit.exercises.choices import any_best, compare_choices, evenly, first_best
from rlkit.exercises.diagnoses import (
    AT_TRUNCATION,
    FIXED_TIES,
    GAMMA_MISSING,
    PAST_TERMINATION,
)
from rlkit.exercises.judging import Answer
from rlkit.exercises.wording import Case


def check_epsilon_greedy(answer: Answer) -> None:
    def policy(greedy: Formula = any_best, explore: Formula = np.isfinite) -> Formula:
        return lambda q, epsilon: (1 - epsilon) * greedy(q) + epsilon * evenly(explore(q))

    def others(q: np.ndarray) -> np.ndarray:
        return (q < q.max()) | (np.ptp(q) == 0)

    def otherwise(case: Case, counts: np.ndarray) -> str:
        q = case["q"]
        if case["epsilon"] == 0 and q.max() < 0:
            return "It fails when all values are negative. Does a search for the best start from 0?"
        if case["epsilon"] == 0 and 0 < np.ptp(q) < 1e-9:
            return "Values that are merely close are not tied. Early estimates can be this small."
        if case["epsilon"] == 1 and not counts.all():
            return "Exploring should pick among all len(q) actions, and some are never picked."
        return "Explore with probability ε among all actions; otherwise take a best one."

    def draw(rng: Generator) -> tuple[np.ndarray, float]:
        return samples.values(rng, samples.whole(rng, 1, 10)), samples.one_of(
            rng, 0, 0, 0.2, 0.8, 1
        )

    mistakes = [(FIXED_TIES, policy(first_best))]
    for greedy in any_best, first_best:
        mistakes += [
            (
                "It explores when it should be greedy. Is the comparison with ε reversed?",
                lambda q, epsilon, greedy=greedy: policy(greedy)(q, 1 - epsilon),
            ),
            ("It never explores.", as_if(policy(greedy), epsilon=0)),
            ("It always explores.", as_if(policy(greedy), epsilon=1)),
            ("It takes the worst action.", policy(lambda q, greedy=greedy: greedy(-q))),
            (
                "Exploring leaves out the best action. It should pick among all of them.",
                policy(greedy, others),
            ),
        ]
    telling: list[tuple[list[float], float]] = [
        ([1, 5, 3], 0), ([-1, -5, -3], 0), ([1, 5, 3], 1), ([0, 0, 0, 0], 0), ([2, 7, 1, 7], 0),
        ([1e-12, 3e-12, 0], 0), ([1, 5, 3], 0.3), ([2, 7, 1, 7, 0, 3], 0.6), ([4, 4, 4, 1], 0),
    ]  # fmt: skip
    rows = [(np.array(q, float), epsilon) for q, epsilon in telling]
    cases = cases_of("q epsilon", *rows, draw=draw, count=40)
    cases += 12 * cases[6:9]  # a small error in the chances shows only in many draws
    compare_choices(answer, policy(), cases, mistakes, otherwise)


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
    cases = cases_of(
        "mean reward n",
        (2.0, 6.0, 4),
        (0.0, 1.0, 1),
        draw=lambda rng: (samples.number(rng), samples.number(rng), samples.whole(rng, 1, 20)),
    )
    compare(answer, lambda mean, reward, n: mean + (reward - mean) / n, cases, mistakes)


def check_best_arm_share(answer: Answer) -> None:
    mistakes = {
        "A random pull can land on the best machine too.": 0.8,
        "That is the share of exploring pulls that land on it. Add the greedy ones.": 0.02,
        "A random pull picks among all ten machines, the best one included.": 0.8 + 0.2 / 9,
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

    def draw(rng: Generator) -> tuple[object, ...]:
        flags = samples.flag(rng), samples.flag(rng)
        return samples.number(rng), samples.number(rng), *flags, samples.rate(rng)

    cases = cases_of("reward next_value terminated truncated gamma", *rows, draw=draw)
    compare(answer, target(lambda terminated, _: terminated), cases, mistakes)
