"""Random inputs for the checks, in numbers round enough to work with by hand."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

T = TypeVar("T")
# P[state][action] lists outcomes as (probability, next_state, reward, terminated).
Table = Mapping[int, Mapping[int, Sequence[tuple[float, int, float, bool]]]]

SPLITS = [1.0], [0.5, 0.5], [0.9, 0.1], [0.2, 0.8], [0.25, 0.25, 0.5], [0.4, 0.1, 0.3, 0.2]


def whole(rng: Generator, low: int, high: int) -> int:
    """A whole number from `low` to `high`, both included."""
    return int(rng.integers(low, high + 1))


def one_of(rng: Generator, *options: T) -> T:
    return options[rng.integers(len(options))]


def flag(rng: Generator) -> bool:
    return one_of(rng, False, True)


def number(rng: Generator) -> float:
    """A reward or a value: of either sign, with or without a fraction, and at times 0."""
    return one_of(rng, 0.0, 1.0, 1.0, 0.25, 0.1, 10.0) * whole(rng, -12, 12) + 0.0


def rate(rng: Generator) -> float:
    """A value for α, γ, ε or λ, the extremes included."""
    return one_of(rng, 0.0, 0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 0.99, 1.0)


def values(rng: Generator, *shape: int, ties: bool = True) -> np.ndarray:
    """An array whose entries are of both signs, or all positive, or all negative."""
    size = int(np.prod(shape))
    if ties:
        spread = one_of(rng, 2, 10, 10)
        steps = rng.integers(-spread, spread + 1, size)
    else:
        spread = max(size, 10)
        steps = rng.permutation(2 * spread + 1)[:size] - spread
    steps += one_of(rng, 0, 0, spread + 1, -spread - 1)
    return one_of(rng, 1.0, 1.0, 0.25, 0.125, 20.0) * steps.reshape(shape)


def varied(rng: Generator, most: int = 10) -> np.ndarray:
    """The scores of two or more runs, not all alike."""
    return values(rng, whole(rng, 2, most), ties=False)


def rewards(rng: Generator) -> list[float]:
    return [number(rng) for _ in range(whole(rng, 1, one_of(rng, 4, 4, 20)))]


def table(rng: Generator, most_states: int = 4, most_actions: int = 5) -> Table:
    """A table `P`, in which a terminal step may lead to any state."""
    n_states = whole(rng, 1, most_states)
    n_actions = whole(rng, 1, most_actions)

    def outcomes() -> list[tuple[float, int, float, bool]]:
        return [
            (p, int(n_states * rng.random()), int(20 * rng.random()) / 2 - 5, rng.random() < 0.3)
            for p in one_of(rng, *SPLITS)
        ]

    return {state: {a: outcomes() for a in range(n_actions)} for state in range(n_states)}
