"""The compiled loop over episodes, built once for each version of an algorithm."""

import hashlib
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

import numba
import numpy as np
from numba import float64, int64, uint64
from numba.core.compiler_lock import global_compiler_lock

from rlkit import schedules
from rlkit._engine.compiler import rng
from rlkit._engine.compiler.intrinsics import borrow, inline, scratch, with_width
from rlkit._engine.compiler.pipeline import Compilation, renamed
from rlkit._engine.compiler.refusals import CannotCompile
from rlkit._engine.compiler.rewrites import frozen
from rlkit._engine.compiler.simulator import LENGTH, LONGEST, Rules, Simulator, Space
from rlkit._engine.dependencies import as_helper, fingerprint, outside_generator, reads
from rlkit._engine.episode import ENDLESS
from rlkit._engine.runner import Origin
from rlkit._engine.settings import Algorithm, Settings, Timetable
from rlkit._model.isolation import instructions, seal
from rlkit._model.seeding import Chance
from rlkit._support.kernels import kernel

SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(schedules.__file__)]
ENGINE = hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES)).hexdigest(), ENDLESS
KEPT_ON_DISK = 400  # files
ramp = inline(schedules.ramp)

# Each copy of `play` is compiled with its own values of these two.
N_ACTIONS = 0
one_episode: Callable[..., None]


class Progress(NamedTuple):
    """A run as `play` takes it. It fills in the arrays."""

    Q: np.ndarray
    words: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    episode: int
    steps: int


def play(
    rules: Rules,
    timetable: Timetable,
    run: Progress,
    arrays: tuple[np.ndarray, ...],
    stops: np.ndarray,
    tables: np.ndarray,
) -> int:
    """Play on, copy Q to `tables` at each of the `stops`, and return the steps taken in all."""
    chance, agent, sampler = scratch(uint64), scratch(uint64), scratch(uint64)
    for i in range(rng.WORDS):
        chance[i], agent[i], sampler[i] = run.words[0, i], run.words[1, i], run.words[2, i]
    now = scratch(int64)
    total = scratch(float64)
    observations = Space(len(run.Q), None)
    env = Simulator(observations, Space(N_ACTIONS, sampler), borrow(rules), chance, now, total)
    Q = with_width(borrow(run.Q), N_ACTIONS)
    numbers = borrow(timetable)
    memory = borrow(arrays)
    episode = run.episode
    steps = run.steps
    for k in range(len(stops)):
        while episode < stops[k]:
            now[LENGTH] = now[LONGEST] = 0
            total[0] = 0.0
            one_episode(env, Q, rng.Rng(agent), memory, numbers, episode, steps)  # noqa: F821
            if not now[LENGTH] or total[0] == -np.inf:
                raise RuntimeError("no step, or one that is not allowed")
            run.returns[episode] = total[0]
            run.lengths[episode] = now[LENGTH]
            episode += 1
            steps += now[LENGTH]
        for state in range(len(Q)):
            for action in range(N_ACTIONS):
                tables[k, state, action] = Q[state, action]
    for i in range(rng.WORDS):
        run.words[0, i], run.words[1, i], run.words[2, i] = chance[i], agent[i], sampler[i]
    return steps


@inline
def setting(timetable: Timetable, k: int, episode: int, steps: int) -> float:
    by_step = timetable.by_step
    if by_step[k, 2]:
        return ramp(by_step[k, 0], by_step[k, 1], by_step[k, 2], steps)
    return timetable.by_episode[k, episode]


def source_of_call(numbers: dict[str, type], arrays: list[str], constants: list[str]) -> str:
    """The function through which `play` calls an algorithm. Numba cannot pass `**settings`.

    >>> print(source_of_call({"alpha": float, "n": int}, ["visits"], ["mode"]))
    def one_episode(env, Q, rng, arrays, timetable, episode, steps):
        algorithm(
            env, Q, rng,
            alpha=float(setting(timetable, 0, episode, steps)),
            n=int(setting(timetable, 1, episode, steps)),
            visits=arrays[0],
            mode=constant_mode,
        )
    """
    arguments = ["env, Q, rng"]
    for k, (name, kind) in enumerate(numbers.items()):
        arguments.append(f"{name}={kind.__name__}(setting(timetable, {k}, episode, steps))")
    arguments += [f"{name}=arrays[{k}]" for k, name in enumerate(arrays)]
    arguments += [f"{name}=constant_{name}" for name in constants]
    lines = "".join(f"        {argument},\n" for argument in arguments)
    header = "def one_episode(env, Q, rng, arrays, timetable, episode, steps):"
    return f"{header}\n    algorithm(\n{lines}    )"


@dataclass(frozen=True)
class Loop:
    """`play` as machine code, and a digest of all that decides what it computes."""

    play: Callable[..., int]
    digest: str


_loops: dict[str, Loop | CannotCompile] = {}


def compile_loop(
    algorithm: Algorithm, settings: Settings, origin: Origin, rules: Rules, mask_key: str | None
) -> Loop:
    """The loop for this algorithm, from memory, from disk, or newly compiled."""
    function = as_helper(algorithm)
    if function is None:
        raise CannotCompile("it is a method or an object, not a plain function")
    names = {f"constant_{name}": value for name, value in settings.constants.items()}
    names |= {"algorithm": function, "__name__": "rlkit call"}
    exec(
        source_of_call(settings.numbers.kinds, list(origin.arrays), list(settings.constants)), names
    )
    call = names["one_episode"]
    assert isinstance(call, FunctionType)

    arrays = tuple(origin.arrays.values())
    forms = [(array.dtype.descr, array.ndim) for array in arrays]
    mask_type = rules.masks.arrays.dtype.descr if rules.masks else None
    world = type(rules.world).__name__, origin.Q.shape[1], mask_key, mask_type
    digest = fingerprint(call, world, forms, ENGINE)
    if digest not in _loops:
        with global_compiler_lock:
            if digest not in _loops:
                _refuse_at_sight(call)
                counts = np.empty(0, np.int64)
                words = np.empty((3, rng.WORDS), np.uint64)
                run = Progress(origin.Q, words, np.empty(0), counts, 0, 0)
                example = rules, settings.numbers.timetable, run, arrays, counts, origin.Q[None]
                _loops[digest] = _compile(call, digest, example, origin.Q.shape[1], mask_key)
    loop = _loops[digest]
    if isinstance(loop, CannotCompile):
        raise CannotCompile(*loop.args)
    return loop


def _refuse_at_sight(call: FunctionType) -> None:
    if source := outside_generator(call):
        raise CannotCompile(f"it draws from {source}. Draw from the argument rng, which compiles")
    for helper in filter(None, (as_helper(value) for _, value in reads(call))):
        for op in instructions(helper.__code__):
            if op.opname == "STORE_GLOBAL":
                raise CannotCompile(
                    f"it changes the global {op.argval}. Use a schedule, or rlkit.memory"
                )
            if op.opname == "STORE_DEREF" and op.argval in helper.__code__.co_freevars:
                raise CannotCompile(f"it changes {op.argval}, which belongs to another function")
            if op.opname == "PUSH_EXC_INFO":  # it would also catch what stands for a Python error
                raise CannotCompile(f"{helper.__name__} has a try or with statement")


def _has_list(value: object) -> bool:
    return isinstance(value, list) or (isinstance(value, tuple) and any(map(_has_list, value)))


def _compile(
    call: FunctionType, digest: str, example: tuple, n_actions: int, mask_key: str | None
) -> Loop | CannotCompile:
    # Machine code may point to a global array. In a copy, nobody else can change it.
    call = seal(call).open(Chance(0))
    compilation = Compilation(mask_key, any(_has_list(value) for _, value in reads(call)))
    names = {
        name: compilation.helper(helper) if (helper := as_helper(value)) else frozen(value)
        for name, value in call.__globals__.items()
    }
    compiled_call = numba.njit(renamed(call, digest, **names, setting=setting), inline="always")
    loop = renamed(play, digest, N_ACTIONS=n_actions, one_episode=compiled_call)  # type: ignore[arg-type]
    compiled: numba.core.dispatcher.Dispatcher = kernel(loop)
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled.compile(tuple(map(numba.typeof, example)))
    # Numba has many ways to refuse. If the cause is a bug, plain Python will report it better.
    except Exception:
        reasons = compilation.reasons
        return CannotCompile(reasons[-1] if reasons else "Numba cannot take its arguments")
    if compiled.stats.cache_misses and compiled.stats.cache_path:
        files = sorted(Path(compiled.stats.cache_path).glob("*.play_*"), key=_modified)
        for file in files[:-KEPT_ON_DISK]:
            file.unlink(missing_ok=True)
    return Loop(compiled, digest)


def _modified(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:  # another process has just cleared it away
        return 0
