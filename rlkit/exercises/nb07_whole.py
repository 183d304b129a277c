"""The check for notebook 07's whole algorithm: Q-learning with a step size for each entry."""

from collections.abc import Iterator
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlkit.exercises import samples
from rlkit.exercises.checking import function, same
from rlkit.exercises.diagnoses import AT_TRUNCATION, GAMMA_MISSING, PAST_TERMINATION
from rlkit.exercises.judging import Answer, Wrong, trying
from rlkit.exercises.scripted import ENDINGS, TABLE, Corridor, play_to_the_end, random_corridor
from rlkit.exercises.update_rules import follows_rule
from rlkit.exercises.wording import contrast, given, short

MANY = 1e12  # updates, beside which those of one episode change nothing
EPSILON = 0.5
MISTAKES = {
    "uncounted": "counts is never changed. Count in place, so that the next episode knows.",
    "late": "The count comes too late. Add 1 first, so that an entry's first step size is 1.",
    "whole row": "It counts for the whole state. Each action has a count of its own.",
    "no power": "power is not used: the step size is 1 / count ** power.",
    "endless": PAST_TERMINATION,
    "one flag": AT_TRUNCATION,
    "no gamma": GAMMA_MISSING,
}


@dataclass(frozen=True)
class Trial:
    """An episode, and what the answer is given at its start."""

    env: Corridor
    Q: np.ndarray
    counts: np.ndarray
    power: float
    gamma: float

    def story(self) -> str:
        settings = {"power": self.power, "epsilon": EPSILON, "gamma": self.gamma}
        start = {"Q": self.Q, "counts": self.counts} | settings
        return f"{given(start)}, on {self.env.story()}"

    def play(self, answer: Answer, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        Q = self.Q.copy()
        counts = self.counts.copy()
        settings = counts, self.power, EPSILON, self.gamma
        with trying(self.story):
            play_to_the_end(self.env, lambda *first: answer(*first, *settings), Q, rng)
        return Q, counts

    def replay(self, mistake: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Q and the counts after the actions that the answer took."""
        Q = self.Q.copy()
        counts = self.counts.copy()
        power = 1 if mistake == "no power" else self.power
        gamma = 1 if mistake == "no gamma" else self.gamma
        for t, action in enumerate(self.env.actions):
            state, next_state = self.env.states[t : t + 2]
            terminated, truncated = self.env.flags(t + 1)
            ends = (terminated and mistake != "endless") or (truncated and mistake == "one flag")
            target = self.env.rewards[t] + (0 if ends else gamma * Q[next_state].max())
            if mistake != "uncounted":
                counts[state, slice(None) if mistake == "whole row" else action] += 1
            count = counts[state, action] - (mistake == "late")
            Q[state, action] += (target - Q[state, action]) / count**power
        return Q, counts


def _trials() -> Iterator[Trial]:
    for length in 1, 3:
        for ending in ENDINGS:
            yield Trial(Corridor(length, *ending), TABLE, np.full(TABLE.shape, 3.0), 0.5, 0.9)
    rng = np.random.default_rng(1)
    for _ in range(60):
        env = random_corridor(rng, samples.whole(rng, 1, 8))
        counts = rng.integers(4, size=env.shape).astype(float)
        power = samples.one_of(rng, 0.0, 0.5, 0.8, 1.0)
        yield Trial(env, samples.values(rng, *env.shape), counts, power, samples.rate(rng))


def check_counting_q_learning(answer: Answer) -> None:
    function(answer, "env", "Q", "rng", "counts", "power", "epsilon", "gamma")
    rng = np.random.default_rng(0)
    for trial in _trials():
        Q, counts = got = trial.play(answer, rng)
        right_Q, right_counts = right = trial.replay()
        if same(got, right):
            continue
        fits = (why for name, why in MISTAKES.items() if same(got, trial.replay(name)))
        if same(counts, right_counts):
            why = "An update is off. Its target uses the best value in the next state."
            detail = f"For Q, {contrast(Q, right_Q, 1e-6)}"
        else:
            why = "A count is off. Each step adds 1 to the entry that it updates."
            detail = f"For counts, {contrast(counts, right_counts, 1e-6)}"
        raise Wrong(
            f"{next(fits, why)}\nWith {trial.story()}, it took the actions "
            f"{short(trial.env.actions)}. {detail}."
        )

    def constant_step(
        env: gym.Env, Q: np.ndarray, rng: Generator, alpha: float, epsilon: float, gamma: float
    ) -> None:
        power = -np.log(alpha) / np.log(MANY)
        answer(env, Q, rng, np.full(Q.shape, MANY), power, epsilon, gamma)

    # The updates are right by now. This finds out whether the actions are ε-greedy.
    follows_rule(constant_step, lambda step: step.ahead.max(), {})
