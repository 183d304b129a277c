"""Checks for notebook 07, Q-learning."""

import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import (
    Formula,
    cases_of,
    compare,
    predict,
)
from rlkit.exercises.diagnoses import GAMMA_MISSING, PAST_TERMINATION, TILDE
from rlkit.exercises.judging import Answer
from rlkit.exercises.update_rules import Estimate, follows_rule

USES_SARSA = "That is SARSA's target. Q-learning uses the best next action, whichever is taken."


def check_q_target(answer: Answer) -> None:
    def target(estimate: Formula, always: bool = False, discounted: bool = True) -> Formula:
        def of(
            reward: float, next_q: np.ndarray, next_action: int, terminated: bool, gamma: float
        ) -> float:
            if terminated and not always:
                return reward
            return reward + (gamma if discounted else 1) * estimate(next_q, next_action)

        return of

    def best(q: np.ndarray, action: int) -> float:
        return q.max()

    mistakes = {
        USES_SARSA: target(lambda q, action: q[action]),
        "argmax gives the best action. The target needs its value.": target(
            lambda q, _: q.argmax()
        ),
        PAST_TERMINATION: target(best, always=True),
        GAMMA_MISSING: target(best, discounted=False),
        TILDE: lambda reward, next_q, next_action, terminated, gamma: (
            reward + gamma * next_q.max() * (-1 - terminated)
        ),
    }
    rows = [
        (1, np.array(q, float), 0, terminated, 0.9)
        for q in ([2, 10, 4], [-7, -9, -3])
        for terminated in (False, True)
    ]

    def draw(rng: Generator) -> tuple[object, ...]:
        q = samples.values(rng, samples.whole(rng, 2, 6))
        action = int(rng.integers(len(q)))
        return samples.number(rng), q, action, samples.flag(rng), samples.rate(rng)

    cases = cases_of("reward next_q next_action terminated gamma", *rows, draw=draw)
    compare(answer, target(best), cases, mistakes)


def check_fall_chance(answer: Answer) -> None:
    mistakes = {
        "That is the chance of getting past safely.": 0.975**10,
        "Only one of the four random actions leads over the edge.": 1 - 0.9**10,
        "Adding the chances counts a walk with two falls twice. Start from no fall at all.": 0.25,
        "A random action is any of the four, the greedy one included.": 1 - (1 - 0.1 / 3) ** 10,
        "That is the chance on one tile.": 0.025,
    }
    predict(answer, 1 - 0.975**10, mistakes, tolerance=0.005)


def check_repaired_q_learning(answer: Answer) -> None:
    others: dict[str, Estimate] = {
        USES_SARSA: lambda step: step.ahead[step.next_action],
        "argmax gives the best action. The target needs its value.": (
            lambda step: float(step.ahead.argmax())
        ),
        "The best value is taken in the state just left. It should be the next state's.": (
            lambda step: step.here.max()
        ),
    }
    follows_rule(answer, lambda step: step.ahead.max(), others)
