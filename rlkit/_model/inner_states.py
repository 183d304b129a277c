"""Saving and restoring all that an environment remembers, so that it can be stepped from anywhere.

At first nothing is taken to change. Each attribute that does change gets a `Role`, and exploring
starts again. Globals, class attributes and closures count as attributes too.
"""

import enum
import io
import pickle
from collections import deque
from collections.abc import Hashable, Mapping
from numbers import Real
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlkit._model.branching import Unlistable
from rlkit._model.isolation import CHANNELS, Recipe
from rlkit._model.listed_draws import ListedGenerator, ListedPython
from rlkit._model.seeding import AnyGenerator
from rlkit._model.unknowns import Unknown, Unread
from rlkit._support.own_code import package_of

SMALL = 2_000  # bytes. Larger constants are checked for changes now and then, not at every step.
ATOMS = {int, float, bool, str, type(None), np.int64, np.int32, np.float64, np.bool_}
LISTED = ListedGenerator, ListedPython
NOT_DATA = type, FunctionType, ModuleType, gym.Env, gym.Space, property, *LISTED
BOOKKEEPING = {"spec", "_cached_spec", "_saved_kwargs", "_np_random", "_np_random_seed"}


class Role(enum.Enum):
    STATE = "part of the inner state, and so far told by the observation"
    LOG = "not told by the observation, but never read"
    CLOCK = "counts the episode's steps"
    HIDDEN = "read, though not told by the observation"


class Place(NamedTuple):
    """An attribute: the number of the object that has it, and its name."""

    owner: int
    name: str


class Mark(enum.Enum):
    """What an inner state holds in place of a value."""

    ABSENT = enum.auto()
    UNREAD = enum.auto()
    PICKLED = enum.auto()


class InnerState(NamedTuple):
    """For each changing attribute a plain value or a `Mark`, and one pickle of the other values."""

    values: tuple[Hashable, ...]
    pickled: bytes


class Changed(BaseException):
    """These attributes were taken to be constant, and are not."""

    def __init__(self, places: list[Place]) -> None:
        self.places = places


def can_be_a_log(value: object) -> bool:
    """Whether `Unread` notices every use of such a value. It would miss `is None` or `is True`."""
    kinds = Real, str, tuple, list, dict, set, deque, np.ndarray
    return type(value) is Unread or (isinstance(value, kinds) and not isinstance(value, bool))


def _attributes(owner: object) -> Mapping[str, object]:
    if isinstance(owner, CellType):
        return {} if owner == CellType() else {"cell_contents": owner.cell_contents}
    return vars(owner)


def _is_atom(value: object) -> bool:
    kind = type(value)
    return kind in ATOMS or (kind is tuple and all(map(_is_atom, value)))  # type: ignore[call-overload]


class Recorder:
    """Reads and writes the inner state of some objects, given the roles of their attributes."""

    def __init__(self, owners: list[object], roles: Mapping[Place, Role]) -> None:
        self.owners = owners
        self.roles = roles
        self.kept = [place for place, role in roles.items() if role is not Role.CLOCK]
        self.references: list[object] = []
        self.numbers: dict[int, int] = {}
        self.names = [set(_attributes(owner)) for owner in owners]
        for place in roles:
            self.names[place.owner].add(place.name)
        self.constants: dict[Place, object] = {}
        for number, owner in enumerate(owners):
            for name, value in _attributes(owner).items():
                special = name in BOOKKEEPING or name.startswith("__")
                if not (special or Place(number, name) in roles or callable(value)):
                    self.constants[Place(number, name)] = value
        self.contents = {
            place: self.dumps(value)
            for place, value in self.constants.items()
            if not (_is_atom(value) or isinstance(value, NOT_DATA))
        }
        small = [place for place, data in self.contents.items() if len(data) < SMALL]
        self.small = [self.constants[place] for place in small]
        self.small_contents = self.dumps(self.small)
        self.check_every = 1 + sum(map(len, self.contents.values())) // 100 + 100
        self.calls = 0

    def get(self, place: Place) -> object:
        return _attributes(self.owners[place.owner]).get(place.name, Mark.ABSENT)

    def set(self, place: Place, value: object) -> None:
        owner = self.owners[place.owner]
        if value is not Mark.ABSENT:
            setattr(owner, place.name, value)
        elif place.name in _attributes(owner):
            delattr(owner, place.name)

    def label(self, place: Place) -> str:
        """The attribute as a student would call it."""
        owner = self.owners[place.owner]
        if isinstance(owner, CellType):
            return "a variable of an enclosing function"
        if isinstance(owner, ModuleType):
            return f"the global {place.name}"
        return f"{owner.__name__ if isinstance(owner, type) else 'self'}.{place.name}"

    def capture(self) -> InnerState:
        values: list[Hashable] = []
        others = []
        for place in self.kept:
            value = self.get(place)
            if self.roles[place] is Role.LOG and can_be_a_log(value):
                values.append(Mark.UNREAD)
            elif value is Mark.ABSENT or _is_atom(value):
                values.append(value)
            else:
                values.append(Mark.PICKLED)
                others.append(value)
        return InnerState(tuple(values), self.dumps(others) if others else b"")

    def unpack(self, state: InnerState) -> dict[Place, object]:
        others = iter(_Loader(state.pickled, self.references).load() if state.pickled else ())
        unpacked: dict[Place, object] = {}
        for place, value in zip(self.kept, state.values, strict=True):
            if value is Mark.PICKLED:
                unpacked[place] = next(others)
            else:
                unpacked[place] = Unread([place]) if value is Mark.UNREAD else value
        return unpacked

    def restore(self, state: InnerState) -> None:
        for place, value in self.unpack(state).items():
            self.set(place, value)

    def differences(self, first: InnerState, second: InnerState) -> dict[Place, bool]:
        """The attributes in which two states differ, and whether each could be a log."""
        ours, theirs = self.unpack(first), self.unpack(second)
        found = {}
        for place, a, b in zip(self.kept, first.values, second.values, strict=True):
            pair = ours[place], theirs[place]
            if a != b or (a is Mark.PICKLED and self.dumps(pair[0]) != self.dumps(pair[1])):
                found[place] = any(map(can_be_a_log, pair))
        return found

    def check_constants(self, thoroughly: bool = False) -> None:
        """Raise `Changed` if any attribute without a role is not as it was."""
        self.calls += 1
        tables = [_attributes(owner) for owner in self.owners]
        changed = [
            place
            for place, value in self.constants.items()
            if tables[place.owner].get(place.name, Mark.ABSENT) is not value
        ]
        for number, table in enumerate(tables):
            if not table.keys() <= self.names[number]:
                new = table.keys() - self.names[number] - BOOKKEEPING
                changed += [Place(number, name) for name in sorted(new) if name[:2] != "__"]
        thoroughly = thoroughly or self.calls % self.check_every == 0
        if thoroughly or (self.small and self.dumps(self.small) != self.small_contents):
            for place, data in self.contents.items():
                if self.dumps(self.constants[place]) != data:
                    changed.append(place)
        if changed:
            raise Changed(changed)

    def describe(self, variables: object) -> Hashable:
        """A key for some local variables and the inner state, or None if they have none."""
        try:
            return self.dumps([variables, [self.get(place) for place in self.kept]], midway=True)
        except Unlistable:
            return None

    def dumps(self, value: object, midway: bool = False) -> bytes:
        buffer = io.BytesIO()
        dumper = _Dumper(buffer, pickle.HIGHEST_PROTOCOL)
        dumper.recorder = self
        dumper.midway = midway
        try:
            dumper.dump(value)
        except (TypeError, pickle.PicklingError) as error:
            raise Unlistable(f"keeps something that cannot be saved ({error})") from None
        return buffer.getvalue()

    def number_of(self, value: object) -> int:
        """Where an object that is not copied stands in `references`."""
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.references)
            self.references.append(value)
        return self.numbers[id(value)]


def _reference(number: int) -> object:
    """Only a name in the pickles, for which `_Loader` puts a look-up."""


def _array(data: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape).copy()


class _Dumper(pickle.Pickler):
    recorder: Recorder
    midway: bool  # whether this is in the middle of a step, where stand-ins are to be expected

    def reducer_override(self, value: Any) -> Recipe:
        kind = type(value)
        if kind is np.ndarray and value.dtype.kind in "biuf":
            return _array, (value.tobytes(), value.dtype.str, value.shape)
        if value is _array or value is _reference:
            return NotImplemented
        if kind is Unread and self.midway:
            return str, ("unread",)
        if kind is FunctionType and self.midway:  # an inner function is made anew on each path
            cells = [_attributes(cell) for cell in value.__closure__ or ()]
            return list, ([self.recorder.number_of(value.__code__)],), None, iter(cells)
        if kind is Unknown:
            if not self.midway:
                value.span.give_up()
            return str, ((value.at(value.span.low), value.at(value.span.high - 1)),)
        if isinstance(value, NOT_DATA) or package_of(kind.__module__) in CHANNELS:
            return _reference, (self.recorder.number_of(value),)
        if isinstance(value, AnyGenerator):
            raise Unlistable("draws from a generator that it seeds itself, not self.np_random")
        return NotImplemented


class _Loader(pickle.Unpickler):
    def __init__(self, data: bytes, references: list[object]) -> None:
        super().__init__(io.BytesIO(data))
        self.references = references

    def find_class(self, module: str, name: str) -> object:
        return self.references.__getitem__ if name == "_reference" else _array
