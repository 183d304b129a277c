"""Two short tests of the compiler, each of which is passed once for each set of versions.

Our checks hang on Numba's inner workings. If a new Numba stopped calling one, nothing but `checks`
would tell. If it broke the loops, `loops` keeps the blame from a student's function.
"""

import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType

import gymnasium as gym
import llvmlite
import numba
import numpy as np

from rlengine.compiler import pipeline
from rlengine.compiler.building import ENGINE
from rlengine.compiler.compiled_runner import CompiledRunner
from rlengine.compiler.refusals import Doubt, Refusal
from rlengine.compiler.rewrites import Circumstances
from rlengine.interface.dependencies import fingerprint
from rlengine.model.mdp import world_of
from rlengine.runs.job import Job, Problem
from rlengine.runs.python_runner import PythonRunner
from rlengine.runs.settings import Numbers, Settings, Timetable
from rlengine.support.kernels import Dispatcher, installation_fault, machine_code

# What each of the `traps` must raise. Left to itself, Numba would not.
ERRORS = Doubt, Doubt, Doubt, IndexError, UnboundLocalError, RuntimeError
EPISODES = 20
NOW = str(time.time_ns())  # in a name, it keeps Numba from using what it has on disk


@cache
def fault(test: Callable[[], None]) -> str:
    """Why nothing can be compiled, or "" if the compiler passes this test."""
    versions = [library.__version__ for library in (gym, llvmlite, np, numba)]
    name = f"self_test.{test.__name__}.{fingerprint(None, versions, sys.version, ENGINE)}.passed"
    mark = None
    with suppress(RuntimeError, OSError):  # there is no folder for Numba's cache
        mark = Path(numba.njit(traps, cache=True).stats.cache_path, name)
        if mark.exists():
            return ""
    try:
        test()
    except Exception as error:
        return installation_fault(f"its self-test says: {error}")
    if mark:
        with suppress(OSError):
            mark.touch()
    return ""


def checks() -> None:
    """Raise an error unless machine code stops wherever it could differ from Python."""
    compiled = _compiled(traps)
    for trap, error in enumerate(ERRORS):
        with suppress(error):
            compiled(np.zeros(4, np.int64)[:3], trap)  # with room, should it read too far
            raise AssertionError(f"machine code goes on where it should raise {error.__name__}")
    with suppress(Refusal):
        _compiled(unsound)
        raise AssertionError("code is compiled that should be refused")


def traps(row: np.ndarray, trap: int) -> float:
    if trap == 0:
        return (trap + 2) * 2**62
    if trap == 1:
        return math.log(trap - 1)
    if trap == 2:
        row[0] = trap * 1e30
    if trap == 5:
        raise ValueError(trap)
    if trap != 4:
        place = trap
    return row[place]  # trap 3 is beyond the end, and trap 4 has no place


def unsound(row: np.ndarray, trap: int) -> int:
    return ~(trap > 0)  # which is −1 or −2 in Python, and a flag in Numba


def _compiled(function: Callable[..., object]) -> Dispatcher:
    assert isinstance(function, FunctionType)
    copy = pipeline.renamed(function, NOW, __circumstances__=Circumstances())
    with pipeline.LOCK:
        return machine_code(copy, (np.zeros(3, np.int64), 0), **pipeline.CHECKED)


def loops() -> None:
    """Raise an error unless a plain learner compiles, and gives Python's table."""
    lake = Problem("FrozenLake-v1")
    numbers = Numbers({}, Timetable(np.empty((0, EPISODES)), np.empty((0, 3))))
    job = Job(
        algorithm=learner,
        problem=lake,
        settings=Settings(record={}, numbers=numbers, arrays={}, constants={}),
        seeds=(0,),
        checkpoints=np.array([EPISODES]),
        Q=np.zeros((16, 4)),
        memory={},
    )
    fast, slow = CompiledRunner.of(job, world_of(lake.env)), PythonRunner.of(job)
    ours, theirs = fast.advance(fast.start(0), [EPISODES]), slow.advance(slow.start(0), [EPISODES])
    if not np.array_equal(ours, theirs):
        raise AssertionError("machine code gives other numbers than Python")


def learner(env: gym.Env, Q: np.ndarray, rng: np.random.Generator) -> None:
    state, _ = env.reset()
    action = rng.choice(np.flatnonzero(Q[state] == Q[state].max()))
    Q[state, action] -= env.step(action)[0] + rng.random()
