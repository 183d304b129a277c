"""The library functions and methods that compiled code may call.

Numba has many more, but some of those differ from NumPy's in ways that raise nothing: `argsort`
orders ties otherwise, and a set is walked in another order. The tests hold each name here against
Python. Any other makes the function run uncompiled.
"""

import builtins
import math

import numpy as np

NUMPY = """
    abs absolute all allclose amax amin any append arange argmax argmin argwhere array array_equal
    asarray bool_ ceil clip concatenate copy cos count_nonzero cumprod cumsum diff divide dot empty
    empty_like exp expm1 eye flatnonzero flip float32 float64 floor full full_like int8 int32 int64
    isclose isfinite isinf isnan linspace log log10 log1p log2 logical_and logical_not logical_or
    max maximum mean median min minimum multiply nonzero ones ones_like outer power prod repeat roll
    round searchsorted sign sin sort sqrt square std sum tanh unique var where zeros zeros_like
"""
MATH = "ceil cos exp fabs floor isfinite isinf isnan log log10 log1p log2 pow sin sqrt tanh trunc"
BUILTINS = """
    abs bool dict divmod enumerate float int len list max min range round set slice sorted sum zip
"""
ARRAY_ATTRIBUTES = """
    T all any argmax argmin astype clip copy cumsum dot dtype fill flatten item max mean min ndim
    nonzero prod ravel reshape shape size sort std sum var
"""
LIST_METHODS = "append clear copy count extend index insert pop remove reverse sort"
DICT_METHODS = "clear get items keys pop setdefault values"
SET_METHODS = "add clear discard remove"

FUNCTIONS = [
    getattr(module, name)
    for module, names in [(np, NUMPY), (math, MATH), (builtins, BUILTINS)]
    for name in names.split()
]
