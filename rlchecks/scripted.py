"""An environment that follows a script, for checking functions that play an episode."""

from collections.abc import Callable, Sequence

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlengine import Episode
from rlkit.exercises.judging import Wrong
from rlkit.exercises.wording import short

TABLE = np.array([[1.0, 4.0, 2.0], [7.0, -2.0, 3.0], [-5.0, 6.0, 10.0], [8.0, 12.0, -3.0]])
REWARDS = -1.0, 2.0, 20.0
ENDINGS = (True, False), (False, True), (True, True)  # terminated, truncated


class Corridor(gym.Env):
    """Leads through the given states whatever the agent does, and notes what that was."""

    def __init__(
        self,
        length: int,
        terminated: bool,
        truncated: bool,
        states: Sequence[int] = range(4),
        rewards: Sequence[float] = REWARDS,
        shape: tuple[int, int] = (4, 3),
    ) -> None:
        self.observation_space = gym.spaces.Discrete(shape[0])
        self.action_space = gym.spaces.Discrete(shape[1])
        self.shape = shape
        self.length = length
        self.ending = (terminated, truncated)
        self.states = list(states[: length + 1])
        self.rewards = list(rewards[:length])
        self.actions: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: object = None
    ) -> tuple[int, dict[str, object]]:
        return self.states[0], {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, object]]:
        self.actions.append(int(action))
        t = len(self.actions)
        return self.states[t], self.rewards[t - 1], *self.flags(t), {}

    def flags(self, steps: int) -> tuple[bool, bool]:
        """Terminated and truncated, after so many steps."""
        return self.ending if steps == self.length else (False, False)

    def story(self) -> str:
        """The episode, as it reads in a message."""
        terminated, truncated = self.ending
        ending = f"ends on step {self.length} with {terminated=} and {truncated=}"
        if self.length > 12:
            return f"a long episode that {ending}"
        return (
            f"an episode that visits the states {short(self.states)}, pays "
            f"{short(self.rewards)} and {ending}"
        )


def random_corridor(rng: Generator, length: int, shape: tuple[int, int] | None = None) -> Corridor:
    """An episode that may come back to a state, or stay in one."""
    shape = shape or (samples.whole(rng, 2, 6), samples.whole(rng, 2, 6))
    states = rng.integers(shape[0], size=length + 1).tolist()
    rewards = [samples.number(rng) for _ in range(length)]
    terminated, truncated = samples.one_of(rng, *ENDINGS, (False, True))
    return Corridor(length, terminated, truncated, states, rewards, shape)


def play_to_the_end(
    env: Corridor, learner: Callable[..., object], Q: np.ndarray, rng: Generator
) -> None:
    """Have a learner play one episode, and object if it stops early."""
    Episode(env).play(learner, Q, rng)
    if len(env.actions) < env.length:
        raise Wrong("It returns before the episode is terminated or truncated.")
