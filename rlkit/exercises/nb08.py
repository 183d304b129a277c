"""Checks for notebook 08, evaluating and tuning."""

from typing import SupportsFloat

import gymnasium as gym
import numpy as np

from rlkit.envs import TableEnv
from rlkit.exercises.checking import (
    Answer,
    Wrong,
    cases_of,
    compare,
    function,
    predict,
    same,
    short,
)
from rlkit.exercises.diagnoses import (
    DDOF_MISSING,
    SD_FOR_SE,
)


class Tested(gym.Wrapper):
    """Notes the actions and episodes of a test, and objects to steps after an episode's end."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.moves: list[tuple[int, int]] = []
        self.returns: list[float] = []
        self.seeds: set[int | None] = set()
        self.over = True

    def reset(
        self, *, seed: int | None = None, options: object = None
    ) -> tuple[int, dict[str, object]]:
        if seed is not None and seed in self.seeds:
            raise Wrong("It resets with the same seed again, which plays the same episode again.")
        self.seeds.add(seed)
        self.state, info = self.env.reset(seed=len(self.returns))
        self.over = False
        self.returns.append(0.0)
        return self.state, info

    def step(self, action: Answer) -> tuple[int, SupportsFloat, bool, bool, dict[str, object]]:
        if self.over:
            raise Wrong("It steps outside an episode. Reset for each, and stop on either flag.")
        self.moves.append((self.state, int(action)))
        self.state, reward, terminated, truncated, info = self.env.step(action)
        self.returns[-1] += float(reward)
        self.over = terminated or truncated
        return self.state, reward, terminated, truncated, info


def check_test_return(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "episodes")
    P = [
        [[(1.0, 0, -5, False)], [(0.5, 1, 1, False), (0.5, 0, 2, False)]],
        [[(1.0, 1, 10, True)], [(1.0, 0, -5, False)]],
    ]
    env = Tested(gym.wrappers.TimeLimit(TableEnv(P, [1, 0], 2), 3))
    table = np.array([[0.0, 3.0], [4.0, 1.0]])
    Q = table.copy()
    got = answer(env, Q, np.random.default_rng(0), 1_000)
    if not np.array_equal(Q, table):
        raise Wrong("It learns during evaluation: Q changed. A test must leave it as it was.")
    if wrong := sum(action != table[state].argmax() for state, action in env.moves):
        raise Wrong(
            f"It explores during evaluation: {wrong} of {len(env.moves)} actions were not greedy. "
            "Test with ε = 0."
        )
    played = [total for total in env.returns if total]
    if len(played) != 1_000:
        raise Wrong(f"It was asked for 1000 episodes, and played {len(played)}.")
    if not same(got, np.mean(played)):
        why = "Return the mean undiscounted return."
        if same(got, sum(played)):
            why = f"That is the sum. {why}"
        raise Wrong(f"{why} It gave {short(got)}, where the mean was {short(np.mean(played))}.")


def check_standard_error(answer: Answer) -> None:
    mistakes = {
        SD_FOR_SE: lambda scores: scores.std(ddof=1),
        f"{SD_FOR_SE} Also pass ddof=1.": lambda scores: scores.std(),
        DDOF_MISSING: (lambda scores: scores.std() / np.sqrt(len(scores))),
        "Divide by √n, not by n.": lambda scores: scores.std(ddof=1) / len(scores),
    }
    cases = cases_of("scores", [np.array([1.0, 3.0, 5.0, 7.0])], [np.array([0.7, 0.1, 0.4])])
    compare(answer, lambda scores: scores.std(ddof=1) / np.sqrt(len(scores)), cases, mistakes)


def check_runs_for_a_third(answer: Answer) -> None:
    mistakes = {
        "The error shrinks with the square root of the number of runs, not with the number.": 30,
        "That is how many more. Give the total.": 80,
    }
    predict(answer, 90, mistakes, tolerance=0.5)


def check_some_trial_hits(answer: Answer) -> None:
    mistakes = {
        "That is the chance that every trial misses.": 0.95**20,
        "The chances do not add up: several trials can hit. Start from all of them missing.": 1,
    }
    predict(answer, 1 - 0.95**20, mistakes, tolerance=0.006)
