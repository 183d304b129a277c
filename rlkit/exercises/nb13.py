"""Checks for notebook 13, Monte Carlo methods."""

from collections.abc import Sequence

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
from rlkit.exercises.diagnoses import (
    AT_TRUNCATION,
    CHANCES_MULTIPLY,
    GAMMA_MISSING,
    PAST_TERMINATION,
    WRONG_END,
)
from rlkit.exercises.judging import Answer
from rlkit.exercises.wording import Case


def returns_of(
    rewards: Sequence[float], last_value: float, terminated: bool, gamma: float
) -> np.ndarray:
    """The return from each step, by the formula."""
    rest = np.append(rewards, 0 if terminated else last_value)
    return np.array([rest[t:] @ gamma ** np.arange(len(rest) - t) for t in range(len(rewards))])


def return_cases() -> list[Case]:
    def draw(rng: Generator) -> tuple[object, ...]:
        return samples.rewards(rng), samples.number(rng), samples.flag(rng), samples.rate(rng)

    rows = ([1, 2, 8], 16, True, 0.5), ([1, 2, 8], 16, False, 0.5), ([-1], 5, False, 0.9)
    return cases_of("rewards last_value terminated gamma", *rows, draw=draw)


RETURN_MISTAKES: dict[str, Formula] = {
    PAST_TERMINATION: as_if(returns_of, terminated=False),
    AT_TRUNCATION: as_if(returns_of, terminated=True),
    GAMMA_MISSING: as_if(returns_of, gamma=1),
    WRONG_END: (lambda rewards, **case: returns_of(rewards[::-1], **case)),
}


def check_all_returns(answer: Answer) -> None:
    backwards = {"They are in reverse order.": lambda **case: returns_of(**case)[::-1]}
    compare(answer, returns_of, return_cases(), RETURN_MISTAKES | backwards)


def check_bust_chance(answer: Answer) -> None:
    mistakes = {
        "Four of the thirteen cards count 10: the ten, jack, queen and king.": 0.5,
        "A 5 makes 21, which is not bust.": 9 / 13,
        "That is the chance of surviving.": 5 / 13,
    }
    predict(answer, 8 / 13, mistakes, tolerance=0.006)


def check_importance_ratio(answer: Answer) -> None:
    mistakes = {
        "The ratio is upside down: it is target over behaviour.": (
            lambda target, behaviour: np.prod(behaviour / target)
        ),
        CHANCES_MULTIPLY: lambda target, behaviour: sum(target / behaviour),
        "Divide by the behaviour's chances.": lambda target, behaviour: np.prod(target),
    }
    pairs = ([1, 1, 1], [0.5, 0.5, 0.5]), ([0.9, 0.1], [0.25, 0.8])

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        steps = samples.whole(rng, 1, 6)
        target = rng.choice([0, 0.05, 0.25, 0.5, 0.7, 0.9, 1], steps)
        return target, rng.choice([0.1, 0.25, 0.5, 0.8, 1], steps)

    cases = cases_of("target behaviour", *(np.array(pair, float) for pair in pairs), draw=draw)
    compare(answer, lambda target, behaviour: np.prod(target / behaviour), cases, mistakes)
