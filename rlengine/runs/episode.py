"""One episode in plain Python, with errors that name a learner's usual mistakes."""

import math
import re
import traceback
from collections.abc import Callable

import gymnasium as gym
import numpy as np

from rlengine.interface import environments, spaces
from rlengine.interface.environments import (
    ENDLESS,
    LONGEST_EPISODE,
    EndlessEpisodeError,
    Info,
    Observation,
    StepResult,
)

Algorithm = Callable[..., object]
NUMBERED = "train gives each observation as one number. For its entries, write"
STEP_FORM = "next_state, reward, terminated, truncated, info = env.step(action)"


def name_of(algorithm: object) -> str:
    return getattr(algorithm, "__name__", type(algorithm).__name__)


class OutOfSteps(BaseException):
    """The budget is spent. It is no `Exception`, so an algorithm cannot catch it by accident."""


class Episode(gym.Wrapper):
    """Adds up one episode's rewards and steps, and holds the algorithm to playing just one.

    `budget` is the steps allowed over all episodes, and `allowed` the (S, A) actions.
    """

    def __init__(
        self, env: gym.Env, budget: float = math.inf, allowed: np.ndarray | None = None
    ) -> None:
        super().__init__(env)
        self.n_states = spaces.size_of(env.observation_space)
        self.n_actions = spaces.numbering(env.action_space, "action").size
        self.longest = max(environments.time_limit(env) or 0, LONGEST_EPISODE)
        self.budget = budget
        self.allowed = allowed
        self.state = 0
        self.opening: tuple[Observation, Info] = 0, {}
        self.total = 0.0
        self.length = 0
        self.running = False
        self.longest_truncated = 0

    def play(self, algorithm: Algorithm, Q: object, rng: object, **named: object) -> None:
        """Have the algorithm play one episode."""
        self.total = 0.0
        self.length = 0
        self.running = False
        try:
            algorithm(self, Q, rng, **named)
        except (IndexError, TypeError, ValueError) as error:
            bad_index = re.search("only integers|indices must|unhashable|inhomog", str(error))
            if "too many values to unpack (expected 4" in str(error):
                error.args = (f"{error}. step returns five values. Write: {STEP_FORM}",)
            elif "unpack non-iterable int" in str(error) and self.n_states and self.parts:
                error.args = (f"{error}. {NUMBERED} np.unravel_index(state, {self.parts}).",)
            elif bad_index and not self.length and self._holds_a_pair(error):
                error.args = (f"{error}. reset returns a pair. Write: state, info = env.reset()",)
            raise
        if not self.length:
            raise RuntimeError("The algorithm returned without a step. It must play an episode.")

    @property
    def parts(self) -> tuple[int, ...]:
        """How many values each entry of the real observation has, if it has several."""
        spaces_within = (layer.observation_space for layer in environments.layers(self.env))
        shapes = (spaces.grid_shape(x) for x in spaces_within if spaces.size_of(x) == self.n_states)
        return next((shape for shape in shapes if len(shape) > 1), ())

    def _holds_a_pair(self, error: Exception) -> bool:
        """Whether the code that failed kept all that `reset` returned under one name."""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        return any(value is self.opening for frame in frames for value in frame.f_locals.values())

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        if seed is not None:
            raise ValueError("That would start every episode alike. Call env.reset() with no seed.")
        if self.length:
            raise RuntimeError(
                "The algorithm called reset for a second episode. It must play one episode and "
                "return; train calls it again for the next."
            )
        state, info = environments.checked_reset(self.env, options=options)
        self.running = True
        self.opening = self._entered(state), info
        return self.opening

    def step(self, action: int) -> StepResult:
        plain = type(action) is int and 0 <= action < self.n_actions and self.allowed is None
        if not (plain and self.running and self.length < self.longest and self.budget > 0):
            self._check_step(action)
        state, reward, terminated, truncated, info = environments.checked_step(self.env, action)
        self.total += float(reward)
        self.length += 1
        self.budget -= 1
        self.running = not (terminated or truncated)
        if truncated:
            self.longest_truncated = max(self.longest_truncated, self.length)
        return self._entered(state), reward, terminated, truncated, info

    def _check_step(self, action: object) -> None:
        if not self.running:
            raise RuntimeError(
                "step was called with no episode running. Start with state, info = env.reset(), "
                "and return once the episode is terminated, or truncated by the time limit. For "
                "longer episodes, use gym.make(..., max_episode_steps=1_000)."
            )
        if not isinstance(action, (int, np.integer)) or not 0 <= action < self.n_actions:
            raise ValueError(
                f"The action must be an integer from 0 to {self.n_actions - 1}, got {action!r}."
            )
        if self.allowed is not None and not self.allowed[self.state, int(action)]:
            raise ValueError(
                f"State {self.state} does not allow action {action}. Choose as "
                "rlkit.epsilon_greedy does, among the entries of Q[state] that are above -np.inf, "
                "or among those of the environment's mask."
            )
        if self.length >= self.longest:
            raise EndlessEpisodeError(ENDLESS)
        if self.budget <= 0:
            raise OutOfSteps

    def _entered(self, state: Observation) -> Observation:
        if self.n_states is None:
            return state
        if not isinstance(state, (int, np.integer)) or not 0 <= state < self.n_states:
            raise ValueError(
                f"The environment returned {state!r}, outside its space {self.observation_space}."
            )
        self.state = int(state)
        return self.state
