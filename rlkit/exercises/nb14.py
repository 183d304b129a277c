"""Checks for notebook 14, n-step methods and traces."""

from collections.abc import Sequence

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
from rlkit.exercises.nb13 import RETURN_MISTAKES, return_cases, returns_of


def check_n_step_target(answer: Answer) -> None:
    def first(returns: Formula) -> Formula:
        return lambda **case: returns(**case)[0]

    def discounted_once(
        rewards: Sequence[float], last_value: float, terminated: bool, gamma: float
    ) -> float:
        return returns_of(rewards, 0, True, gamma)[0] + gamma * last_value * (not terminated)

    mistakes = {why: first(wrong) for why, wrong in RETURN_MISTAKES.items()}
    mistakes["The last value lies n steps ahead, so it is discounted by γⁿ."] = discounted_once
    mistakes["The last value lies n steps ahead, one more than the last reward: use γⁿ."] = (
        lambda **case: returns_of(**case | {"last_value": case["last_value"] / case["gamma"]})[0]
    )
    compare(answer, first(returns_of), return_cases(), mistakes)


def check_faded_trace(answer: Answer) -> None:
    mistakes = {
        "The trace fades by γ as well as by λ.": 0.5**3,
        "The trace fades by λ as well as by γ.": 0.8**3,
        "It has faded three times, once after each step since.": 0.4**2,
    }
    predict(answer, 0.4**3, mistakes, tolerance=0.0006)


def check_replacing_trace(answer: Answer) -> None:
    def then(mark: Formula, fade: Formula = lambda gamma, lam: gamma * lam) -> Formula:
        def update(Z: np.ndarray, state: int, action: int, gamma: float, lam: float) -> np.ndarray:
            new = Z * fade(gamma, lam)
            new[state, action] = mark(new[state, action], gamma * lam)
            return new

        return update

    mistakes = {
        "That adds 1, which accumulates. Set the entry to 1.": then(lambda z, _: z + 1),
        "Fade first, then set the entry, so that it ends at 1.": then(lambda _, fade: fade),
        "Traces fade by γ as well as by λ.": then(lambda *_: 1, lambda gamma, lam: lam),
    }

    def draw(rng: Generator) -> tuple[object, ...]:
        shape = samples.whole(rng, 1, 4), samples.whole(rng, 1, 4)
        Z = rng.choice([0, 0, 0.01, 0.25, 0.5, 0.8, 1], shape)
        return Z, *rng.integers(shape).tolist(), samples.rate(rng), samples.rate(rng)

    Z = np.array([[1.0, 0.0], [0.5, 0.25]])
    cases = cases_of(
        "Z state action gamma lam", (Z, 1, 0, 0.8, 0.5), (Z, 0, 1, 0.9, 1.0), draw=draw
    )
    compare(answer, then(lambda *_: 1), cases, mistakes)
