"""The check for notebook 10's whole test: the paired permutation test."""

from functools import partial
from itertools import combinations, product

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import cases_of, compare
from rlkit.exercises.judging import Answer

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
