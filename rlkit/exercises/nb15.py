"""Checks for notebook 15, Dyna."""

import numpy as np

from rlkit.exercises.checking import Answer, Formula, cases_of, compare, predict
from rlkit.exercises.diagnoses import PAST_TERMINATION

Transition = tuple[int, int, float, int, bool]  # state, action, reward, next_state, terminated


def check_episodes_to_reach_start(answer: Answer) -> None:
    mistakes = {
        "The earlier steps were updated before the reward was seen, towards targets of 0.": 1,
        "The first episode gives a value to the last step only. Count them again.": 13,
    }
    predict(answer, 14, mistakes, tolerance=0.1)


def check_replayed(answer: Answer) -> None:
    def replay(order: int = 1, heed: bool = True) -> Formula:
        def run(Q: np.ndarray, steps: list[Transition], gamma: float) -> np.ndarray:
            new = Q.copy()
            for state, action, reward, after, terminated in steps[::order]:
                ahead = 0 if terminated and heed else new[after].max()
                new[state, action] = reward + gamma * ahead
            return new

        return run

    mistakes = {
        "The reward moved back by only one step. Go backwards, not forwards, and take the max "
        "from the copy that you are updating.": replay(),
        PAST_TERMINATION: replay(-1, heed=False),
    }
    steps = [(0, 1, 0, 1, False), (1, 0, 8, 2, True)]
    tables = np.zeros((3, 2)), np.array([[1.0, 2.0], [0.0, 3.0], [5.0, 4.0]])
    compare(
        answer, replay(-1), cases_of("Q steps gamma", *((Q, steps, 0.5) for Q in tables)), mistakes
    )


def check_steps_until_curious(answer: Answer) -> None:
    mistakes = {
        "That is the square root of the time. Square it.": 100,
        "The bonus grows with the root of the time, so the time is a square, not a root.": 10,
    }
    predict(answer, 10_000, mistakes, tolerance=1.5)
