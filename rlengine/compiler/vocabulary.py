"""The library functions and methods that compiled code may call.

Numba has many more, but some of those differ from NumPy's in ways that raise nothing: `argsort`
orders ties otherwise, and `.flat`, `bincount` and `delete` do not check an index. The tests hold
each name here against Python. Any other makes the function run uncompiled.
"""

import builtins
import heapq
import math

import numpy as np

NUMPY = """
    abs absolute add all allclose amax amin any append arange arccos arcsin arctan arctan2 argmax
    argmin argwhere around array array_equal asarray average bool_ cbrt ceil clip
    column_stack concatenate convolve copy cos cosh count_nonzero cumprod cumsum diag diff
    digitize divide dot empty empty_like equal exp exp2 expand_dims expm1 eye fabs fill_diagonal
    flatnonzero flip float32 float64 floor floor_divide fmax fmin full full_like greater
    greater_equal hstack hypot identity int8 int32 int64 interp intersect1d isclose isfinite isin
    isinf isnan isneginf less less_equal linspace log log10 log1p log2 logaddexp logical_and
    logical_not logical_or logical_xor max maximum mean median min minimum mod multiply nan_to_num
    nanmax nanmean nanmin nansum negative nonzero not_equal ones ones_like outer percentile power
    prod ptp quantile ravel reciprocal repeat reshape rint roll round searchsorted setdiff1d shape
    sign sin sinh sort sqrt square stack std subtract sum take tan tanh trace transpose true_divide
    trunc unique var vstack where zeros zeros_like
"""
LINEAR_ALGEBRA = "det inv norm solve"
MATH = """
    acos asin atan atan2 ceil copysign cos cosh erf exp expm1 fabs floor gamma gcd hypot isfinite
    isinf isnan lgamma log log10 log1p log2 pow sin sinh sqrt tan tanh trunc
"""
HEAPS = "heapify heappop heappush heappushpop heapreplace nlargest nsmallest"
BUILTINS = """
    abs bool dict divmod enumerate filter float int iter len list map max min next range round set
    slice sorted sum zip
"""
ARRAY_ATTRIBUTES = """
    T all any argmax argmin astype clip copy cumprod cumsum dot dtype fill flatten item max
    mean min ndim nonzero prod ravel repeat reshape shape size sort std sum take transpose var
"""
LIST_METHODS = "append clear copy count extend index insert pop remove reverse sort"
DICT_METHODS = "clear get items keys pop setdefault values"
SET_METHODS = "add clear discard remove"

BY_MODULE = {np: NUMPY, np.linalg: LINEAR_ALGEBRA, math: MATH, heapq: HEAPS, builtins: BUILTINS}
FUNCTIONS = [getattr(module, name) for module, names in BY_MODULE.items() for name in names.split()]
