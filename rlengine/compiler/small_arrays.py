"""NumPy's idioms for a few weights or features, as plain loops.

Numba's own versions are made for large arrays. These have no set-up, and unroll where lengths are
known. As in `numpy_idioms`, a function is the NumPy meaning, and its overload is what runs.
"""

import itertools

import numpy as np
from numba import int64, types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.types import Type

from rlengine.compiler.intrinsics import Implementation, by_types
from rlengine.compiler.refusals import Doubt

Array = np.ndarray


def _floats(a: Type, ndim: int) -> bool:
    return isinstance(a, types.Array) and a.dtype == types.float64 and a.ndim == ndim


def outer(a: Array, b: Array) -> Array:
    return np.outer(a, b)


@by_types(outer)
def _outer(a: Type, b: Type) -> Implementation:
    def loop(a: Array, b: Array) -> Array:
        result = np.empty((len(a), len(b)))
        for i in range(len(a)):
            for j in range(len(b)):
                result[i, j] = a[i] * b[j]
        return result

    return loop if _floats(a, 1) and _floats(b, 1) else outer


def product(a: Array, b: Array) -> Array:
    return a @ b


@by_types(product)
def _product(a: Type, b: Type) -> Implementation:
    """Calling BLAS takes longer than a product with a short vector does."""

    def of_vectors(a: Array, b: Array) -> float:
        if len(a) != len(b):
            raise ValueError("lengths differ")
        result = 0.0
        for i in range(len(a)):
            result += a[i] * b[i]
        return result

    def of_matrix(a: Array, b: Array) -> Array:
        result = np.empty(len(a))
        for i in range(len(a)):
            result[i] = product(a[i], b)
        return result

    if _floats(a, 1) and _floats(b, 1):
        return of_vectors
    return of_matrix if _floats(a, 2) and _floats(b, 1) else product


def clipped(a: Array, low: float, high: float) -> Array:
    return np.clip(a, low, high)


@by_types(clipped)
def _clipped(a: Type, low: Type, high: Type) -> Implementation:
    if any(isinstance(x, types.NoneType) for x in (low, high)):
        return clipped

    def loop(a: Array, low: float, high: float) -> Array:
        if low != low or high != high:
            raise FloatingPointError("NaN")
        result = np.empty(len(a))
        for i in range(len(a)):
            raised = low if a[i] < low else a[i]
            result[i] = high if raised > high else raised
        return result

    if _floats(a, 1) and all(isinstance(x, types.Number) for x in (low, high)):
        return loop
    return lambda a, low, high: np.minimum(np.maximum(a, low), high)  # of a number too


def total_along(a: Array, axis: int) -> Array:
    return np.sum(a, axis)


@by_types(total_along)
def _total_along(a: Type, axis: Type) -> Implementation:
    def loop(a: Array, axis: int) -> Array:
        if not -2 <= axis < 2:
            raise ValueError("no such axis")
        totals = np.zeros(a.shape[1 - axis % 2])
        for i in range(a.shape[0]):
            for j in range(a.shape[1]):
                totals[i if axis % 2 else j] += a[i, j]
        return totals

    return loop if _floats(a, 2) and isinstance(axis, types.Integer) else total_along


def mean_along(a: Array, axis: int) -> Array:
    return np.mean(a, axis)


@by_types(mean_along)
def _mean_along(a: Type, axis: Type) -> Implementation:
    return lambda a, axis: total_along(a, axis) / a.shape[axis]


def norm_along(a: Array, axis: int) -> Array:
    return np.linalg.norm(a, axis=axis)


@by_types(norm_along)
def _norm_along(a: Type, axis: Type) -> Implementation:
    return lambda a, axis: np.sqrt(total_along(a * a, axis))


ALONG = {"sum": total_along, "mean": mean_along, "norm": norm_along}


def flat_index(places: tuple[int, ...], shape: tuple[int, ...]) -> np.intp:
    return np.ravel_multi_index(places, shape)


@by_types(flat_index)
def _flat_index(places: Type, shape: Type) -> Implementation:
    def loop(places: tuple[int, ...], shape: tuple[int, ...]) -> int:
        index = 0
        for axis in range(max(len(places), len(shape))):
            if len(places) != len(shape) or not 0 <= places[axis] < shape[axis]:
                raise ValueError("no such place")
            index = index * shape[axis] + places[axis]
        return index

    whole = (isinstance(getattr(x, "dtype", None), types.Integer) for x in (places, shape))
    return loop if all(whole) and getattr(places, "ndim", 1) == 1 else None


def places_of(index: int, shape: tuple[int, ...]) -> tuple[np.intp, ...]:
    return np.unravel_index(index, shape)


@by_types(places_of)
def _places_of(index: Type, shape: Type) -> Implementation:
    zeros = (0,) * getattr(shape, "count", 0) if isinstance(shape, types.UniTuple) else ()

    def loop(index: int, shape: tuple[int, ...]) -> tuple[int, ...]:
        places, rest = zeros, int64(index)
        for axis in range(len(shape) - 1, -1, -1):
            places = tuple_setitem(places, axis, rest % shape[axis])
            rest //= shape[axis]
        if rest:
            raise ValueError("no such index")
        return places

    return loop if zeros and isinstance(index, types.Integer) else None


def backwards(values: Array) -> Array:
    """`reversed`, for a loop to walk through."""
    return values[::-1]


@by_types(backwards)
def _backwards(values: Type) -> Implementation:
    def of_range(values: range) -> range:
        last = values.start + (len(values) - 1) * values.step
        return range(last, values.start - values.step, -values.step)

    return of_range if isinstance(values, types.RangeType) else backwards


def endless(first: int = 0) -> range:
    """`itertools.count`."""
    return range(first, 2**62)


by_types(endless)(lambda first=0: endless)


def as_tuple(values: Array, zeros: tuple[int, ...]) -> tuple[int, ...]:
    """A tuple's length must be known while compiling. It is guessed to be that of `zeros`."""
    return tuple(values)


@by_types(as_tuple)
def _as_tuple(values: Type, zeros: Type) -> Implementation:
    def loop(values: Array, zeros: tuple[int, ...]) -> tuple[int, ...]:
        if len(values) != len(zeros):
            raise Doubt("a tuple(...) compiles only if it is as long as the observation")
        for i in range(len(zeros)):
            zeros = tuple_setitem(zeros, i, values[i])
        return zeros

    if isinstance(values, types.BaseTuple):
        return lambda values, zeros: values
    whole = isinstance(getattr(values, "dtype", None), types.Integer)
    return loop if whole and getattr(values, "ndim", 1) == 1 else None


# Functions, and what replaces them when they are called with so many arguments.
FUNCTIONS: dict[tuple[object, int], object] = {
    (np.outer, 2): outer,
    (np.dot, 2): product,
    (np.matmul, 2): product,
    (np.clip, 3): clipped,
    (np.ravel_multi_index, 2): flat_index,
    (np.unravel_index, 2): places_of,
    (reversed, 1): backwards,
    (itertools.count, 0): endless,
    (itertools.count, 1): endless,
}
