"""Planning an experiment: the power of a test, and how many runs it needs."""

import bisect
import math

import numpy as np
import scipy

from rlkit._support.arguments import fraction, number, whole
from rlkit.stats.inputs import tail_chance

MOST_RUNS = 10**9


def power(difference: float, sd: float, runs: int, confidence: float = 0.95) -> float:
    """The chance that `compare` detects a true difference, with so many runs on each side.

    It assumes normal scores, with the standard deviation `sd` on both sides.

    >>> round(power(difference=1, sd=1, runs=17), 2)
    0.81
    """
    runs = whole("runs", runs, least=2)
    return _chance_of_detecting(_effect_size(difference, sd), runs, tail_chance(confidence))


def runs_needed(difference: float, sd: float, power: float = 0.8, confidence: float = 0.95) -> int:
    """How many runs of each algorithm give this `power`, in a two-sided test.

    >>> runs_needed(difference=1, sd=1)
    17
    """
    if fraction("power", power) == 1:
        raise ValueError("No number of runs gives a power of 1. Try 0.8.")
    effect_size = _effect_size(difference, sd)
    tail = tail_chance(confidence)

    def power_with(runs: int) -> float:
        return _chance_of_detecting(effect_size, runs, tail)

    if power_with(MOST_RUNS) < power:
        raise ValueError(
            f"Not even {MOST_RUNS:,} runs would detect a difference of {difference}. "
            "Give the smallest difference that would matter."
        )
    candidates = range(2, MOST_RUNS + 1)
    return candidates[bisect.bisect_left(candidates, power, key=power_with)]


def _effect_size(difference: float, sd: float) -> float:
    """The size of the difference, in standard deviations."""
    size = abs(number("difference", difference))
    if number("sd", sd) <= 0:
        raise ValueError(f"sd must be above 0, got {sd}. Estimate it from some trial runs.")
    return size / sd


def _chance_of_detecting(effect_size: float, runs: int, tail: float) -> float:
    """The chance that the t statistic lands beyond its critical value, on either side."""
    freedom = 2 * runs - 2
    shift = effect_size * math.sqrt(runs / 2)
    critical = scipy.special.stdtrit(freedom, 1 - tail)
    chances = scipy.special.nctdtr(freedom, shift, [critical, -critical])
    # Far out in a tail SciPy gives NaN, where the chance is 0.
    below_upper, below_lower = np.nan_to_num(chances)
    return float(1 - below_upper + below_lower)
