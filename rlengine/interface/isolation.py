"""Copies of a student's objects that share nothing with the originals or with each other.

`copy.deepcopy` stops at functions, classes and modules, so its copies still share their globals,
closures and class attributes. A `Capsule` copies those too, for all code that is not a library's.
It is a pickle in which library objects are references to a list kept beside it.

In each copy, `random`, `np.random` and all generators are replaced by those of one `Chance`.
"""

import abc
import builtins
import dis
import enum
import functools
import gc
import io
import pickle
import random
import sys
import types
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, Generic, TypeVar, cast

import gymnasium as gym
import numpy as np

from rlengine.interface.environments import NoModelError, plays_its_table, private_copy
from rlengine.interface.seeding import AnyGenerator, Chance
from rlengine.support.own_code import is_installed, package_of

Contents = TypeVar("Contents")
Recipe = Any  # what `__reduce__` returns: a function, its arguments, and optionally some state

# Objects of these packages are ways to the outside world, and are shared by all copies.
CHANNELS = {"IPython", "_io", "ipywidgets", "logging", "matplotlib", "multiprocessing"}
CHANNELS |= {"numba", "pygame", "queue", "threading", "tqdm"}
RANDOM_MODULES = "random", "numpy", "numpy.random"
PYTHON_RANDOM = random.random.__self__  # type: ignore[attr-defined]
NUMPY_RANDOM = np.random.mtrand._rand
CACHED = type(functools.cache(len))
REMEMBERED = 16  # environments
LARGE = 10_000_000  # bytes


@dataclass(frozen=True)
class Shared:
    """Marks a large value that nothing changes. Copies get the value itself."""

    value: object


@dataclass(frozen=True, eq=False)
class Capsule(Generic[Contents]):
    """An object, and all that it can reach, as they were when it was sealed."""

    data: bytes
    shared: tuple[object, ...]

    def open(self, chance: Chance, quiet: bool = False) -> Contents:
        """A fresh copy. If it is `quiet`, its code prints nothing."""
        if len(self.data) > LARGE:  # earlier copies are cycles, of a function and its globals
            gc.collect()
        return Opener(self, chance, quiet).load()

    @property
    def identity(self) -> tuple[bytes, tuple[int, ...]]:
        """Equal for two living capsules only if their contents behave alike."""
        return self.data, tuple(map(id, self.shared))


def seal(contents: Contents) -> Capsule[Contents]:
    """A capsule from which to take copies of the contents."""
    buffer = io.BytesIO()
    sealer = Sealer(buffer)
    sealer.dump(contents)
    return Capsule(buffer.getvalue(), tuple(sealer.shared))


# By the identity of a capsule, which is kept too, since its identity holds only while it lives.
_found: OrderedDict[Hashable, tuple[Capsule, object]] = OrderedDict()


def remembered(find: Callable[[Capsule], Contents], capsule: Capsule) -> Contents:
    """`find(capsule)`, or its `NoModelError`, worked out only once for contents that are alike."""
    key = find, capsule.identity
    _, found = _found.pop(key, None) or (None, None)
    if found is None:
        try:
            found = find(capsule)
        except NoModelError as error:
            found = str(error)
    _found[key] = capsule, found
    if len(_found) > REMEMBERED:
        _found.popitem(last=False)
    if isinstance(found, str):
        raise NoModelError(found)
    return cast(Contents, found)


def ready_to_seal(env: gym.Env) -> gym.Env:
    """A copy of the environment without its windows, and with a table that stays put shared."""
    env = private_copy(env)
    attributes = vars(env.unwrapped)
    if plays_its_table(env) and "P" in attributes:
        attributes["P"] = Shared(attributes["P"])
    return env


@functools.lru_cache(maxsize=1024)
def instructions(code: CodeType) -> tuple[dis.Instruction, ...]:
    """The instructions of a function, and then those of the functions inside it."""
    inner = [instructions(x) for x in code.co_consts if isinstance(x, CodeType)]
    return sum(inner, tuple(dis.get_instructions(code)))


class Opener(pickle.Unpickler):
    """Builds one copy. The pickle calls its methods, which `Sealer` names.

    `scopes` collects the copied modules, classes, functions and closure cells: all the places
    outside ordinary objects where the copied code can keep something.
    """

    def __init__(self, capsule: Capsule, chance: Chance, quiet: bool) -> None:
        super().__init__(io.BytesIO(capsule.data))
        self.shared = capsule.shared
        self.chance = chance
        self.scopes: list[object] = []
        self.imports: dict[str, ModuleType] = {}
        self.builtins = vars(builtins) | {"__import__": self.import_copy}
        if quiet:
            self.builtins["print"] = lambda *values, **options: None

    def find_class(self, module: str, name: str) -> object:
        if module == __name__ and name.startswith("Opener."):
            return getattr(self, name.removeprefix("Opener."))
        return super().find_class(module, name)

    def reference(self, index: int) -> object:
        return self.shared[index]

    def generator(self, kind: type) -> object:
        return self.chance.like(kind)

    def of_chance(self, name: str) -> object:
        return getattr(self.chance, name)

    def default_rng(self, seed: int | None = None) -> np.random.Generator:
        if seed is None:
            return self.chance.like(np.random.Generator)
        return np.random.default_rng(seed)

    def library(self, name: str) -> ModuleType:
        """`random`, `numpy.random` or `numpy`, with functions that draw from this copy's chance."""
        if name not in self.imports:
            module = self.imports[name] = ModuleType(name)
            vars(module).update(vars(sys.modules[name]))
            if name == "numpy":
                vars(module)["random"] = self.library("numpy.random")
                return module
            generator = self.chance.python if name == "random" else self.chance.numpy
            for key, value in vars(module).items():
                owner = getattr(value, "__self__", None)
                if owner is PYTHON_RANDOM or owner is NUMPY_RANDOM or key == "seed":
                    setattr(module, key, getattr(generator, key))
                elif value is np.random.default_rng:
                    setattr(module, key, self.default_rng)
        return self.imports[name]

    def import_copy(self, name: str, *details: Any, **options: Any) -> ModuleType:
        """`__import__`, for an import statement inside a copied function."""
        module = builtins.__import__(name, *details, **options)
        if module.__name__ in RANDOM_MODULES:
            return self.library(module.__name__)
        return self.imports.get(module.__name__, module)

    def module(self, name: str) -> ModuleType:
        module = self.imports[name] = ModuleType(name)
        vars(module)["__builtins__"] = self.builtins
        return self._noted(module)

    def function(
        self, code: CodeType, module: ModuleType, cells: tuple[CellType, ...]
    ) -> FunctionType:
        return self._noted(FunctionType(code, vars(module), closure=cells))

    def cell(self) -> CellType:
        return self._noted(CellType())

    def new_class(self, name: str, bases: tuple[type, ...], meta: type, body: dict) -> type:
        return self._noted(meta(name, bases, body))

    def cached(self, function: FunctionType, options: dict[str, Any]) -> object:
        return functools.lru_cache(**options)(function)

    def fill(self, target: object, assignments: list[tuple[object, dict[str, object]]]) -> None:
        """Set attributes, on the target itself where the owner is None."""
        for owner, attributes in assignments:
            for name, value in attributes.items():
                setattr(target if owner is None else owner, name, value)

    def _noted(self, scope: Contents) -> Contents:
        self.scopes.append(scope)
        return scope


@dataclass(eq=False)
class Globals:
    """Stands for one dictionary of globals, which becomes a module in the copy."""

    name: str


class Sealer(pickle.Pickler):
    """Writes a capsule. Pickle asks `reducer_override` about all but the plainest data."""

    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer, pickle.HIGHEST_PROTOCOL)
        self.shared: list[object] = []
        self.globals: dict[int, Globals] = {}

    def reducer_override(self, value: Any) -> Recipe:
        if isinstance(value, Shared):
            return self._reference(value.value)
        if isinstance(value, Globals):
            return Opener.module, (value.name,)
        if value is PYTHON_RANDOM or value is NUMPY_RANDOM:
            return Opener.of_chance, ("python" if value is PYTHON_RANDOM else "numpy",)
        if isinstance(value, AnyGenerator):
            return Opener.generator, (type(value),)
        if value is np.random.default_rng or (
            type(value) is types.MethodType and value.__func__ is Opener.default_rng
        ):
            return getattr, (np.random, "default_rng")
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        return self._instance(value)

    def _reference(self, value: object) -> Recipe:
        self.shared.append(value)
        return Opener.reference, (len(self.shared) - 1,)

    def _globals(self, names: dict[str, object]) -> Globals:
        return self.globals.setdefault(id(names), Globals(str(names.get("__name__"))))

    def _module(self, module: ModuleType) -> Recipe:
        if module.__name__ in RANDOM_MODULES:  # or, in a copy of a copy, its stand-in
            return Opener.library, (module.__name__,)
        if is_installed(module.__name__):
            return self._reference(module)
        names = {k: v for k, v in vars(module).items() if not k.startswith("__")}
        # `max` of one item is that item: the module that its functions have as their globals.
        return _filled(max, ([self._globals(vars(module))],), [(None, names)])

    def _function(self, function: FunctionType) -> Recipe:
        if function.__module__ == __name__:
            return NotImplemented
        if is_installed(function.__globals__.get("__name__")) and not function.__closure__:
            return self._reference(function)
        code, names = function.__code__, function.__globals__
        used = {op.argval for op in instructions(code) if op.opname.endswith(("_GLOBAL", "_NAME"))}
        if used & {"globals", "eval", "exec"}:
            used |= {name for name in names if not name.startswith("_")}
        # A copied module is noted as it is opened, so that an import statement can find it.
        imported = [op.argval for op in instructions(code) if op.opname == "IMPORT_NAME"]
        modules = [sys.modules[name] for name in imported if name in sys.modules]
        own = {name: getattr(function, name) for name in ("__defaults__", "__kwdefaults__")}
        own |= {
            name: getattr(function, name) for name in ("__module__", "__name__", "__qualname__")
        }
        home = self._globals(names)
        state: list[tuple[object, dict[str, object]]] = [
            (None, own | vars(function)),
            (home, {name: names[name] for name in sorted(used & names.keys())}),
            *((module, {}) for module in modules),
        ]
        return _filled(Opener.function, (code, home, function.__closure__ or ()), state)

    def _class(self, kind: type) -> Recipe:
        # Enumerations, named tuples and exceptions are recognised by their class, and keep it.
        fixed = issubclass(kind, enum.Enum | tuple | BaseException)
        if is_installed(kind.__module__) or fixed or type(kind) not in (type, abc.ABCMeta):
            return self._reference(kind)
        body: dict[str, object] = {"__qualname__": kind.__qualname__}
        attributes = {}
        for name, value in vars(kind).items():
            if name in ("__module__", "__slots__", "__orig_bases__"):
                body[name] = Shared(value)
            elif name in ("_abc_impl", "__dict__", "__weakref__", "__slotnames__"):
                continue
            elif not isinstance(value, types.MemberDescriptorType):
                # From Python 3.14, annotations are a function that holds the class's namespace.
                method = isinstance(value, FunctionType) and name != "__annotate_func__"
                special = name.startswith("__") and not method
                attributes[name] = Shared(value) if special else value
        arguments = kind.__name__, kind.__bases__, type(kind), body
        return _filled(Opener.new_class, arguments, [(None, attributes)])

    def _instance(self, value: Any) -> Recipe:
        if isinstance(value, CellType):
            contents = {} if value == CellType() else {"cell_contents": value.cell_contents}
            return _filled(Opener.cell, (), [(None, contents)])
        if isinstance(getattr(value, "__self__", None), AnyGenerator):
            return getattr, (value.__self__, value.__name__)
        if isinstance(value, types.MethodType):
            return types.MethodType, (value.__func__, value.__self__)
        if isinstance(value, staticmethod | classmethod):
            return type(value), (value.__func__,)
        if type(value) is property:
            return property, (value.fget, value.fset, value.fdel)
        if isinstance(value, functools.cached_property):
            return type(value), (value.func,), {"attrname": value.attrname}
        if isinstance(value, CACHED) and not is_installed(value.__module__):
            return Opener.cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is object or package_of(type(value).__module__) in CHANNELS:
            return self._reference(value)
        return self._by_its_own_recipe(value)

    def _by_its_own_recipe(self, value: object) -> Recipe:
        if isinstance(value, np.ndarray | np.ufunc | types.BuiltinFunctionType):
            return NotImplemented
        try:
            recipe = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except (TypeError, pickle.PicklingError):
            if isinstance(value, Iterator):
                raise TypeError(
                    f"Each run needs its own copy of {value!r}, which cannot be copied. Make it "
                    "inside the function, or use a schedule or rlkit.memory in its place."
                ) from None
            return self._reference(value)  # a lock, a connection or a piece of code
        return self._reference(value) if isinstance(recipe, str) else recipe


def _filled(make: Callable[..., object], arguments: tuple, assignments: list) -> Recipe:
    """A recipe that makes an object first and fills it afterwards, so it may refer to itself."""
    return make, arguments, assignments, None, None, Opener.fill
