"""Lists where NumPy takes them as arrays, as in `w[tiles]` and `x / [2.4, 3]`. Numba does not."""

import operator

import numpy as np
from numba import types
from numba.types import Type

from rlengine.compiler.intrinsics import Implementation, Native, by_types

OPERATORS = operator.add, operator.sub, operator.mul, operator.truediv
FUNCTIONS = """
    abs argmax argmin clip concatenate cumsum dot exp hstack log matmul max mean min sqrt std
    sum var
"""
TAKE_LISTS = [getattr(np, name) for name in FUNCTIONS.split()]


def _is_list(kind: Type) -> bool:
    return isinstance(kind, types.List) and isinstance(kind.dtype, types.Number | types.Boolean)


def _has_list(kind: Type) -> bool:
    return _is_list(kind) or (isinstance(kind, types.BaseTuple) and any(map(_is_list, kind)))


def as_arrays(value: object) -> Native:
    """A list of numbers as an array, also inside a tuple. Anything else stays as it is."""
    raise NotImplementedError


@by_types(as_arrays)
def _as_arrays(value: Type) -> Implementation:
    if _is_list(value):
        return lambda value: np.array(value)
    if _has_list(value):
        return lambda value: (as_arrays(value[0]),) + as_arrays(value[1:])  # noqa: RUF005
    return lambda value: value


@by_types(operator.getitem, boundscheck=True)
def _getitem(array: Type, index: Type) -> Implementation:
    takes = isinstance(array, types.Array) and _has_list(index)
    return (lambda array, index: array[as_arrays(index)]) if takes else None


@by_types(operator.setitem, boundscheck=True)
def _setitem(array: Type, index: Type, value: Type) -> Implementation:
    def store(array: np.ndarray, index: object, value: object) -> None:
        array[as_arrays(index)] = value

    return store if isinstance(array, types.Array) and _has_list(index) else None


def beside(values: object, other: object) -> object:
    """A list or a tuple as an array, if it is to be combined with an array."""
    raise NotImplementedError


@by_types(beside)
def _beside(values: Type, other: Type) -> Implementation:
    if isinstance(other, types.Array):
        return lambda values, other: np.array(values)
    return lambda values, other: values
