"""What a student's function depends on: its helpers, and the globals that they read."""

import hashlib
import pickle
import random
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from rlengine.interface.isolation import instructions, seal
from rlengine.interface.seeding import AnyGenerator
from rlengine.support.own_code import LIBRARIES, package_of


class Reference(NamedTuple):
    """A name that code takes from outside, such as `np` with the attributes random and rand."""

    opcode: str
    name: str
    attributes: list[str]


def as_helper(value: object) -> FunctionType | None:
    """The plain function behind a value, unless it is none or belongs to a library."""
    if package_of(type(value).__module__) == "numba":  # one that a student has compiled
        value = getattr(value, "py_func", value)
    if not isinstance(value, FunctionType) or str(value.__module__).startswith("rlengine."):
        return None
    if package_of(value.__module__) not in LIBRARIES:
        return value
    return None


@lru_cache(maxsize=256)
def _references(code: CodeType) -> list[Reference]:
    found: list[Reference] = []
    following = False
    for op in instructions(code):
        if op.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "IMPORT_NAME"):
            found.append(Reference(op.opname, op.argval, []))
            following = True
        elif following and op.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            found[-1].attributes.append(op.argval)
        elif op.opname != "EXTENDED_ARG":
            following = False
    return found


def reads(function: FunctionType, seen: set[object] | None = None) -> Iterator[tuple[str, object]]:
    """The name and present value of all that a function and its helpers take from outside."""
    seen = set() if seen is None else seen
    seen.add(function)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    found: list[tuple[str, object]] = list((function.__kwdefaults__ or {}).items())
    found += [("a default", value) for value in function.__defaults__ or ()]
    for opcode, name, attributes in _references(function.__code__):
        value: object
        if opcode == "IMPORT_NAME":
            value = sys.modules.get(name)
        elif opcode == "LOAD_DEREF":  # if it is no free variable, it is the function's own
            value = cells[name].cell_contents if name in cells else None
        else:
            value = function.__globals__.get(name)
        for attribute in attributes:
            if not isinstance(value, ModuleType | type):
                break
            name = f"{name}.{attribute}"
            value = getattr(value, attribute, None)
        found.append((name, value))
    for name, value in found:
        yield name, value
        helper = as_helper(value)
        if helper and helper not in seen:
            yield from reads(helper, seen)


def words_in(algorithm: object, constants: dict[str, object]) -> set[str]:
    """The names and strings in all the code that an algorithm and its settings can reach."""
    helper = as_helper(algorithm)
    values = [value for _, value in reads(helper)] if helper else []
    words = {value for value in [*values, *constants.values()] if isinstance(value, str)}
    for shared in seal((algorithm, constants)).shared:
        code = getattr(shared, "__code__", shared)
        if isinstance(code, CodeType):
            words |= _words(code)
    return words


@lru_cache(maxsize=256)
def _words(code: CodeType) -> set[str]:
    return {op.argval for op in instructions(code) if isinstance(op.argval, str)}


def outside_generator(function: object) -> str | None:
    """The name of a source of random numbers, other than `rng`, that the function draws from."""
    helper = as_helper(function)
    sources = random, np.random, np.random.default_rng, random.Random, np.random.RandomState
    for name, value in reads(helper) if helper else ():
        owner = getattr(value, "__self__", value)
        if isinstance(owner, AnyGenerator) or any(value is x for x in (*sources, np.random.seed)):
            return name
    return None


def fingerprint(function: FunctionType | None, *context: object) -> str:
    """A digest that changes whenever the function's machine code could compute something else."""
    parts = [function, *(reads(function) if function else ()), *context]
    return hashlib.sha256(repr(_plain(parts)).encode()).hexdigest()[:24]


def _plain(value: object) -> object:
    """The value in a form whose `repr` is the same in every process."""
    if helper := as_helper(value):
        return _plain(helper.__code__)
    if isinstance(value, CodeType):
        shape = value.co_argcount, value.co_kwonlyargcount, value.co_exceptiontable
        names = value.co_names, value.co_varnames, value.co_freevars
        return value.co_code, shape, names, _plain(value.co_consts)
    if isinstance(value, list | tuple):
        return type(value).__name__, getattr(value, "_fields", ()), [_plain(x) for x in value]
    if type(value) is dict:  # none from outside compiles, whatever it holds
        return "dict"
    if isinstance(value, np.ndarray):
        return hashlib.sha256(pickle.dumps(value)).hexdigest()
    if isinstance(value, ModuleType):  # handed on whole, so any of its constants may be read
        constants = int | float | str | tuple | np.ndarray | np.generic
        return [(k, _plain(v)) for k, v in vars(value).items() if isinstance(v, constants)]
    if callable(value) and hasattr(value, "__qualname__"):  # its repr would hold an address
        return getattr(value, "__module__", ""), value.__qualname__, getattr(value, "_fields", ())
    return type(value).__name__, repr(value)
