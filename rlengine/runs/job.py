"""What is to be run: a `Problem`, which is the environment, and a `Job`, which is all the rest."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.interface import environments, spaces
from rlengine.interface.dependencies import words_in
from rlengine.interface.environments import Env, NoModelError
from rlengine.model.classics import Classic, classic_of, is_classic
from rlengine.model.mdp import MDP, World, world_of
from rlengine.runs.episode import Algorithm
from rlengine.runs.run import Run
from rlengine.runs.settings import Settings

ONLY_CLASSICS = "With continuous observations, only MountainCar and CartPole compile."


class Problem:
    """An environment, and what is found out about it once for all the jobs that use it."""

    def __init__(self, env: Env) -> None:
        self.env: gym.Env = environments.make(env)
        self.n_states = spaces.size_of(self.env.observation_space)
        self.n_actions = spaces.numbering(self.env.action_space, "action").size

    @cached_property
    def simulated(self) -> World | Classic | str:
        """What compiled code can play in the environment's place, or why there is nothing."""
        reason = ""
        if is_classic(self.env):
            try:
                return classic_of(self.env)
            except NoModelError as error:
                reason = str(error)
        if self.n_states is None:
            return reason or ONLY_CLASSICS
        try:
            return world_of(self.env).announced()
        except NoModelError as error:
            return reason or str(error)

    @property
    def mdp(self) -> MDP | None:
        """The exact model, if there is one."""
        return self.simulated.mdp if isinstance(self.simulated, World) else None


class ScoredPolicy(NamedTuple):
    """A policy, and the names of the algorithm's settings and memory that it takes too."""

    function: Callable[..., object]
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """The arguments of `rlkit.train`, checked. The last checkpoint is the end of training.

    Without a `policy`, the greedy one is scored. With `scored` false, none is.
    """

    algorithm: Algorithm
    policy: ScoredPolicy | None = None
    problem: Problem
    settings: Settings
    seeds: tuple[int, ...]
    checkpoints: np.ndarray
    scored: bool = True
    snapshots: bool = False
    test_episodes: int = 1
    may_compile: bool = True
    Q: np.ndarray
    memory: dict[str, np.ndarray]

    @property
    def episodes(self) -> int:
        return int(self.checkpoints[-1])

    @property
    def has_table(self) -> bool:
        """Whether `Q` has a row for each state and a column for each action."""
        return self.Q.shape == (self.problem.n_states, self.problem.n_actions)

    @property
    def n_bytes(self) -> int:
        """The size of the results."""
        tables = 1 + len(self.checkpoints) if self.snapshots else 1
        one_run = 16 * self.episodes + 8 * len(self.checkpoints) + tables * self.Q.nbytes
        return len(self.seeds) * (one_run + sum(array.nbytes for array in self.memory.values()))

    @cached_property
    def names_in_code(self) -> set[str]:
        """The names and strings in the student's code."""
        return words_in(self.algorithm, self.settings.constants)

    @property
    def mask_key(self) -> str | None:
        """The entry of `info` that holds the model's masks, if the algorithm mentions it."""
        world = self.problem.simulated
        key = world.mask_key if isinstance(world, World) else None
        return key if key and key in self.names_in_code else None

    @cached_property
    def blank(self) -> Run:
        """What every run starts as. Forbidden actions are −inf, unless a mask tells the agent."""
        Q, world = self.Q, self.problem.simulated
        if isinstance(world, World) and self.has_table and not world.mdp.allowed.all():
            unaware = world.masks.allowed if self.mask_key and world.masks else True
            Q = np.where(unaware & ~world.mdp.allowed, -np.inf, Q)
        arrays = self.memory | self.settings.arrays
        return Run(
            seed=0,
            name=list(inspect.signature(self.algorithm).parameters)[1],
            Q=Q,
            arrays={name: np.array(array, order="C") for name, array in arrays.items()},
            returns=np.zeros(self.episodes),
            lengths=np.zeros(self.episodes, np.int64),
        )
