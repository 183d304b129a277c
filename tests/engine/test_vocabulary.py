"""Every function and method that compiled code may call, held against Python."""

import heapq
import math

import numpy as np
import pytest

import rlkit
from rlengine.compiler import vocabulary

# Each uses `x` (ten floats), `m` (a 3 × 4 table), `k` (integers with ties) or `u` (from 0 to 1).
NUMPY_CALLS = """
    abs(x) absolute(x) all(k) allclose(x,x+u/1e7) amax(m) amin(m) any(k>3) append(x,u)
    arange(k[0],9)
    argmax(k) argmin(k) argwhere(m>0) array([u,1]) array_equal(k,k%4) asarray(x) bool_(k[0]) ceil(x)
    clip(x,-u,u) concatenate((x,x)) copy(x) cos(x) count_nonzero(k) cumprod(x) cumsum(x) diff(x)
    divide(x,u) dot(x,x) empty(3).size empty_like(m).size exp(x) expm1(x) eye(3)[1] flatnonzero(k)
    flip(x) float32(u) float64(k[0]) floor(x) full(3,u) full_like(k,2.5) int8(9*u) int32(9*u)
    int64(-9*u) isclose(x,x+u/1e5) isfinite(x) isinf(x) isnan(x) linspace(0,u,7) log(x*x) log10(x*x)
    log1p(x*x) log2(x*x) logical_and(k,x>0) logical_not(k) logical_or(k,x>0) max(k) maximum(x,u)
    mean(x) median(k) min(x) minimum(x,u) multiply(x,k) nonzero(k)[0] ones(3) ones_like(k)
    outer(x,k) power(x,2) prod(x) repeat(k,2) roll(x,3) round(x,1) searchsorted(np.sort(k),2)
    sign(x) sin(x) sort(x) sqrt(x*x) square(x) std(x) sum(m,axis=1) tanh(x) unique(k) var(x)
    where(k>1,x,u) zeros(3) zeros_like(k)
    add(x,k) arccos(u) arcsin(u) arctan(x) arctan2(x,u) around(x) average(x,weights=k+1)
    cbrt(x) column_stack((x,x)) convolve(x,x) cosh(x) diag(x) digitize(x,np.sort(x))
    equal(k,1) exp2(x) expand_dims(x,0) fabs(x) floor_divide(x,u) fmax(x,u) fmin(x,u) greater(k,1)
    greater_equal(k,1) hstack((x,x)) hypot(x,u) identity(2) interp(u,np.sort(x),x)
    intersect1d(k,k+1)
    isin(k,k[:2]) isneginf(x) less(k,1) less_equal(k,1) logaddexp(x,u) logical_xor(k,x>0) mod(x,u)
    nan_to_num(x) nanmax(x) nanmean(x) nanmin(x) nansum(x) negative(x) not_equal(k,1)
    percentile(x,99*u) ptp(x) quantile(x,u) ravel(m) reciprocal(x) reshape(m,(4,3)) rint(x)
    setdiff1d(k,k[:2]) shape(m)[1] sinh(x) stack((x,x)) subtract(x,k) take(x,k) tan(x) trace(m)
    transpose(m) true_divide(k,3) trunc(x) vstack((x,x)) linalg.norm(x)
    linalg.det(m@m.T) linalg.inv(m@m.T+np.eye(3)) linalg.solve(m@m.T+np.eye(3),x[:3])
"""
MATH_CALLS = """
    ceil(x[0]) cos(u) exp(u) fabs(x[0]) floor(x[0]) isfinite(u) isinf(u) isnan(u) log(u) log10(u)
    log1p(u) log2(u) pow(u,3) sin(u) sqrt(u) tanh(u) trunc(x[0]) acos(u) asin(u) atan(u)
    atan2(u,x[0]) copysign(u,x[0]) cosh(u) erf(u) expm1(u) gamma(u) gcd(k[0],6) hypot(u,x[0])
    lgamma(u) sinh(u) tan(u)
"""
BUILTIN_CALLS = """
    abs(x[0]) bool(k[0]) len(dict([(1,u)])) divmod(x[0],u)[1] list(enumerate(x))[2][1] float(k[0])
    int(x[0]) len(m) list(x)[3] max(u,x[0]) min(k) len(range(9,k[0],-2)) round(9*u) len(set(k))
    x[slice(1,3)] sorted(k)[4] sum(x) list(zip(x,k))[2][1] pow(u,k[0]) next(iter(x))
    list(map(abs,x))[1] len(list(filter(None,k)))
"""
ARRAY_CALLS = """
    m.T k.all() k.any() k.argmax() k.argmin() x.astype(np.int64) x.clip(0,u) m.copy() x.cumsum()
    x.dot(x) np.zeros(2,k.dtype) m.flatten() x[:1].item() m.max() m.mean() m.min() m.ndim
    k.nonzero()[0] x.prod() m.ravel() m.reshape(4,3) m.shape[1] m.size x.std() m.sum() x.var()
    x.cumprod() k.repeat(2) x.take(k) m.transpose()
"""
STATEMENTS = """
    y = x.copy(); y.sort(); y[:2].fill(u); out(y)
    L = list(k); L.append(7); L.extend([8, 9]); L.insert(-3, 5); L.remove(8); L.reverse()
    out(L.index(7) + L.pop(1) + L.count(1)); M = L.copy(); L.sort(); out(np.array(L + M)); L.clear()
    D = {3: u, 1: 0.5}; D[2] = 0.25; out(D.get(5, u) + D.setdefault(4, u) + D.pop(1))
    out(list(D.keys())[1] + list(D.values())[1] + list(D.items())[2][1]); D.clear(); out(len(D))
    S = set(k); S.add(9); S.discard(1); S.remove(9); out(len(S) + (2 in S)); S.clear()
    np.fill_diagonal(m, u); out(m); H = list(x); heapq.heapify(H); heapq.heappush(H, u)
    out(heapq.heappop(H) + heapq.heappushpop(H, u) + heapq.heapreplace(H, u)); out(np.array(H))
    out(heapq.nlargest(3, H)[2] + heapq.nsmallest(3, H)[1])
"""
CALLS = [
    *(f"np.{call}" for call in NUMPY_CALLS.split()),
    *(f"math.{call}" for call in MATH_CALLS.split()),
    *BUILTIN_CALLS.split(),
    *ARRAY_CALLS.split(),
]
GROUPS = [[f"out({call})" for call in CALLS[i : i + 15]] for i in range(0, len(CALLS), 15)]
GROUPS.append([line.strip() for line in STATEMENTS.strip().splitlines()])
SOURCE = """
def note(results, value):
    flat = np.asarray(value).astype(np.float64).flatten()
    results[0] += 1
    for i in range(len(flat)):
        results[int(results[0])] += flat[i] * (i + 1.0)

def algorithm(env, Q, rng, results):
    env.reset()
    Q[0, 0] += env.step(0)[0] + 1
    u = rng.random()
    x = np.array([rng.uniform(-3, 3) for _ in range(10)])
    m = np.array([rng.uniform(-3, 3) for _ in range(12)]).reshape(3, 4)
    k = np.array([rng.integers(5) for _ in range(10)])
    results[0] = 0
"""


def test_every_word_has_a_case():
    text = " ".join([*CALLS, STATEMENTS])
    lists = vocabulary.ARRAY_ATTRIBUTES, vocabulary.LIST_METHODS, vocabulary.DICT_METHODS
    words = [f".{name}" for names in (*lists, vocabulary.SET_METHODS) for name in names.split()]
    words += [f"np.{name}(" for name in vocabulary.NUMPY.split()]
    words += [f"math.{name}(" for name in vocabulary.MATH.split()]
    words += [f"linalg.{name}(" for name in vocabulary.LINEAR_ALGEBRA.split()]
    words += [f"heapq.{name}(" for name in vocabulary.HEAPS.split()]
    words += [f"{name}(" for name in vocabulary.BUILTINS.split()]
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize("lines", GROUPS, ids=lambda lines: lines[0])
def test_against_python(lines, capsys):
    body = "".join(f"    {line}\n" for line in lines).replace("out(", "note(results, ")
    cell = {"__name__": "__main__", "np": np, "math": math, "heapq": heapq}
    exec(SOURCE + body, cell)
    algorithm = rlkit.memory(results=lambda shape: np.zeros(20))(cell["algorithm"])
    fast, slow = (
        rlkit.train(algorithm, "FrozenLake-v1", episodes=50, compiled=compiled)
        for compiled in (True, False)
    )
    assert fast.compiled, capsys.readouterr().out
    assert fast.memory["results"] == pytest.approx(slow.memory["results"], rel=1e-11)
