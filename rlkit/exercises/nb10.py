"""Checks for notebook 10, comparing algorithms."""

import numpy as np

from rlkit.exercises.checking import Answer, Formula, cases_of, compare, predict
from rlkit.exercises.diagnoses import DDOF_MISSING


def check_effect_size(answer: Answer) -> None:
    def by(spread: Formula) -> Formula:
        return lambda a, b: (a.mean() - b.mean()) / spread(a.var(ddof=1), b.var(ddof=1), len(a))

    right = by(lambda u, v, n: np.sqrt((u + v) / 2))
    mistakes = {
        "That divides by the standard error, which gives t and grows with the number of runs. "
        "Divide by the standard deviation.": by(lambda u, v, n: np.sqrt((u + v) / n)),
        "Average the variances, then take the root.": by(lambda u, v, n: (u**0.5 + v**0.5) / 2),
        "That divides by the variance. Take its root.": by(lambda u, v, n: (u + v) / 2),
        DDOF_MISSING: by(lambda u, v, n: np.sqrt((u + v) / 2 * (n - 1) / n)),
        "The sign is reversed: it is a minus b.": lambda a, b: right(b, a),
    }
    pairs = ([4, 6, 8], [1, 2, 3]), ([0, 1, 1, 2], [5, 0, 9, 2])
    compare(answer, right, cases_of("a b", *(np.array(pair, float) for pair in pairs)), mistakes)


def check_runs_for_half(answer: Answer) -> None:
    mistakes = {
        "The standard error must halve too, and it shrinks with the square root of the runs.": 128,
        "A smaller difference is harder to detect, not easier.": 32,
    }
    predict(answer, 254, mistakes, tolerance=6)


def check_iqm(answer: Answer) -> None:
    def middle(scores: np.ndarray) -> float:
        return scores[len(scores) // 4 : len(scores) - len(scores) // 4].mean()

    mistakes = {
        "That is the median. Average the whole middle half.": lambda scores: np.median(scores),
        "That is the plain mean. Drop a quarter at each end first.": lambda scores: scores.mean(),
        "Sort the scores first.": middle,
    }
    samples = [100, 0, 3, 1, 10, 2], [5, -90, 8, 1, 7, 2, 40, 3], [3, 1, 8]
    cases = cases_of("scores", *([np.array(scores, float)] for scores in samples))
    compare(answer, lambda scores: middle(np.sort(scores)), cases, mistakes)


def check_chance_of_winning(answer: Answer) -> None:
    def with_ties(worth: float) -> Formula:
        return lambda a, b: np.mean((a[:, None] > b) + worth * (a[:, None] == b))

    mistakes = {
        "A tie counts as half a win, not as a loss.": with_ties(0),
        "A tie counts as half a win, not as a whole one.": with_ties(1),
        "Runs are not paired. Compare every run of a with every run of b.": (
            lambda a, b: np.mean((a > b) + 0.5 * (a == b))
        ),
        "That is the chance that b wins.": lambda a, b: with_ties(0.5)(b, a),
    }
    pairs = ([1, 3], [1, 2]), ([5, 0, 2], [2, 1, 1]), ([2, 1, 0], [0, 1, 3])
    compare(answer, with_ties(0.5), cases_of("a b", *(np.array(p, float) for p in pairs)), mistakes)
