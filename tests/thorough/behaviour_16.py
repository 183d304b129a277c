"""`behaviour`, for the exercises of notebook 16."""

import numpy as np

from rlengine.runs.episode import Episode
from rlkit.envs import Testbed


def _total_regret(answer, rng):
    arms = rng.integers(2, 12)
    yield answer(rng.normal(rng.normal(0, 5), 1, arms), rng.integers(50, size=arms))


def _steps_to_goal(answer, rng):
    yield answer(int(rng.integers(1, 9)), rng.uniform(0.3, 0.99))


def _successive_elimination(answer, rng):
    """The start of a run on a real testbed."""
    arms = int(rng.integers(2, 7))
    env = Testbed(arms, noise=3)
    env.reset(seed=int(rng.integers(1_000)))
    Q, N, dropped = np.zeros((1, arms)), np.zeros((1, arms)), np.zeros((1, arms), bool)
    c = 8 * rng.random() * (rng.random() < 0.9)
    for _ in range(40):
        Episode(env).play(lambda *first: answer(*first, N, dropped, c), Q, rng)
        yield np.vstack([Q, N, dropped])


# By exercise: a function of the answer and a generator, which yields what the answer does.
RESULTS = {
    "total_regret": _total_regret,
    "steps_to_goal": _steps_to_goal,
    "successive_elimination": _successive_elimination,
}
