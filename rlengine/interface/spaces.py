"""Numbering the values of a space from 0, so that they can index a table.

A kind of space is supported by one branch in `numbering`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlengine.interface.environments import Info, Observation, StepResult

CARTPOLE_HINT = "For CartPole, low=[-2.4, -3, -0.21, -3], high=[2.4, 3, 0.21, 3] will do"
LEAVE_OUT = "Write a wrapper that gives only what matters, such as a position and a direction."


@dataclass(frozen=True)
class Numbering:
    """The `size` values of a space and their numbers. The last part counts fastest."""

    size: int
    number_of: Callable[[Observation], int]
    value_of: Callable[[int], Observation]


def numbering(space: gym.Space, what: str = "observation") -> Numbering:
    """The numbering of an observation or action space, or an error that says why it has none."""
    if isinstance(space, spaces.Discrete):
        return _integers(int(space.start), int(space.n))
    if isinstance(space, spaces.MultiDiscrete):
        return _arrays(space, space.start, space.start + space.nvec - 1)
    if isinstance(space, spaces.MultiBinary):
        return _arrays(space, np.zeros(space.shape), np.ones(space.shape))
    if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind in "iub":
        if not space.is_bounded():
            raise ValueError(f"A table needs a low and a high for each {what}, but got {space}.")
        return _arrays(space, space.low, space.high)
    if isinstance(space, spaces.Tuple):
        return _product([numbering(part, what) for part in space])
    if isinstance(space, spaces.Dict):
        keys = list(space.keys())
        parts = _product([numbering(space[key], what) for key in keys])
        return Numbering(
            parts.size,
            lambda value: parts.number_of([value[key] for key in keys]),
            lambda number: dict(zip(keys, parts.value_of(number), strict=True)),
        )
    if not isinstance(space, gym.Space):
        raise TypeError(f"{what}_space must be a space, such as gym.spaces.Discrete({space!r}).")
    if not isinstance(space, spaces.Box):
        raise ValueError(
            f"A table cannot number the {what}s of a {type(space).__name__}. {LEAVE_OUT}"
        )
    cure = "gym.wrappers.DiscretizeAction"
    if what == "observation":
        cure = "rlkit.envs.Binned(env, bins=10)"
        if not space.is_bounded():
            cure = f"rlkit.envs.Binned(env, bins=10, low=[...], high=[...]). {CARTPOLE_HINT}"
    raise ValueError(
        f"A table needs discrete {what}s, but this {what} space has a Box. "
        "If its values are whole numbers, give a Box dtype=int. If they are continuous, put them "
        f"in bins with {cure}."
    )


def size_of(space: gym.Space) -> int | None:
    """How many values an observation space has, or None if they cannot be numbered."""
    try:
        return numbering(space).size
    except ValueError:
        return None


def _integers(start: int, size: int) -> Numbering:
    def number_of(value: SupportsIndex) -> int:
        number = operator.index(int(value) if isinstance(value, np.bool_) else value) - start
        if not 0 <= number < size:
            raise ValueError
        return number

    return Numbering(size, number_of, lambda number: start + int(number))


def _product(parts: Sequence[Numbering]) -> Numbering:
    def number_of(values: Sequence[Observation]) -> int:
        number = 0
        for part, value in zip(parts, values, strict=True):
            number = number * part.size + part.number_of(value)
        return number

    def value_of(number: int) -> tuple[Observation, ...]:
        values = []
        for part in reversed(parts):
            number, digit = divmod(number, part.size)
            values.append(part.value_of(digit))
        return tuple(reversed(values))

    size = math.prod(part.size for part in parts)
    if size >= 2**63:
        raise ValueError(f"The space has too many values to number, as a picture has. {LEAVE_OUT}")
    return Numbering(size, number_of, value_of)


def _arrays(space: gym.Space, low: np.ndarray, high: np.ndarray) -> Numbering:
    bounds = zip(low.ravel().tolist(), high.ravel().tolist(), strict=True)
    entries = _product([_integers(int(a), int(b) - int(a) + 1) for a, b in bounds])

    def number_of(value: Observation) -> int:
        array = np.asarray(value)
        if array.dtype.kind == "f" and (array == array.round()).all():  # made by np.zeros, say
            array = array.astype(int)
        return entries.number_of(array.ravel().tolist())

    def value_of(number: int) -> np.ndarray:
        return np.array(entries.value_of(number), space.dtype).reshape(low.shape)

    return Numbering(entries.size, number_of, value_of)


def state_reader(space: gym.Space) -> Callable[[Observation], int]:
    """A function from an observation to its number, with an error for one outside the space."""
    number_of = numbering(space).number_of

    def state_of(observation: Observation) -> int:
        try:
            return number_of(observation)
        except (LookupError, TypeError, ValueError):
            message = f"The observation {observation!r} is outside its space, {space}."
            raise ValueError(message) from None

    return state_of


def table_shape(env: gym.Env) -> tuple[int, int]:
    """The number of states and of actions."""
    return numbering(env.observation_space).size, numbering(env.action_space, "action").size


def grid_shape(space: gym.Space) -> tuple[int, ...]:
    """The number of values of each entry of an observation such as (row, column)."""
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist())
    if isinstance(space, spaces.Box):
        return tuple((space.high.astype(int) - space.low + 1).ravel().tolist())
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.values() if isinstance(space, spaces.Dict) else space
        return sum(map(grid_shape, parts), ())
    return (numbering(space).size,)


def first_of(space: gym.Space) -> int:
    """The integer that stands for the value with the number 0."""
    return int(space.start) if isinstance(space, spaces.Discrete) else 0


def is_numbered(space: gym.Space) -> bool:
    """Whether the values of a space are 0, 1, 2, ..."""
    return isinstance(space, spaces.Discrete) and bool(space.start == 0)


def numbered(env: gym.Env) -> gym.Env:
    """The environment with its observations and actions numbered from 0.

    Continuous observations stay arrays, but become float64, so that no arithmetic on them is
    done in single precision.
    """
    if is_numbered(env.observation_space) and is_numbered(env.action_space):
        return env
    return Numbered(env)


class Numbered(gym.Wrapper):
    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        space, actions = env.observation_space, numbering(env.action_space, "action")
        self.read: Callable[[Observation], Observation] | None = None
        if n_states := size_of(space):
            self.read, self.observation_space = state_reader(space), spaces.Discrete(n_states)
        elif isinstance(space, spaces.Box) and space.dtype in (np.float16, np.float32):
            low, high = space.low.astype(float), space.high.astype(float)
            self.observation_space = spaces.Box(low, high, dtype=np.float64)
            self.read = partial(np.array, dtype=float)
        self.action_of = None
        if not is_numbered(env.action_space):
            self.action_of, self.action_space = actions.value_of, spaces.Discrete(actions.size)

    def reset(self, **given: Any) -> tuple[Observation, Info]:
        """Passes on only what it is given. Gymnasium's wrappers override a default seed."""
        observation, info = self.env.reset(**given)
        return self.read(observation) if self.read else observation, info

    def step(self, action: int) -> StepResult:
        action = self.action_of(action) if self.action_of else action
        observation, reward, terminated, truncated, info = self.env.step(action)
        seen = self.read(observation) if self.read else observation
        return seen, reward, terminated, truncated, info
