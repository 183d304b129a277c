"""Recognising the environments that have no table, but whose laws compiled code knows.

Those are Gymnasium's MountainCar, CartPole and Blackjack, and the course's testbed. Their numbers,
such as `gravity`, are read from the instance. Any other change makes it a different environment.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv
from gymnasium.envs.toy_text import BlackjackEnv, blackjack

from rlengine.interface import environments
from rlengine.interface.environments import NoModelError
from rlengine.model.bins import Bins, bins_of


class MountainCar(NamedTuple):
    min_position: float
    max_position: float
    max_speed: float
    goal_position: float
    goal_velocity: float
    force: float
    gravity: float


class CartPole(NamedTuple):
    gravity: float
    masspole: float
    total_mass: float
    length: float
    polemass_length: float
    force_mag: float
    tau: float
    theta_threshold_radians: float
    x_threshold: float
    euler: bool
    pays_for_falling: bool


class Blackjack(NamedTuple):
    sab: bool
    natural: bool


class Arms(NamedTuple):
    """An `rlkit.envs.Testbed`. Each run fills in its own `means`."""

    means: np.ndarray
    noise: float


Laws = MountainCar | CartPole | Blackjack | Arms
KNOWN = MountainCarEnv, CartPoleEnv, BlackjackEnv
DECK = [*range(1, 10), 10, 10, 10, 10]


@dataclass(frozen=True, eq=False)
class Classic:
    """An environment's laws, and the `bins` in which the agent sees a continuous one, if any."""

    laws: Laws
    bins: Bins | None
    space: gym.Space
    time_limit: int | None
    means_for: Callable[[int], np.ndarray] | None  # a testbed's, by seed

    @cached_property
    def digest(self) -> bytes:
        """Equal for two only if they play alike."""
        return hashlib.sha256(pickle.dumps((self.laws, self.bins, self.time_limit))).digest()


def is_classic(env: gym.Env) -> bool:
    """Whether the environment is one of the known ones, or is made from one."""
    return isinstance(env.unwrapped, KNOWN) or getattr(env.unwrapped, "simulated_as", "") == "arms"


def classic_of(env: gym.Env) -> Classic:
    """The laws of an environment that `is_classic`, or a `NoModelError` if they may not hold."""
    *wrappers, core = environments.layers(env)
    _refuse_changes(core)
    bins = None
    for wrapper in reversed(wrappers):
        if environments.is_onlooker(wrapper) or environments.is_time_limit(wrapper):
            continue
        name = type(wrapper).__name__
        if not environments.only_observes(wrapper):
            raise NoModelError(
                f"The wrapper {name} may change the rewards or the moves of "
                f"{type(core).__name__}. To shape rewards at full speed, do so in the algorithm."
            )
        bins = bins_of(wrapper)
        if bins is None:
            raise NoModelError(
                f"The wrapper {name} changes the observations. For bins at full speed, use "
                "rlkit.envs.Binned(env, edges=...). Compute anything else in the algorithm."
            )
    if bins is None and env.observation_space != core.observation_space:
        raise NoModelError("A wrapper declares another observation space.")
    limit, means_for = environments.time_limit(env), getattr(core, "means_for", None)
    return Classic(_laws_of(core), bins, env.observation_space, limit, means_for)


def _refuse_changes(core: gym.Env) -> None:
    kind = type(core)
    if kind not in KNOWN and "simulated_as" not in vars(kind):
        raise NoModelError(f"{kind.__name__} is a subclass, whose laws may be its own.")
    replaced = [name for name in vars(core) if callable(getattr(kind, name, None))]
    home = vars(sys.modules[kind.__module__])
    own = vars(kind) | (home if kind is BlackjackEnv else {})  # which holds its rules
    for name, value in own.items():
        is_code = callable(value) and not isinstance(value, type) and not name.startswith("__")
        if is_code and getattr(value, "__globals__", None) is not home:
            replaced.append(name)
    if kind is BlackjackEnv and list(blackjack.deck) != DECK:
        replaced.append("deck")
    if replaced:
        raise NoModelError(f"{kind.__name__}'s {replaced[0]} has been replaced.")


def _laws_of(core: gym.Env) -> Laws:
    def numbers(*names: str) -> list[float]:
        for name in names:
            value = getattr(core, name)
            if not isinstance(value, int | float):  # a float32, say, rounds otherwise
                raise NoModelError(f"{type(core).__name__}'s {name} is {value!r}, not a float.")
        return [float(getattr(core, name)) for name in names]

    if isinstance(core, MountainCarEnv):
        return MountainCar._make(numbers(*MountainCar._fields))
    if isinstance(core, CartPoleEnv):
        flags = core.kinematics_integrator == "euler", bool(core._sutton_barto_reward)
        return CartPole._make([*numbers(*CartPole._fields[:-2]), *flags])
    if isinstance(core, BlackjackEnv):
        return Blackjack(bool(core.sab), bool(core.natural))
    return Arms(np.zeros(vars(core)["arms"]), *numbers("noise"))
