"""Where each run's random numbers come from."""

import enum
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeVar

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


class OwnRandom(random.Random):
    """Takes a seed as `random` does, except that None lets it go on, so that a run repeats."""

    def seed(self, a: Any = None, version: int = 2) -> None:
        if a is not None:
            super().seed(a, version)


class OwnRandomState(RandomState):
    """The same for `np.random`."""

    def seed(self, seed: Any = None) -> None:
        if seed is not None:
            super().__init__(seed)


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
            return OwnRandom(child.generate_state(4).tobytes())
        return OwnRandomState(SFC64(child)) if issubclass(kind, RandomState) else kind(SFC64(child))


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


def reseed(env: gym.Env, seed: int) -> None:
    """Seed a private copy of an environment, with any generators of its own."""
    chance = Chance(seed, Purpose.ENVIRONMENT)
    for layer in layers(env):
        for name, value in vars(layer).items():
            if isinstance(value, AnyGenerator) and name != "_np_random":
                setattr(layer, name, chance.like(type(value)))  # type: ignore[type-var]
    attach(env, Streams(*[chance.like(np.random.Generator)] * 3))
    checked_reset(env.unwrapped, seed)


def start(env: gym.Env, seed: int) -> tuple[gym.Env, Generator]:
    """`reseed` an environment and number its spaces. Returns the agent's rng too."""
    reseed(env, seed)
    env = numbered(env)
    return env, attach(env, streams(seed))


def global_generators() -> object:
    """The state of `random`, `np.random` and any PyTorch, to see whether anything has drawn."""
    _, key, *rest = np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    of_torch = torch and np.asarray(torch.default_generator.get_state()).tobytes()
    return random.getstate(), np.asarray(key).tobytes(), rest, of_torch


@contextmanager
def libraries_seeded(seed: int, purpose: Purpose = Purpose.LIBRARIES, *more: int) -> Iterator[None]:
    """Seed the real `random`, `np.random` and any PyTorch for a while, for draws inside libraries.

    The student's own code has generators of its own. These are shared by all threads, so only the
    main one may set them.
    """
    words = sequence(seed, purpose, *more).generate_state(9)
    with ExitStack() as afterwards:
        if threading.current_thread() is threading.main_thread():
            afterwards.callback(random.setstate, random.getstate())
            random.seed(words[:4].tobytes())
            afterwards.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            np.random.seed(words[4:8])  # noqa: NPY002
            if torch := sys.modules.get("torch"):
                generator = torch.default_generator
                afterwards.callback(generator.set_state, generator.get_state())
                generator.manual_seed(int(words[8]))
        yield
