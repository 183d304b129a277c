"""NumPy's idioms for a row of Q, as short loops that neither allocate nor branch on the values.

Each function here is the plain NumPy meaning; its overload is what compiled code runs instead.
"""

import operator
from collections.abc import Callable

import numpy as np
from numba import int64, njit, types, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.types import Type

from rlengine.compiler.intrinsics import INNER, Implementation, by_types, inline, no_array
from rlengine.compiler.rng import Places

Array = np.ndarray
Comparison = Callable[..., bool]


def _is_row(a: Type) -> bool:
    return isinstance(a, types.Array) and a.ndim == 1 and a.dtype == types.float64


def largest(a: Array) -> float:
    return np.max(a)


def builtin_largest(a: Array) -> float:
    return max(a)


def first_largest(a: Array) -> np.intp:
    return np.argmax(a)


def nonzero(a: Array) -> Array:
    return np.flatnonzero(a)


def total(a: Array) -> float:
    return np.sum(a)


def average(a: Array) -> np.floating:
    return np.mean(a)


@inline
def _larger(x: float, y: float) -> float:
    return x if x > y else y


@by_types(largest)
def _largest(a: Type) -> Implementation:
    def loop(a: Array) -> float:
        if len(a) == 0:
            raise ValueError("empty")
        # A knockout of the first eight, the last entry standing in for any that are missing. That
        # is straight-line code, which shrinks to fit once the row's length is known.
        n = len(a) - 1
        first = _larger(_larger(a[0], a[min(1, n)]), _larger(a[min(2, n)], a[min(3, n)]))
        second = _larger(_larger(a[min(4, n)], a[min(5, n)]), _larger(a[min(6, n)], a[min(7, n)]))
        top = _larger(first, second)
        no_nan = True
        for i in range(8):
            no_nan &= a[min(i, n)] == a[min(i, n)]
        for i in range(8, len(a)):
            top = _larger(top, a[i])
            no_nan &= a[i] == a[i]
        if not no_nan:
            raise FloatingPointError("NaN")
        return top

    return loop if _is_row(a) else largest


@by_types(builtin_largest)
def _builtin_largest(a: Type) -> Implementation:
    return (lambda a: largest(a)) if _is_row(a) else builtin_largest


@by_types(first_largest)
def _first_largest(a: Type) -> Implementation:
    def loop(a: Array) -> int:
        places = equal_places(a, largest(a))
        return int64(trailing_zeros(places.bits)) if places.bits else places.beyond[0]

    return loop if _is_row(a) else first_largest


@by_types(nonzero)
def _nonzero(a: Type) -> Implementation:
    def loop(a: Array) -> Array:
        found = np.empty(len(a), np.int64)
        count = 0
        for i in range(len(a)):
            found[count] = i
            count += a[i] != 0
        return found[:count]

    return loop if isinstance(a, types.Array) and a.ndim == 1 else nonzero


def _places_where(holds: Comparison) -> Callable[[Array, float], Places]:
    """`np.flatnonzero(holds(a, value))`. Compiled, it gives `Places`, for `rng.choice` to use."""

    def places(a: Array, value: float) -> Places:
        return np.flatnonzero(holds(a, value))  # type: ignore[return-value]

    def loop(a: Array, value: float) -> Places:
        bits = uint64(0)
        for i in range(8):
            bits |= uint64(i < len(a) and holds(a[i], value)) << uint64(i)
        for i in range(8, min(len(a), 64)):
            bits |= uint64(holds(a[i], value)) << uint64(i)
        beyond = np.empty(len(a), np.int64) if len(a) > 64 else no_array()
        count = 0
        for i in range(64, len(a)):
            beyond[count] = i
            count += int64(holds(a[i], value))
        return Places(bits, beyond, count)

    def pick(a: Type, value: Type) -> Implementation:
        row = isinstance(a, types.Array) and a.ndim == 1 and a.dtype != types.float32
        return loop if row and isinstance(value, types.Number) else places

    # Numba tells machine code apart by name.
    loop.__qualname__ = places.__qualname__ = f"places_{holds.__name__}"
    by_types(places)(pick)
    return places


COMPARISONS = operator.eq, operator.ne, operator.gt, operator.ge, operator.lt, operator.le
PLACES_WHERE = {holds: _places_where(holds) for holds in COMPARISONS}
equal_places = PLACES_WHERE[operator.eq]


def nonzero_places(a: Array) -> Places:
    return np.flatnonzero(a)  # type: ignore[return-value]


@by_types(nonzero_places)
def _nonzero_places(a: Type) -> Implementation:
    unequal_places = PLACES_WHERE[operator.ne]
    return (lambda a: unequal_places(a, 0)) if isinstance(a, types.Array) else nonzero_places


@inline
def _in_order(a: Array, first: int, result: float) -> float:
    for i in range(first, len(a)):
        result += a[i]
    return result


@inline
def _block_sum(a: Array) -> float:
    """Up to 128 numbers, added in NumPy's order: in eight lanes, and then the rest."""
    whole = len(a) - len(a) % 8
    result = 0.0
    if whole:
        p, q, r, s, t, u, v, w = a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]
        for i in range(8, whole, 8):
            p, q, r, s = p + a[i], q + a[i + 1], r + a[i + 2], s + a[i + 3]
            t, u, v, w = t + a[i + 4], u + a[i + 5], v + a[i + 6], w + a[i + 7]
        result = ((p + q) + (r + s)) + ((t + u) + (v + w))
    return _in_order(a, whole, result)


@njit(**INNER, forceinline=False)
def _pairwise_sum(a: Array) -> float:
    """Any count of numbers, added in NumPy's order: by halves, each a multiple of eight."""
    if len(a) <= 128:
        return _block_sum(a)
    middle = len(a) // 16 * 8
    return _pairwise_sum(a[:middle]) + _pairwise_sum(a[middle:])


@by_types(total)
def _total(a: Type) -> Implementation:
    if _is_row(a):
        return lambda a: _in_order(a, 0, 0.0) if len(a) < 8 else _pairwise_sum(a)
    if isinstance(a, types.Array) and a.dtype == types.float64 and a.layout == "C":
        return lambda a: total(a.ravel())
    return total


@by_types(average)
def _average(a: Type) -> Implementation:
    floats = isinstance(a, types.Array) and a.dtype == types.float64
    return (lambda a: total(a) / a.size) if floats else average


def real(x: float) -> float:
    return float(x)


@by_types(real)
def _real(x: Type) -> Implementation:
    return (lambda x: 1.0 * x) if isinstance(x, types.Boolean) else real


# Calls with one argument, and methods with none, and what replaces them.
FUNCTIONS = {
    np.max: largest,
    np.amax: largest,
    max: builtin_largest,
    np.argmax: first_largest,
    np.flatnonzero: nonzero,
    np.sum: total,
    np.mean: average,
    float: real,
}
METHODS = {"max": largest, "argmax": first_largest, "sum": total, "mean": average}
