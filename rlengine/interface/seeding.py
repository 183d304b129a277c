"""Where each run's random numbers come from."""

import enum
import random
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.random import SFC64, Generator, RandomState, SeedSequence

from rlengine.interface.environments import checked_reset, layers
from rlengine.interface.spaces import numbered

AnyGenerator = Generator | RandomState | random.Random
SomeGenerator = TypeVar("SomeGenerator", Generator, RandomState, random.Random)


class Streams(NamedTuple):
    """A run's three independent generators. `sampler` serves `env.action_space.sample()`."""

    environment: Generator
    agent: Generator
    sampler: Generator


def streams(seed: int, first: int = 0) -> Streams:
    """A seed's streams, numbered from `first`. Training takes 0 to 2."""
    sequences = (SeedSequence(seed, spawn_key=(first + k,)) for k in range(3))
    return Streams(*(Generator(SFC64(sequence)) for sequence in sequences))


def test_streams(seed: int, episode: int) -> Streams:
    """The streams of the test that a run takes after so many episodes."""
    return streams(seed, first=3 + 3 * episode)


class Purpose(enum.IntEnum):
    """What else a seed gives random numbers for. Each is independent of the others."""

    CODE = 0
    ENVIRONMENT = 1
    LIBRARIES = 2
    TESTBED = 3
    TEST = 4
    SPARE = 5


def sequence(seed: int, purpose: Purpose, *more: int) -> SeedSequence:
    return SeedSequence(seed, spawn_key=(0, int(purpose), *more))


class Chance:
    """What one run draws from besides its streams: its own `random`, `np.random` and so on."""

    def __init__(self, seed: int, purpose: Purpose = Purpose.CODE, *more: int) -> None:
        self.sequence = sequence(seed, purpose, *more)
        self.python = self.like(random.Random)
        self.numpy = self.like(RandomState)

    def like(self, kind: type[SomeGenerator]) -> SomeGenerator:
        """A new generator of this kind, independent of all others."""
        (child,) = self.sequence.spawn(1)
        if issubclass(kind, random.Random):
            return random.Random(child.generate_state(4).tobytes())
        return kind(SFC64(child))


def spaces_of(env: gym.Env) -> Iterator[gym.Space]:
    """Every space that the environment or a wrapper could sample from, parts included."""
    waiting = [x for layer in layers(env) for x in (layer.observation_space, layer.action_space)]
    while waiting:
        space = waiting.pop()
        yield space
        if isinstance(space, spaces.Dict):
            waiting += space.values()
        elif isinstance(space, spaces.Tuple):
            waiting += space


def attach(env: gym.Env, generators: Streams) -> Generator:
    """Hand the environment and its spaces their streams, and return the agent's."""
    env.np_random = generators.environment
    for space in spaces_of(env):
        space._np_random = generators.environment
    env.action_space._np_random = generators.sampler
    return generators.agent


def start(env: gym.Env, seed: int) -> tuple[gym.Env, Generator]:
    """Seed a private copy of an environment and number its spaces. Returns the agent's rng too."""
    chance = Chance(seed, Purpose.ENVIRONMENT)
    for layer in layers(env):  # generators of the environment's own
        for name, value in vars(layer).items():
            if isinstance(value, AnyGenerator) and name != "_np_random":
                setattr(layer, name, chance.like(type(value)))  # type: ignore[type-var]
    attach(env, Streams(*[chance.like(np.random.Generator)] * 3))
    checked_reset(env.unwrapped, seed)
    env = numbered(env)
    return env, attach(env, streams(seed))


def global_generators() -> object:
    """The state of `random` and `np.random`, to see whether anything has drawn from them."""
    _, key, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(key).tobytes(), rest
