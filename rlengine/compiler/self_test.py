"""A short test of the whole compiler, which is run once for each set of versions.

Our checks hang on Numba's inner workings. If a new Numba stopped calling one, nothing else would
tell. If it broke outright, each note would blame a student's function.
"""

import math
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import gymnasium as gym
import llvmlite
import numba
import numpy as np

from rlengine.compiler.building import ENGINE
from rlengine.compiler.compiled_runner import CompiledRunner
from rlengine.compiler.refusals import CannotCompile, Doubt
from rlengine.interface.dependencies import fingerprint
from rlengine.model.mdp import World
from rlengine.runs.episode import Algorithm
from rlengine.runs.job import Job, Problem
from rlengine.runs.python_runner import PythonRunner
from rlengine.runs.settings import Numbers, Settings, Timetable
from rlengine.support.kernels import installation_fault

EPISODES = 20
# With this among its constants, an algorithm is never one that an earlier process left on disk.
NOW: dict[str, object] = {"now": time.time()}
# What `sound` must raise, by the number in Q[-1, 0]. Left to itself, Numba would not.
TRAPS = {1: Doubt, 2: Doubt, 3: Doubt, 4: IndexError, 5: UnboundLocalError, 6: RuntimeError}


def sound(env: gym.Env, Q: np.ndarray, rng: np.random.Generator, now: float) -> None:
    state, _ = env.reset()
    action = rng.choice(np.flatnonzero(Q[state] == Q[state].max()))
    Q[state, action] -= env.step(action)[0] + rng.random()
    trap = int(Q[-1, 0])
    if trap == 1:
        Q[0, 0] = (trap + 1) * 2**62
    if trap == 2:
        Q[0, 0] = math.log(trap - 2)
    if trap == 3:
        np.empty(1, np.int64)[0] = trap * 1e30
    if trap == 4:
        Q[0, 0] = Q[0, trap]
    if trap != 5:
        assigned = 1
    Q[1, 1] += assigned
    if trap == 6:
        raise ValueError(trap)


def unsound(env: gym.Env, Q: np.ndarray, rng: np.random.Generator, now: float) -> None:
    Q[0, 0] = ~(now > 0)  # which is −2 in Python, and 0 in Numba


@cache
def fault() -> str:
    """Why nothing can be compiled, or "" if the compiler is sound."""
    versions = [library.__version__ for library in (gym, llvmlite, np, numba)]
    name = f"self_test.{fingerprint(None, versions, sys.version, ENGINE)}.passed"
    mark = None
    with suppress(RuntimeError, OSError):  # there is no folder for Numba's cache
        mark = Path(numba.njit(sound, cache=True).stats.cache_path, name)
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


def test() -> None:
    """Raise an error if the compiler is unsound."""
    lake = Problem("FrozenLake-v1")
    fast = _runner(sound, lake)
    slow = PythonRunner.of(fast.job)
    ours, theirs = fast.advance(fast.start(0), [EPISODES]), slow.advance(slow.start(0), [EPISODES])
    if not np.array_equal(ours, theirs):
        raise AssertionError("machine code gives other numbers than Python")
    for trap, error in TRAPS.items():
        run = fast.start(0)
        run.Q[-1, 0] = trap
        with suppress(error):
            fast.advance(run, [1])
            raise AssertionError(f"machine code goes on where it should raise {error.__name__}")
    with suppress(CannotCompile):
        _runner(unsound, lake)
        raise AssertionError("code is compiled that should be refused")


def _runner(algorithm: Algorithm, lake: Problem) -> CompiledRunner:
    numbers = Numbers({}, Timetable(np.empty((0, EPISODES)), np.empty((0, 3))))
    job = Job(
        algorithm=algorithm,
        problem=lake,
        settings=Settings(record=NOW, numbers=numbers, arrays={}, constants=NOW),
        seeds=(0,),
        checkpoints=np.array([EPISODES]),
        Q=np.zeros((16, 4)),
        memory={},
    )
    assert isinstance(lake.simulated, World)
    return CompiledRunner.of(job, lake.simulated)
