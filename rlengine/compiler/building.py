"""A loop and a student's function as machine code, built once for each version of the function."""

import hashlib
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from rlengine.compiler import loop, pipeline
from rlengine.compiler.outside_lists import LONGEST, TOO_LONG, count_entries
from rlengine.compiler.refusals import CannotCompile
from rlengine.compiler.rewrites import Circumstances
from rlengine.compiler.type_checks import family_of
from rlengine.interface.dependencies import as_helper, fingerprint, outside_generator, reads
from rlengine.interface.isolation import instructions, seal
from rlengine.interface.seeding import Chance
from rlengine.runs.settings import Settings
from rlengine.support.kernels import machine_code

SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
ENGINE = hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES)).hexdigest()
CHANCES = "Return each action's probability"
KEPT_ON_DISK = 600  # files


class Call(NamedTuple):
    """How a loop calls a function: the arguments that it passes on, and then some settings."""

    function: object
    leading: str
    settings: Settings
    arrays: dict[str, np.ndarray]
    names: Collection[str]


class Target(NamedTuple):
    """What a loop's machine code is specialised for, besides the types of its arguments.

    Attributes:
        tables: the names of the arrays, "Q" among them, that have a column for each action.
        kinds: anything that tells the types of the loop's arguments apart.
    """

    n_actions: int
    tables: tuple[str, ...]
    circumstances: Circumstances
    kinds: object


@dataclass(frozen=True)
class Loop:
    """A loop as machine code, and a digest of all that decides what it computes."""

    run: Callable[..., Any]
    digest: str


_loops: dict[str, Loop | CannotCompile] = {}


def build(template: Callable[..., object], call: Call, target: Target, example: tuple) -> Loop:
    """One of the loops for arguments like the example: from memory, from disk, or compiled now."""
    assert isinstance(template, FunctionType)
    caller = _caller(call, target)
    forms = [(array.dtype.descr, array.ndim) for array in call.arrays.values()]
    digest = fingerprint(caller, template.__name__, target, forms, ENGINE)
    if digest not in _loops:
        with pipeline.LOCK:
            if digest not in _loops:
                _refuse_at_sight(caller)
                _loops[digest] = _compile(template, caller, digest, target, example)
    built = _loops[digest]
    if isinstance(built, CannotCompile):
        raise CannotCompile(*built.args)
    return built


def source_of_call(call: Call, target: Target) -> str:
    """The function through which a loop calls the student's. Numba cannot pass `**settings`.

    For an algorithm with a setting of each kind, it reads::

        def call(env, Q, rng, arrays, timetable, episode, steps):
            return function(
                env, as_table(Q, 4), rng,
                alpha=float(setting(timetable, 0, episode, steps)),
                visits=as_table(arrays[0], 4),
                mode=constant_mode,
            )
    """

    def array(name: str, value: str) -> str:
        return f"as_table({value}, {target.n_actions})" if name in target.tables else value

    values = {
        name: f"{kind.__name__}(setting(timetable, {k}, episode, steps))"
        for k, (name, kind) in enumerate(call.settings.numbers.kinds.items())
    }
    values |= {name: array(name, f"arrays[{k}]") for k, name in enumerate(call.arrays)}
    values |= {name: f"constant_{name}" for name in call.settings.constants}
    arguments = [call.leading.replace("Q", array("Q", "Q"))]
    arguments += [f"{name}={x}" for name, x in values.items() if name in call.names]
    lines = "".join(f"        {argument},\n" for argument in arguments)
    header = f"def call({call.leading}, arrays, timetable, episode, steps):"
    return f"{header}\n    return function(\n{lines}    )"


def _caller(call: Call, target: Target) -> FunctionType:
    is_ours = str(getattr(call.function, "__module__", "")).startswith("rlengine.")
    function = call.function if is_ours else as_helper(call.function)
    if function is None:
        raise CannotCompile("it is a method or an object, not a plain function")
    for name, value in call.settings.constants.items():
        if count_entries(value) > LONGEST:
            raise CannotCompile(f"its setting {name} is {TOO_LONG}")
    names = {f"constant_{name}": value for name, value in call.settings.constants.items()}
    names |= {"function": function, "__name__": "a generated call"}
    exec(source_of_call(call, target), names)
    caller = names["call"]
    assert isinstance(caller, FunctionType)
    return caller


def _helpers_of(function: FunctionType) -> list[FunctionType]:
    return [helper for _, value in reads(function) if (helper := as_helper(value))]


def _refuse_at_sight(caller: FunctionType) -> None:
    if source := outside_generator(caller):
        cure = "Draw from the argument rng" if "rng" in caller.__code__.co_varnames else CHANCES
        raise CannotCompile(f"it draws from {source}. {cure}, which compiles")
    for helper in _helpers_of(caller):
        if helper in _helpers_of(helper):  # machine code would crash where Python raises an error
            raise CannotCompile(f"{helper.__name__} calls itself. Write it as a loop")
        for op in instructions(helper.__code__):
            if op.opname == "STORE_GLOBAL":
                raise CannotCompile(
                    f"it changes the global {op.argval}. Use a schedule, or rlkit.memory"
                )
            if op.opname == "STORE_DEREF" and op.argval in helper.__code__.co_freevars:
                raise CannotCompile(f"it changes {op.argval}, which belongs to another function")
            if op.opname == "PUSH_EXC_INFO":  # it would also catch what stands for a Python error
                raise CannotCompile(f"{helper.__name__} has a try or with statement")


def _in_lists(value: object) -> set[str]:
    """The `family_of` each entry of the lists within a value."""
    if not isinstance(value, list | tuple):
        return set()
    own = {family_of(type(x)) for x in value or [None]} if isinstance(value, list) else set()
    return own.union(*map(_in_lists, value))


def _compile(
    template: FunctionType, caller: FunctionType, digest: str, target: Target, example: tuple
) -> Loop | CannotCompile:
    # Machine code may point to a global array. In a copy, nobody else can change it.
    caller = seal(caller).open(Chance(0))
    lists = _in_lists(tuple(value for _, value in reads(caller)))
    circumstances = target.circumstances._replace(frozen_lists=tuple(sorted(lists)))
    function = pipeline.renamed(caller.__globals__["function"], digest)
    call = pipeline.renamed(
        caller, digest, function=function, setting=loop.setting, as_table=loop.as_table
    )
    copy = pipeline.renamed(
        template,
        digest,
        N_ACTIONS=target.n_actions,
        call=call,
        __circumstances__=circumstances,
        __guests__=(call, function),
    )
    pipeline.REASONS.clear()
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = machine_code(copy, example, **pipeline.CHECKED)
    # Numba has many ways to refuse. If the cause is a bug, plain Python will report it better.
    except Exception:
        return CannotCompile(pipeline.last_failure())
    if compiled.stats.cache_misses and compiled.stats.cache_path:
        _forget_old_loops(Path(compiled.stats.cache_path))
    return Loop(compiled, digest)


def _forget_old_loops(folder: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        files = sorted(folder.glob("*.nb[ci]"), key=lambda file: file.stat().st_mtime)
        for file in files[:-KEPT_ON_DISK]:
            file.unlink()
