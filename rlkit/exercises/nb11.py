"""Checks for notebook 11, the complete system."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    Formula,
    cases_of,
    compare,
)
from rlkit.exercises.constants import expecting
from rlkit.exercises.judging import Answer, Wrong


def check_top_up_policy(answer: Answer) -> None:
    def clipped(low: float, high: float) -> Formula:
        return lambda level: np.clip(level - np.arange(11), low, high)

    mistakes = {
        "With enough in stock, the order is 0, not negative.": clipped(-np.inf, 6),
        "The largest order is 6.": clipped(0, np.inf),
        "An order must lie between 0 and 6.": clipped(-np.inf, np.inf),
    }
    cases = cases_of("level", [4], [9], *([level] for level in range(11)))
    with expecting(answer, CAPACITY=10, LARGEST_ORDER=6):
        compare(answer, clipped(0, 6), cases, mistakes)


def check_fresh_seeds(answer: Answer) -> None:
    if isinstance(answer, Integral):
        raise Wrong(f"seeds={answer} counts from 0, so it includes the tuning seeds. Use a range.")
    seeds: list[Answer] = list(islice(answer, 100_000)) if isinstance(answer, Iterable) else [None]
    if not all(isinstance(seed, Integral) and int(seed) >= 0 for seed in seeds):
        raise Wrong("Give a list or a range of whole numbers, none below 0.")
    if used := sorted(set(seeds) & set(range(10))):
        raise Wrong(f"The seeds {used} were used for tuning. Their luck chose the winner.")
    if len(set(seeds)) < len(seeds):
        raise Wrong("A seed that is repeated gives the same run again, not more evidence.")
    if len(seeds) < 17:
        raise Wrong(f"{len(seeds)} runs are too few for that power. Ask stats.runs_needed.")


def check_honest_score(answer: Answer) -> None:
    def score(choose: Formula, report: Formula) -> Formula:
        return lambda scores: report(scores)[choose(scores).mean(axis=1).argmax()].mean()

    def first(scores: np.ndarray) -> np.ndarray:
        return np.hsplit(scores, 2)[0]

    def second(scores: np.ndarray) -> np.ndarray:
        return np.hsplit(scores, 2)[1]

    def both(scores: np.ndarray) -> np.ndarray:
        return scores

    def draw(rng: Generator) -> list[np.ndarray]:
        while True:
            scores = samples.values(rng, samples.whole(rng, 1, 5), 2 * samples.whole(rng, 1, 5))
            if len(set(first(scores).sum(axis=1))) == len(scores):  # a tie has no one winner
                return [scores]

    mistakes = {
        "It reports the runs that chose the winner, luck and all.": score(first, first),
        "It chooses and reports on the same runs.": score(both, both),
        "It chooses by the test runs, which makes them tuning runs.": score(second, second),
        "The test runs help to choose, so they are no longer fresh.": score(both, second),
        "The tuning runs are part of the reported mean.": score(first, both),
        "The halves are swapped: choose on the first, and report on the second.": (
            score(second, first)
        ),
    }
    tables = [[9, 7, 1, 3], [5, 5, 6, 8], [0, 1, 9, 7]], [[1, 2, 3, 4], [4, 3, 0, 1]]
    cases = cases_of("scores", *([np.array(table, float)] for table in tables), draw=draw)
    compare(answer, score(first, second), cases, mistakes)
