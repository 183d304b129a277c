"""Checks for notebook 09, the pitfalls of evaluation."""

from functools import partial

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import DDOF_MISSING, SD_FOR_SE
from rlkit.exercises.checking import cases_of, compare, predict
from rlkit.exercises.judging import Answer
from rlkit.exercises.wording import PERCENTAGE


def _error(x: np.ndarray, ddof: int = 1) -> float:
    return x.std(ddof=ddof) / np.sqrt(x.size)


def check_clean_sweep(answer: Answer) -> None:
    mistakes = {
        "That is the chance that one named group wins. Either may.": 0.05,
        "These are not three independent coin tosses. Count the ways to split 6 runs.": 0.25,
        "Count the ways to choose which 3 of the 6 runs form the first group.": 0.125,
    }
    predict(answer, 0.1, mistakes, tolerance=0.002)


def check_typical_best(answer: Answer) -> None:
    def right(scores: np.ndarray, k: int) -> float:
        return scores.reshape(-1, k).max(axis=1).mean()

    mistakes = {
        "That is the best of all. Take each group's best.": lambda scores, k: scores.max(),
        "That is the mean of all. Take each group's best.": lambda scores, k: scores.mean(),
        "The groups are the wrong way round: there should be k runs in each, next to each other.": (
            lambda scores, k: scores.reshape(-1, k).max(axis=0).mean()
        ),
        "The runs of a group should be next to each other: one row of k for each group.": (
            lambda scores, k: scores.reshape(k, -1).max(axis=0).mean()
        ),
    }

    def draw(rng: Generator) -> tuple[np.ndarray, int]:
        k = samples.whole(rng, 1, 5)
        return samples.values(rng, k * samples.whole(rng, 1, 5)), k

    scores = np.array([1.0, 4.0, 2.0, 0.0, 9.0, 3.0])
    compare(answer, right, cases_of("scores k", (scores, 2), (scores, 3), draw=draw), mistakes)


def check_error_over_runs(answer: Answer) -> None:
    mistakes = {
        "Episodes are counted as runs. Those of one run share its policy, so they are not "
        "independent: take each run's mean first.": lambda returns: _error(returns),
        "Episodes are counted as runs: take each run's mean first, and pass ddof=1.": (
            lambda returns: _error(returns, 0)
        ),
        "Episodes are counted as runs in the √n. It is the number of runs.": (
            lambda returns: returns.mean(axis=1).std(ddof=1) / np.sqrt(returns.size)
        ),
        "The axes are mixed up: a run is a row, so its mean is over axis 1.": (
            lambda returns: _error(returns.mean(axis=0))
        ),
        "That uses the spread of all the episodes. Use that of the runs' means.": (
            lambda returns: returns.std(ddof=1) / np.sqrt(len(returns))
        ),
        SD_FOR_SE: lambda returns: returns.mean(axis=1).std(ddof=1),
        DDOF_MISSING: lambda returns: _error(returns.mean(axis=1), 0),
    }
    tables = [[1, 1, 1, 0], [0, 0, 1, 0], [1, 1, 1, 1]], [[2, 9, 4], [7, 7, 1]]
    cases = cases_of(
        "returns",
        *([np.array(table, float)] for table in tables),
        draw=lambda rng: [samples.values(rng, samples.whole(rng, 2, 6), samples.whole(rng, 1, 6))],
    )
    compare(answer, lambda returns: _error(returns.mean(axis=1)), cases, mistakes)


# The whole experiment: adding runs until the bars are apart.

MISTAKES = {
    "forgets": "That is the share apart at each look. An experiment that has stopped stays so.",
    "recounts": "An experiment is counted at every look that finds it apart. It stops only once.",
    "newly": "That is the share that stops at each look. Include those that stopped earlier.",
    "short": "The last look, with all the runs, is missing. A range stops before its end.",
    "sees all": "Every look uses all the runs. Look n may use only the first n.",
    "one side": "A lead for either team is a false alarm.",
    "ddof": DDOF_MISSING,
    "count": "That is the number of experiments. Divide by how many there are.",
    "percent": PERCENTAGE,
}


def _margins(a: np.ndarray, b: np.ndarray, first: int, mistake: str = "") -> np.ndarray:
    """The room between the two error bars, with a row for each look."""
    looks = []
    for n in range(first, a.shape[1] + (mistake != "short")):
        seen = np.array([a, b])[:, :, : None if mistake == "sees all" else n]
        errors = seen.std(axis=2, ddof=int(mistake != "ddof")) / np.sqrt(seen.shape[2])
        gap = seen[0].mean(axis=1) - seen[1].mean(axis=1)
        looks.append((gap if mistake == "one side" else abs(gap)) - errors.sum(axis=0))
    return np.reshape(looks, (-1, len(a)))


def _share_stopped(a: np.ndarray, b: np.ndarray, first: int, mistake: str = "") -> np.ndarray:
    apart = _margins(a, b, first, mistake) > 0
    times = apart.cumsum(axis=0)
    counted = {"forgets": apart, "recounts": times, "newly": apart & (times == 1)}
    scale = {"count": len(a), "percent": 100}.get(mistake, 1)
    return scale * counted.get(mistake, times > 0).mean(axis=1)


def check_share_stopped(answer: Answer) -> None:
    def draw(rng: Generator) -> tuple[object, ...]:
        while True:
            shape = samples.whole(rng, 1, 6), samples.whole(rng, 2, 8)
            a, b = rng.integers(10, size=(2, *shape)).astype(float)
            first = samples.whole(rng, 2, shape[1])
            if abs(_margins(a, b, first)).min() > 1e-6:  # bars that just touch could go either way
                return a, b, first

    a = np.array([[8.0, 9, 0, 1], [1, 5, 2, 2]])
    b = np.array([[1.0, 2, 9, 8], [4, 6, 9, 9]])
    mistakes = {why: partial(_share_stopped, mistake=name) for name, why in MISTAKES.items()}
    compare(answer, _share_stopped, cases_of("a b first", (a, b, 2), draw=draw), mistakes)
