"""Generators that list their draws through a `Brancher` in place of making them.

Where it can, each method makes the same elementary draws as NumPy's, in the same order, so that
compiled code can repeat a run exactly. To let environments use another method, add it here.
"""

import math
import operator
import random
import sys
from collections.abc import Callable, MutableSequence
from functools import lru_cache
from typing import Any, NoReturn

import gymnasium as gym
import numpy as np
import scipy
from numpy.typing import ArrayLike, DTypeLike

from rlengine.explore.branching import (
    FIXED_SEED,
    UNIFORM_VALUES,
    WRITE_P,
    Brancher,
    Kind,
    Stream,
    Unlistable,
)
from rlengine.explore.unknowns import Unknown

Size = int | tuple[int, ...] | None
Drawn = Any  # a number or an Unknown, or an array of either


class ListedGenerator:
    """Stands in for a `np.random.Generator`."""

    def __init__(self, brancher: Brancher, stream: Stream) -> None:
        self._brancher = brancher
        self._stream = stream

    def __getattr__(self, name: str) -> Callable[..., np.ndarray]:
        if name.startswith("_"):
            raise AttributeError(name)

        def unlistable(*arguments: object, size: Size = None, **options: object) -> np.ndarray:
            if size is not None and not np.prod(size):
                return np.empty(size)
            raise Unlistable(f"draws with {name}, whose results cannot be listed")

        return unlistable

    def _each(self, one: Callable[..., Drawn], size: Size, *parameters: ArrayLike) -> Drawn:
        """One draw, or an array of them, for parameters that are broadcast as NumPy does."""
        if size is None and not any(np.ndim(x) for x in parameters if type(x) not in (int, float)):
            return one(*parameters)
        shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else size
        drawn = np.empty(shape, object)
        columns = [np.broadcast_to(x, drawn.shape).ravel().tolist() for x in parameters]
        flat = drawn.reshape(-1)
        for i, value in enumerate(
            self._several(lambda i: one(*(c[i] for c in columns)), len(flat))
        ):
            flat[i] = value
        return drawn

    def _several(self, one: Callable[[int], Drawn], count: int) -> list[Drawn]:
        """`one(0)`, `one(1)` and so on, which the brancher must not take for rounds of a loop."""
        brancher = self._brancher
        outer, before = brancher.in_one_call, brancher.used
        try:
            drawn = []
            for i in range(count):
                brancher.in_one_call = outer or brancher.used > before
                drawn.append(one(i))
            return drawn
        finally:
            brancher.in_one_call = outer

    def _unit(self, stream: Stream | None = None) -> Unknown:
        stream = self._stream if stream is None else stream
        span = self._brancher.draw(Kind.UNIFORM, stream, UNIFORM_VALUES)
        return Unknown(span, lambda k: k / UNIFORM_VALUES, scale=UNIFORM_VALUES)

    def _below(self, size: int, kind: Kind = Kind.BOUNDED) -> int:
        if size < 1:
            raise ValueError("There is nothing to choose from.")
        return self._brancher.integer(kind, self._stream, size)

    def _by_cumulative(self, cumulative: np.ndarray, stream: Stream | None = None) -> int:
        return int(
            self._unit(stream).settle(lambda u: cumulative.searchsorted(u, "right"), cumulative)
        )

    def random(self, size: Size = None) -> Drawn:
        return self._each(self._unit, size)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Drawn:
        drawn = self._each(
            lambda a, b: float(a) + (float(b) - float(a)) * self._unit(), size, low, high
        )
        space = sys._getframe(1).f_locals.get("self")
        if isinstance(space, gym.spaces.Box) and np.dtype(space.dtype).kind != "f":
            return np.floor(drawn)  # as `Box.sample` is about to, but after storing them as floats
        return drawn

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Drawn:
        low, high = (0, low) if high is None else (low, high)
        kind = np.dtype(dtype)
        # NumPy makes narrow integers from parts of a word.
        source = self if kind.itemsize >= 4 else ListedGenerator(self._brancher, Stream.OTHER)
        drawn = self._each(
            lambda a, b: int(a) + source._below(int(b) - int(a) + endpoint), size, low, high
        )
        if isinstance(drawn, np.ndarray):
            return drawn.astype(kind)
        return drawn if dtype is int else kind.type(drawn)

    def choice(
        self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike | None = None
    ) -> Drawn:
        options = np.asarray(a)
        count = len(options) if options.ndim else operator.index(options.item())
        weights = None if p is None else _checked_weights(p, count)
        if size is not None and not replace:
            chosen = np.reshape(self._distinct(count, int(np.prod(size)), weights), size)
        elif weights is None:
            chosen = self._each(lambda: self._below(count), size)
        else:
            chosen = self._each(lambda: self._by_cumulative(_cumulative(weights)), size)
        if size is not None:
            chosen = chosen.astype(np.int64)
        return options[chosen] if options.ndim else chosen

    def _distinct(self, count: int, wanted: int, weights: np.ndarray | None) -> list[int]:
        if wanted > (count if weights is None else np.count_nonzero(weights)):
            raise ValueError("Cannot take a larger sample than population when replace is False")
        chosen: list[int] = []

        def by_weight(i: int) -> None:
            assert weights is not None
            chosen.append(self._by_cumulative(_cumulative(weights), Stream.OTHER))
            weights[chosen[-1]] = 0

        def as_numpy(i: int) -> None:
            """Floyd's sampling, and then a shuffle."""
            if i < wanted:
                top = count - wanted + i
                pick = self._below(top + 1)
                chosen.append(top if pick in chosen else pick)
            else:
                place = 2 * wanted - 1 - i
                other = self._below(place + 1)
                chosen[place], chosen[other] = chosen[other], chosen[place]

        if weights is None:
            self._several(as_numpy, 2 * wanted)
        else:
            self._several(by_weight, wanted)
        return chosen

    def shuffle(self, x: MutableSequence | np.ndarray) -> None:
        order = self.permutation(len(x))
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[i] for i in order]

    def permutation(self, x: ArrayLike) -> np.ndarray:
        items = np.asarray(x) if np.ndim(x) else np.arange(operator.index(np.asarray(x).item()))
        if len(items) > 8:
            raise Unlistable(f"shuffles {len(items)} things, which have too many orders", WRITE_P)
        order = list(range(len(items)))
        picks = self._several(lambda i: self._below(len(order) - i, Kind.MASKED), len(order))
        for place, other in zip(reversed(range(len(order))), picks, strict=True):
            order[place], order[other] = order[other], order[place]
        return items[order]

    def _counted(self, one: Callable[..., int], size: Size, *parameters: ArrayLike) -> Drawn:
        drawn = self._each(one, size, *parameters)
        return drawn.astype(np.int64) if isinstance(drawn, np.ndarray) else drawn

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Drawn:
        def one(n: int, p: float) -> int:
            if not (n >= 0 and 0 <= p <= 1):
                raise ValueError(f"binomial needs n >= 0 and p from 0 to 1, got {n} and {p}.")
            if not (n and p):
                return 0
            # Up to a mean of 30, NumPy counts the rarer result by inverting its distribution.
            rarer = min(p, 1 - p)
            stream = self._stream if n * rarer <= 30 else Stream.OTHER
            count = self._by_cumulative(_distribution("bdtr", int(n), float(rarer)), stream)
            return count if p <= 0.5 else int(n) - count

        return self._counted(one, size, n, p)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Drawn:
        def one(lam: float) -> int:
            return self._by_cumulative(_distribution("pdtr", float(lam)), Stream.OTHER)

        return self._counted(one, size, lam)

    def geometric(self, p: ArrayLike, size: Size = None) -> Drawn:
        def one(p: float) -> int:
            return 1 + self._by_cumulative(_distribution("nbdtr", 1, float(p)), Stream.OTHER)

        return self._counted(one, size, p)

    def multinomial(self, n: int, pvals: ArrayLike) -> np.ndarray:
        weights = np.asarray(pvals, float)
        other = ListedGenerator(self._brancher, Stream.OTHER)
        return np.bincount(other.choice(len(weights), n, p=weights), minlength=len(weights))


def _checked_weights(p: ArrayLike, count: int) -> np.ndarray:
    single = getattr(p, "dtype", None) == np.float32
    weights = np.array(p, float)
    slack = math.sqrt(np.finfo(np.float32 if single else float).eps)
    if weights.shape != (count,) or weights.min() < 0 or not abs(weights.sum() - 1) <= slack:
        raise ValueError(f"p must be {count} probabilities that sum to 1.")
    return weights


def _cumulative(weights: np.ndarray) -> np.ndarray:
    cumulative = weights.cumsum()
    return cumulative / cumulative[-1]


@lru_cache(maxsize=1024)
def _distribution(function: str, *parameters: float) -> np.ndarray:
    """The chance of a count of at most 0, 1, 2, ..., by a function of `scipy.special`."""
    cumulative = getattr(scipy.special, function)(np.arange(10_000), *parameters)
    (certain,) = np.nonzero(cumulative >= 1 - 1e-15)
    if not len(certain):
        raise Unlistable("draws a count with too many possible values")
    return np.append(cumulative[: certain[0]], 1.0)


class ListedLegacy(ListedGenerator):
    """Stands in for `np.random` itself, or a `RandomState`."""

    randint = ListedGenerator.integers
    random_sample = ListedGenerator.random

    def rand(self, *shape: int) -> Drawn:
        return self.random(shape or None)

    def seed(self, seed: object = None) -> None:
        _refuse_fixed(seed)


class ListedPython(random.Random):
    """Stands in for `random`, whose discrete methods are all built on these two."""

    def __init__(self, generator: ListedGenerator) -> None:
        self._generator = generator

    def random(self) -> Drawn:
        return self._generator.random()

    def _randbelow(self, size: int) -> int:
        return self._generator._below(size)

    def getrandbits(self, bits: int) -> int:
        return self._randbelow(1 << bits)

    def seed(self, a: object = None, version: int = 2) -> None:
        _refuse_fixed(a)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> NoReturn:
        raise Unlistable("draws with gauss, whose results cannot be listed")


def _refuse_fixed(seed: object) -> None:
    if seed is not None:
        raise Unlistable("seeds its random numbers anew as it goes", FIXED_SEED)


class ListedChance:
    """Stands in for a `Chance`."""

    def __init__(self, brancher: Brancher) -> None:
        self.modern = ListedGenerator(brancher, Stream.OTHER)
        self.numpy = ListedLegacy(brancher, Stream.OTHER)
        self.python = ListedPython(self.modern)

    def like(self, kind: type) -> object:
        if issubclass(kind, random.Random):
            return self.python
        return self.numpy if issubclass(kind, np.random.RandomState) else self.modern
