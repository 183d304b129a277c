"""What a compiled algorithm sees as `rng`: NumPy's methods, and NumPy's very numbers.

The generator is NumPy's SFC64, stepped here so that it inlines. A new method is one function under
`@method(Rng, ...)`, and a line in `test_draws_are_numpys`. Those that draw real numbers are in
`distributions`.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import int64, types, uint32, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.types import Type

from rlengine.compiler.intrinsics import (
    Implementation,
    Native,
    inline,
    is_a,
    is_absent,
    method,
)
from rlengine.interface.seeding import Streams

# A generator is six words: the four of its state, a flag for an unused 32-bit half, and that half.
WORDS = 6
HAS_HALF, HALF = 4, 5


class Rng(NamedTuple):
    words_: Native


class Places(NamedTuple):
    """Positions in a row, for `choice`: the first 64 as bits, then `count_` more in an array."""

    bits: int
    beyond: np.ndarray
    count_: int


def words_of(generators: Iterable[np.random.Generator]) -> np.ndarray:
    """The generators' states, a row each."""
    states = [generator.bit_generator.state for generator in generators]
    rows = [[*s["state"]["state"].tolist(), s["has_uint32"], s["uinteger"]] for s in states]
    return np.array(rows, np.uint64)


def streams_of(words: np.ndarray) -> Streams:
    """The reverse of `words_of`."""
    generators = []
    for row in words:
        bits = np.random.SFC64(0)
        half = {"has_uint32": int(row[HAS_HALF]), "uinteger": int(row[HALF])}
        bits.state = {**bits.state, "state": {"state": row[:4]}, **half}  # type: ignore[typeddict-item]
        generators.append(np.random.Generator(bits))
    return Streams(*generators)


def same_states(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two sets of generators will go on alike. A half that is used up does not count."""
    return np.array_equal(ours[:, :HALF], theirs[:, :HALF])


@inline
def next_word(s: Native) -> int:
    word = s[0] + s[1] + s[3]
    s[0] = s[1] ^ (s[1] >> uint64(11))
    s[1] = s[2] + (s[2] << uint64(3))
    s[2] = ((s[2] << uint64(24)) | (s[2] >> uint64(40))) + word
    s[3] += uint64(1)
    return word


@inline
def next_half(s: Native) -> int:
    half = s[HALF]
    if not s[HAS_HALF]:
        word = next_word(s)
        half = uint64(uint32(word))
        s[HALF] = word >> uint64(32)
    s[HAS_HALF] ^= uint64(1)
    return half


@inline
def uniform(s: Native) -> float:
    return int64(next_word(s) >> uint64(11)) * 2.0**-53


@inline
def bounded(s: Native, n: int) -> int:
    """An integer from 0 to n − 1 by Lemire's method, as `integers` and `choice` draw it."""
    if not 0 < n < 2**32:
        raise ValueError("no such integer")
    while n > 1:
        product = next_half(s) * uint64(n)
        if uint32(product) >= n or uint32(product) >= 2**32 % n:
            return int64(product >> uint64(32))
    return 0


@inline
def masked(s: Native, n: int) -> int:
    """An integer from 0 to n − 1 by trying until the low bits fit, as `shuffle` draws it."""
    mask = 1
    while mask < n - 1:
        mask = 2 * mask + 1
    while True:
        value = int64(next_half(s)) & mask
        if value < n:
            return value


@inline
def weighted(s: Native, n: int, p: np.ndarray) -> int:
    total = 0.0
    for weight in p:
        total += weight if weight >= 0 else np.nan
    if len(p) != n or not abs(total - 1) < 1e-8:
        raise ValueError("not probabilities")
    u = uniform(s)
    so_far = 0.0
    index = 0
    for weight in p:
        so_far += weight
        index += so_far / total <= u
    return index


@inline
def one_of(s: Native, places: Places) -> int:
    bits = places.bits
    if not bits or bits & (bits - uint64(1)) or places.count_:  # anything but one clear winner
        if not (bits & (bits + uint64(1)) or places.count_ or bits >> uint64(63)):
            return bounded(s, int64(trailing_zeros(~bits)))  # they are 0, 1, 2, ...
        count = 0
        rest = bits
        while rest:
            count += 1
            rest &= rest - uint64(1)
        skip = bounded(s, count + places.count_)
        if skip >= count:
            return places.beyond[skip - count]
        for _ in range(skip):
            bits &= bits - uint64(1)
    return int64(trailing_zeros(bits))


@method(Rng, "integers")
def _integers(self: Type, low: Type, high: Type = None) -> Implementation:
    if isinstance(low, types.Integer) and is_absent(high):
        return lambda self, low, high=None: bounded(self.words_, int64(low))
    if isinstance(low, types.Integer) and isinstance(high, types.Integer):
        return lambda self, low, high=None: low + bounded(self.words_, int64(high - low))
    return None


@inline
def _index(s: Native, n: int, p: np.ndarray | None) -> int:
    return bounded(s, n) if p is None else weighted(s, n, p)


@method(Rng, "choice")
def _choice(
    self: Type, a: Type, size: Type = None, replace: Type = True, p: Type = None
) -> Implementation:
    if is_a(a, Places):
        return lambda self, a, size=None, replace=True, p=None: one_of(self.words_, a)
    if not is_absent(size) or not (replace is True or isinstance(replace, types.Omitted)):
        return None
    if isinstance(a, types.Integer):
        return lambda self, a, size=None, replace=True, p=None: _index(self.words_, a, p)
    # NumPy would turn a list of pairs into an array, and give one of its rows.
    if isinstance(getattr(a, "dtype", None), types.Number | types.Boolean):
        return lambda self, a, size=None, replace=True, p=None: a[_index(self.words_, len(a), p)]
    return None
