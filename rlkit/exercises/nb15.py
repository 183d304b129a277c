"""Checks for notebook 15, Dyna."""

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
from rlkit.exercises.diagnoses import GAMMA_MISSING, PAST_TERMINATION
from rlkit.exercises.judging import Answer
from rlkit.exercises.scripted import random_corridor

Transition = tuple[int, int, float, int, bool]  # state, action, reward, next_state, terminated


def check_episodes_to_reach_start(answer: Answer) -> None:
    mistakes = {
        "The earlier steps were updated before the reward was seen, towards targets of 0.": 1,
        "The first episode gives a value to the last step only. Count them again.": 13,
    }
    predict(answer, 14, mistakes, tolerance=0.1)


def check_replayed(answer: Answer) -> None:
    def replay(
        order: int = 1,
        heed: bool = True,
        paid: Formula = lambda reward, ends: reward,
        stale: bool = False,
    ) -> Formula:
        def run(Q: np.ndarray, steps: list[Transition], gamma: float) -> np.ndarray:
            new = Q.copy()
            for state, action, reward, after, terminated in steps[::order]:
                ahead = 0 if terminated and heed else (Q if stale else new)[after].max()
                new[state, action] = paid(reward, terminated) + gamma * ahead
            return new

        return run

    mistakes = {
        "The reward moved back by only one step. Go backwards, not forwards.": replay(),
        "The reward moved back by only one step. Take the max from the copy that you are "
        "updating.": replay(-1, stale=True),
        PAST_TERMINATION: replay(-1, heed=False),
        GAMMA_MISSING: as_if(replay(-1), gamma=1),
        "The reward is left out of the target, except on the last step. Every step can pay.": (
            replay(-1, paid=lambda reward, ends: reward * ends)
        ),
    }
    steps = [(0, 1, 0, 1, False), (1, 0, 8, 2, True)]
    tables = np.zeros((3, 2)), np.array([[1.0, 2.0], [0.0, 3.0], [5.0, 4.0]])

    def draw(rng: Generator) -> tuple[np.ndarray, list[Transition], float]:
        episode = random_corridor(rng, samples.whole(rng, 1, 6))
        states = episode.states
        steps = [
            (
                states[t],
                int(rng.integers(episode.shape[1])),
                reward,
                states[t + 1],
                episode.flags(t + 1)[0],
            )
            for t, reward in enumerate(episode.rewards)
        ]
        return samples.values(rng, *episode.shape), steps, samples.rate(rng)

    cases = cases_of("Q steps gamma", *((Q, steps, 0.5) for Q in tables), draw=draw)
    compare(answer, replay(-1), cases, mistakes)


def check_steps_until_curious(answer: Answer) -> None:
    mistakes = {
        "That is the square root of the time. Square it.": 100,
        "The bonus grows with the root of the time, so the time is a square, not a root.": 10,
    }
    predict(answer, 10_000, mistakes, tolerance=1.5)
