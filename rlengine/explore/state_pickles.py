"""Pickles of an environment's attributes, in which some objects keep their identity."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from rlengine.explore.branching import FIXED_SEED, Unlistable
from rlengine.explore.listed_draws import ListedGenerator, ListedPython
from rlengine.explore.unknowns import Unknown, Unread
from rlengine.interface.isolation import CHANNELS, Recipe
from rlengine.interface.seeding import AnyGenerator
from rlengine.support.own_code import is_installed, package_of

ATOMS = {int, float, bool, str, type(None), np.int64, np.int32, np.float64, np.bool_}
LISTED = ListedGenerator, ListedPython
NOT_DATA = type, FunctionType, ModuleType, gym.Env, gym.Space, property, *LISTED


@dataclass
class Identities:
    """The objects that pickles refer to, and do not copy.

    Attributes:
        owners: by id, the objects whose attributes are recorded one by one.
        inside_constants: by id, all that the constant attributes hold.
        state: gives the present values of the attributes that change.
    """

    owners: dict[int, object]
    state: Callable[[], list[object]]
    inside_constants: dict[int, object] = field(default_factory=dict)
    references: list[object] = field(default_factory=list)
    numbers: dict[int, int] = field(default_factory=dict)

    def number_of(self, value: object) -> int:
        """Where an object that is not copied stands in `references`."""
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.references)
            self.references.append(value)
        return self.numbers[id(value)]


def is_code(value: object) -> bool:
    """Whether this is a function or the like, as opposed to an object that can be called."""
    holds_data = isinstance(value, MethodType | partial) or not is_installed(type(value).__module__)
    return isinstance(value, classmethod) or (callable(value) and not holds_data)


def _reference(number: int) -> object:
    """Only a name in the pickles, for which `Loader` puts a look-up."""


def _array(data: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape).copy()


class Dumper(pickle.Pickler):
    """Pickles data by value, and code and the owners by reference."""

    def __init__(self, buffer: io.BytesIO, identities: Identities) -> None:
        super().__init__(buffer, pickle.HIGHEST_PROTOCOL)
        self.identities = identities

    def reducer_override(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is np.ndarray and value.dtype.kind in "biuf":
            return _array, (value.tobytes(), value.dtype.str, value.shape)
        if value is _array or value is _reference:
            return NotImplemented
        if kind is Unknown:
            value.span.give_up()
        shared = id(value) in self.identities.owners or package_of(kind.__module__) in CHANNELS
        if shared or isinstance(value, NOT_DATA) or is_code(value):
            return _reference, (self.identities.number_of(value),)
        if isinstance(value, AnyGenerator):
            raise Unlistable(
                "draws from a generator that it seeds itself, not self.np_random", FIXED_SEED
            )
        return NotImplemented


class Collector(Dumper):
    """Notes every object that can change or be told from its copy."""

    def persistent_id(self, value: object) -> None:
        if type(value) not in (*ATOMS, tuple, bytes, FunctionType):
            self.identities.inside_constants[id(value)] = value


class StateDumper(Dumper):
    """Keeps what belongs to a constant by reference, and a view of an array as a view."""

    def persistent_id(self, value: object) -> int | None:
        if id(value) in self.identities.inside_constants:
            return self.identities.number_of(value)
        return None

    def reducer_override(self, value: Any) -> Recipe:
        base = value.base if type(value) is np.ndarray else None
        if type(base) is np.ndarray and base.flags.c_contiguous:
            kept = any(base is other for other in self.identities.state())
            if kept or id(base) in self.identities.inside_constants:
                offset = value.ctypes.data - base.ctypes.data
                return np.ndarray, (value.shape, value.dtype.str, base, offset, value.strides)
        return super().reducer_override(value)


class MidwayDumper(Dumper):
    """For the middle of a step, where stand-ins are to be expected. It is never read back."""

    def reducer_override(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is Unread:
            return str, ("unread",)
        if kind is Unknown:
            return str, ((value.at(value.span.low), value.at(value.span.high - 1)),)
        if kind is FunctionType and value not in (_array, _reference):
            # An inner function is made anew on each path.
            cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
            return list, ([self.identities.number_of(value.__code__)],), None, iter(cells)
        return super().reducer_override(value)


class Loader(pickle.Unpickler):
    def __init__(self, data: bytes, references: list[object]) -> None:
        super().__init__(io.BytesIO(data))
        self.references = references

    def persistent_load(self, number: int) -> object:
        return self.references[number]

    def find_class(self, module: str, name: str) -> object:
        if module == __name__:
            return self.persistent_load if name == "_reference" else _array
        return super().find_class(module, name)
