"""The methods of `rng` that draw real numbers, one at a time or a row of them.

The samplers are Numba's versions of NumPy's. They take their bits from the generator in `rng`.
"""

from collections.abc import Callable

import numpy as np
from numba import float64, types
from numba.np.random import distributions, generator_core
from numba.types import Type

from rlengine.compiler.intrinsics import (
    Implementation,
    Native,
    by_types,
    inline,
    is_a,
    is_absent,
    method,
)
from rlengine.compiler.refusals import Doubt
from rlengine.compiler.rng import Rng, next_word, uniform

Sampler = Callable[[Native, float, float], float]
Numbers = float | np.ndarray
Size = int | tuple[int, ...] | None


@by_types(generator_core.next_double)
def _next_double(bits: Type) -> Implementation:
    return (lambda bits: uniform(bits.words_)) if is_a(bits, Rng) else None


@by_types(generator_core.next_uint64)
def _next_uint64(bits: Type) -> Implementation:
    return (lambda bits: next_word(bits.words_)) if is_a(bits, Rng) else None


@inline
def standard_normal(s: Native) -> float:
    return distributions.random_standard_normal(Rng(s))


@inline
def _uniform(s: Native, low: float, high: float) -> float:
    if not 0 <= high - low < np.inf:
        raise ValueError("no such range")
    return low + (high - low) * uniform(s)


@inline
def _normal(s: Native, mean: float, spread: float) -> float:
    if np.signbit(spread):
        raise ValueError("a negative spread")
    return mean + spread * standard_normal(s)


@inline
def _beta(s: Native, a: float, b: float) -> float:
    if not (a > 0 and b > 0):
        raise ValueError("no such distribution")
    if max(a, b) <= 1 and min(a, b) < 0.05:  # its powers of uniform numbers may then underflow
        raise Doubt("rng.beta has a parameter so small that compiled code may draw otherwise")
    return distributions.random_beta(Rng(s), a, b)


def _entry(values: Numbers, i: int) -> float:
    """Entry i of a row, or a number that stands for all entries."""
    raise NotImplementedError


def _length(values: Numbers, usual: int) -> int:
    raise NotImplementedError


@by_types(_entry)
def _entry_of(values: Type, i: Type) -> Implementation:
    if isinstance(values, types.Array):
        return lambda values, i: float64(values[i])
    return lambda values, i: float64(values)


@by_types(_length)
def _length_of(values: Type, usual: Type) -> Implementation:
    if isinstance(values, types.Array):
        return lambda values, usual: len(values)
    return lambda values, usual: usual


def _drawing(sample: Sampler) -> Callable[[Rng, Numbers, Numbers, Size], Numbers]:
    """A sampler as NumPy offers it: for two numbers or rows of them, and with a `size`."""

    def draw(rng: Rng, a: Numbers, b: Numbers, size: Size) -> Numbers:
        raise NotImplementedError

    def one(rng: Rng, a: Numbers, b: Numbers, size: Size) -> Numbers:
        return sample(rng.words_, float64(a), float64(b))

    def sized(rng: Rng, a: Numbers, b: Numbers, size: int) -> Numbers:
        values = np.empty(size)
        for i in range(values.size):
            values.flat[i] = sample(rng.words_, float64(a), float64(b))
        return values

    def by_entry(rng: Rng, a: Numbers, b: Numbers, size: Size) -> Numbers:
        values = np.empty(_length(a, _length(b, 0)))
        if _length(b, len(values)) != len(values):
            raise ValueError("rows of different lengths")
        for i in range(len(values)):
            values[i] = sample(rng.words_, _entry(a, i), _entry(b, i))
        return values

    def pick(rng: Type, a: Type, b: Type, size: Type) -> Implementation:
        rows = [x for x in (a, b) if not isinstance(x, types.Number)]
        if not rows:
            return one if is_absent(size) else sized
        plain = all(isinstance(x, types.Array) and x.ndim == 1 for x in rows)
        return by_entry if plain and is_absent(size) else None

    for function in draw, one, sized, by_entry:  # Numba tells machine code apart by name
        function.__qualname__ = f"{function.__name__}{sample.__name__}"
    by_types(draw)(pick)
    return draw


uniforms, normals, betas = map(_drawing, (_uniform, _normal, _beta))


@method(Rng, "random")
def _rng_random(self: Type, size: Type = None) -> Implementation:
    if is_absent(size):
        return lambda self, size=None: uniform(self.words_)
    return lambda self, size=None: uniforms(self, 0.0, 1.0, size)


@method(Rng, "uniform")
def _rng_uniform(
    self: Type, low: Type = 0.0, high: Type = 1.0, size: Type = None
) -> Implementation:
    return lambda self, low=0.0, high=1.0, size=None: uniforms(self, low, high, size)


@method(Rng, "normal")
def _rng_normal(
    self: Type, loc: Type = 0.0, scale: Type = 1.0, size: Type = None
) -> Implementation:
    return lambda self, loc=0.0, scale=1.0, size=None: normals(self, loc, scale, size)


@method(Rng, "standard_normal")
def _rng_standard_normal(self: Type, size: Type = None) -> Implementation:
    return lambda self, size=None: normals(self, 0.0, 1.0, size)


@method(Rng, "beta")
def _rng_beta(self: Type, a: Type, b: Type, size: Type = None) -> Implementation:
    return lambda self, a, b, size=None: betas(self, a, b, size)
