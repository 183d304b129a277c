"""The check for notebook 09's whole experiment: adding runs until the bars are apart."""

from functools import partial

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import cases_of, compare
from rlkit.exercises.diagnoses import DDOF_MISSING, PERCENTAGE
from rlkit.exercises.judging import Answer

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
