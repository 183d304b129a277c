"""Checks for notebook 10, comparing algorithms."""

from functools import partial
from itertools import combinations, product

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import DDOF_MISSING
from rlkit.exercises.checking import Formula, cases_of, compare, predict
from rlkit.exercises.judging import Answer


def check_effect_size(answer: Answer) -> None:
    def by(spread: Formula) -> Formula:
        return lambda a, b: (a.mean() - b.mean()) / spread(a.var(ddof=1), b.var(ddof=1))

    def pooled(a: np.ndarray, b: np.ndarray) -> float:
        squares = len(a) * a.var() + len(b) * b.var()
        return (a.mean() - b.mean()) / np.sqrt(squares / (len(a) + len(b) - 2))

    right = by(lambda u, v: np.sqrt((u + v) / 2))
    mistakes = {
        "That divides by the standard error, which gives t and grows with the number of runs. "
        "Divide by the standard deviation.": (
            lambda a, b: (
                (a.mean() - b.mean()) / np.hypot(*(x.std(ddof=1) / len(x) ** 0.5 for x in (a, b)))
            )
        ),
        "The mean of two variances is their sum over 2. Dividing by the number of runs gives a "
        "standard error.": lambda a, b: right(a, b) * np.sqrt(len(a) / 2),
        "That weights each variance by its number of runs. Take their plain mean.": pooled,
        "That adds the variances. Take their mean.": by(lambda u, v: np.sqrt(u + v)),
        "Average the variances, then take the root.": by(lambda u, v: (u**0.5 + v**0.5) / 2),
        "That divides by the variance. Take its root.": by(lambda u, v: (u + v) / 2),
        DDOF_MISSING: lambda a, b: (a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2),
        "The sign is reversed: it is a minus b.": lambda a, b: right(b, a),
    }
    pairs = ([4, 6, 8], [1, 2, 3]), ([0, 1, 1, 2], [5, 0, 9, 2])
    cases = cases_of(
        "a b",
        *(np.array(pair, float) for pair in pairs),
        draw=lambda rng: (samples.varied(rng), samples.varied(rng)),
    )
    compare(answer, right, cases, mistakes)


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
        "With fewer than four scores none is dropped, but a slice that ends at -0 is empty.": (
            lambda scores: middle(np.sort(scores)) if len(scores) >= 4 else np.nan
        ),
    }
    telling = [100, 0, 3, 1, 10, 2], [5, -90, 8, 1, 7, 2, 40, 3], [3, 1, 8]
    cases = cases_of(
        "scores",
        *([np.array(scores, float)] for scores in telling),
        draw=lambda rng: [samples.values(rng, samples.whole(rng, 2, 20))],
    )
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
        "Ties are left out. Each counts as half a win.": (
            lambda a, b: np.sum(a[:, None] > b) / np.sum(a[:, None] != b)
        ),
        "That is the chance that b wins.": lambda a, b: with_ties(0.5)(b, a),
        "There are len(a) × len(b) pairs, and the two lengths can differ.": (
            lambda a, b: with_ties(0.5)(a, b) * len(b) / len(a)
        ),
        "The lengths can differ, so there are len(a) × len(b) pairs.": (
            lambda a, b: with_ties(0.5)(a, b) * len(a) / len(b)
        ),
    }
    pairs = ([1, 3], [1, 2]), ([5, 0, 2], [2, 1, 1]), ([2, 1, 0], [0, 1, 3])

    def draw(rng: Generator) -> list[np.ndarray]:
        split = samples.whole(rng, 1, 7)
        return np.split(samples.values(rng, split + samples.whole(rng, 1, 7)), [split])

    cases = cases_of("a b", *(np.array(pair, float) for pair in pairs), draw=draw)
    compare(answer, with_ties(0.5), cases, mistakes)


# The whole test: the paired permutation test.

MISTAKES = {
    "strict": "A gap that equals the real one counts too. The real one is among them.",
    "one side": "It looks in one direction only. Compare the sizes of the gaps, without signs.",
    "signed": "The real gap can be negative. Take its size too.",
    "each size": "Take the mean first, and then its size. Sizes of single differences never vary.",
    "count": "That is the number of ways. Divide by how many there are in all.",
    "smaller": "That is the share of smaller gaps. The p-value counts those at least as large.",
}


def _p_value(a: np.ndarray, b: np.ndarray, mistake: str = "") -> float:
    sums = np.array(list(product((1, -1), repeat=len(a)))) @ (a - b)
    real = sums[0]
    as_large = abs(sums) >= abs(real)
    counted = {
        "strict": abs(sums) > abs(real),
        "one side": sums >= abs(real),
        "signed": abs(sums) >= real,
        "each size": np.ones(len(sums)),
        "count": as_large * len(sums),
        "smaller": ~as_large,
    }
    return float(counted.get(mistake, as_large).mean())


def _unpaired(a: np.ndarray, b: np.ndarray) -> float:
    total = a.sum() + b.sum()
    sums = np.array([sum(group) for group in combinations([*a, *b], len(a))])
    return float(np.mean(abs(2 * sums - total) >= abs(a.sum() - b.sum())))


def check_paired_p_value(answer: Answer) -> None:
    def draw(rng: Generator) -> tuple[np.ndarray, ...]:
        # Eighths add up without rounding, so equal gaps are equal however they are computed.
        a, b = rng.integers(-8, 9, (2, samples.whole(rng, 1, 7))) * samples.one_of(rng, 1.0, 0.125)
        return a, b

    mistakes = {why: partial(_p_value, mistake=name) for name, why in MISTAKES.items()}
    unpaired = {"It shuffles runs between the pairs. Swap only within a pair.": _unpaired}
    rows = ([5.0, 3, 9], [3.0, 4, 5]), ([1.0, 4, 7], [2.0, 6, 8])
    cases = cases_of("a b", *(np.array(row) for row in rows), draw=draw, count=60)
    compare(answer, _p_value, cases, mistakes | unpaired)
