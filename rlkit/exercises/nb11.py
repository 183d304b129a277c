"""Checks for notebook 11, the complete system."""

from collections.abc import Iterable
from itertools import islice
from numbers import Integral

import numpy as np

from rlkit.exercises.checking import Answer, Formula, Wrong, cases_of, compare


def check_top_up_policy(answer: Answer) -> None:
    def clipped(low: float, high: float) -> Formula:
        return lambda level: np.clip(level - np.arange(11), low, high)

    mistakes = {
        "With enough in stock, the order is 0, not negative.": clipped(-np.inf, 6),
        "The largest order is 6.": clipped(0, np.inf),
        "An order must lie between 0 and 6.": clipped(-np.inf, np.inf),
    }
    compare(answer, clipped(0, 6), cases_of("level", [4], [9], [0]), mistakes)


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
    def score(choose: slice, report: slice) -> Formula:
        return lambda scores: scores[scores[:, choose].mean(axis=1).argmax(), report].mean()

    first = slice(0, 2)
    second = slice(2, 4)
    both = slice(0, 4)
    mistakes = {
        "It reports the runs that chose the winner, luck and all.": score(first, first),
        "It chooses and reports on the same runs.": score(both, both),
        "It chooses by the test runs, which makes them tuning runs.": score(second, second),
        "The test runs help to choose, so they are no longer fresh.": score(both, second),
        "The tuning runs are part of the reported mean.": score(first, both),
    }
    tables = [[9, 7, 1, 3], [5, 5, 6, 8], [0, 1, 9, 7]], [[1, 2, 3, 4], [4, 3, 0, 1]]
    cases = cases_of("scores", *([np.array(table, float)] for table in tables))
    wide = {"scores": np.array([[5.0, 5, 0, 1, 2, 3], [4, 4, 4, 6, 7, 8]])}
    compare(answer, score(first, second), cases, mistakes)
    compare(answer, score(slice(0, 3), slice(3, 6)), [wide], {})
