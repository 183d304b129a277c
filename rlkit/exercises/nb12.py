"""Checks for notebook 12, Expected SARSA and Double Q-learning."""

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    Formula,
    cases_of,
    compare,
    predict,
)
from rlkit.exercises.judging import Answer


def check_expected_value(answer: Answer) -> None:
    def mix(greedy: Formula, exploring: Formula) -> Formula:
        return lambda q, epsilon: (1 - epsilon) * greedy(q) + epsilon * exploring(q)

    mistakes = {
        "That is Q-learning's estimate. The policy explores too.": mix(np.max, np.max),
        "That is a random policy's value. Most choices are greedy.": mix(np.mean, np.mean),
        "Exploring can pick the best action too.": mix(np.max, lambda q: np.sort(q)[:-1].mean()),
        "The actions share ε between them: use their mean, not their sum.": mix(np.max, np.sum),
        "Tied best actions share 1 − ε. They do not each get it.": mix(
            lambda q: q[q == q.max()].sum(), np.mean
        ),
    }
    rows = [(np.array(q, float), e) for q, e in (([0, 8, 4, 0], 0.5), ([6, 6, -3], 0.3))]
    cases = cases_of(
        "q epsilon",
        *rows,
        draw=lambda rng: (samples.values(rng, samples.whole(rng, 2, 7)), samples.rate(rng)),
    )
    compare(answer, mix(np.max, np.mean), cases, mistakes)


def check_mean_of_max(answer: Answer) -> None:
    mistakes = {
        "That is the larger of the two means. Take the larger estimate first, then the mean.": 0,
        "That is the chance that the larger is +1. When it is not, it is −1.": 0.75,
    }
    predict(answer, 0.5, mistakes, tolerance=1e-6)


def check_double_estimate(answer: Answer) -> None:
    mistakes = {
        "One table both chooses and judges, which is plain Q-learning.": lambda a, b: a.max(),
        "b both chooses and judges, so its own noise is still selected.": lambda a, b: b.max(),
        "That is b's lowest value, whatever a says. Let a choose.": lambda a, b: b.min(),
        "That is the action that a chooses. Return b's value for it.": lambda a, b: a.argmax(),
        "The roles are swapped: a chooses, and b judges.": lambda a, b: a[b.argmax()],
        "Averaging the tables reduces the noise, but still takes its maximum.": (
            lambda a, b: (a + b).max() / 2
        ),
    }
    pairs = ([1, 5, 2], [7, -1, 3]), ([-4, -6], [2, 9])

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        a = samples.varied(rng, most=6)
        return a, samples.values(rng, len(a))

    cases = cases_of("a b", *(np.array(pair, float) for pair in pairs), draw=draw)
    compare(answer, lambda a, b: b[a.argmax()], cases, mistakes)
