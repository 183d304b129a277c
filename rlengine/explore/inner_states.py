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
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.explore.branching import Unlistable
from rlengine.explore.state_pickles import (
    ATOMS,
    NOT_DATA,
    Collector,
    Dumper,
    Identities,
    Loader,
    MidwayDumper,
    StateDumper,
    is_code,
)
from rlengine.explore.unknowns import Unread
from rlengine.support.own_code import is_installed

SMALL = 2_000  # bytes. Larger constants are checked for changes now and then, not at every step.
MOST_HELPERS = 8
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
    if isinstance(owner, FunctionType) and owner.__defaults__:
        return vars(owner) | {"__defaults__": owner.__defaults__}
    return vars(owner)


def _is_bookkeeping(name: str) -> bool:
    return name in BOOKKEEPING or (name.startswith("__") and name != "__defaults__")


def _with_helpers(owners: list[object]) -> list[object]:
    """The owners, and a few objects of the student's classes that they hold, such as a `Game`."""
    found = {id(owner): owner for owner in owners}
    waiting = deque(owners)
    while waiting and len(found) < len(owners) + MOST_HELPERS:
        for value in _attributes(waiting.popleft()).values():
            own = not (is_installed(type(value).__module__) or isinstance(value, enum.Enum | type))
            if own and hasattr(value, "__dict__") and id(value) not in found:
                found[id(value)] = value
                waiting.append(value)
    return list(found.values())


def _is_atom(value: object) -> bool:
    kind = type(value)
    return kind in ATOMS or (kind is tuple and all(map(_is_atom, value)))  # type: ignore[call-overload]


class Recorder:
    """Reads and writes the inner state of some objects, given the roles of their attributes."""

    def __init__(self, owners: list[object], roles: Mapping[Place, Role]) -> None:
        self.owners = owners = _with_helpers(owners)
        self.roles = roles
        self.kept = [place for place, role in roles.items() if role is not Role.CLOCK]
        self.loose: dict[int, Unread] = {}
        self.identities = Identities({id(owner): owner for owner in owners}, self._values)
        self.names = [set(_attributes(owner)) for owner in owners]
        for place in roles:
            self.names[place.owner].add(place.name)
        self.constants: dict[Place, object] = {}
        for number, owner in enumerate(owners):
            for name, value in _attributes(owner).items():
                method = isinstance(owner, type | ModuleType) and is_code(value)
                if not (method or _is_bookkeeping(name) or Place(number, name) in roles):
                    self.constants[Place(number, name)] = value
        self.contents = {
            place: self.dumps(value)
            for place, value in self.constants.items()
            if not (
                _is_atom(value)
                or isinstance(value, NOT_DATA)
                or id(value) in self.identities.owners
            )
        }
        # The state may point into a constant, as to one room of a list. It must not get a copy.
        collector = Collector(io.BytesIO(), self.identities)
        collector.dump([self.constants[place] for place in self.contents])
        small = [place for place, data in self.contents.items() if len(data) < SMALL]
        self.small = [self.constants[place] for place in small]
        self.small_contents = self.dumps(self.small)
        self.check_every = 1 + sum(map(len, self.contents.values())) // 100 + 100
        self.calls = 0
        # Most owners' attributes can be watched through one view, which saves looking them up.
        self.live_tables = [
            (owner, None if isinstance(owner, CellType | FunctionType) else vars(owner))
            for owner in owners
        ]

    def get(self, place: Place) -> object:
        return _attributes(self.owners[place.owner]).get(place.name, Mark.ABSENT)

    def _values(self) -> list[object]:
        return [self.get(place) for place in self.kept]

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
        if isinstance(owner, FunctionType):
            return f"something that {owner.__name__} keeps"
        if isinstance(owner, gym.Env):
            return f"self.{place.name}"
        return f"{getattr(owner, '__name__', type(owner).__name__)}.{place.name}"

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
        for item in self.loose.values():
            item.object_to_it()
        return InnerState(tuple(values), self.dumps(others, StateDumper) if others else b"")

    def unpack(self, state: InnerState) -> dict[Place, object]:
        others = iter(
            Loader(state.pickled, self.identities.references).load() if state.pickled else ()
        )
        unpacked: dict[Place, object] = {}
        for place, value in zip(self.kept, state.values, strict=True):
            if value is Mark.PICKLED:
                unpacked[place] = next(others)
            else:
                unpacked[place] = Unread([place], self.loose) if value is Mark.UNREAD else value
        return unpacked

    def restore(self, state: InnerState) -> None:
        self.loose.clear()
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
        tables = [_attributes(x) if live is None else live for x, live in self.live_tables]
        changed = [
            place
            for place, value in self.constants.items()
            if tables[place.owner].get(place.name, Mark.ABSENT) is not value
        ]
        for number, table in enumerate(tables):
            if not table.keys() <= self.names[number]:
                new = sorted(table.keys() - self.names[number])
                changed += [Place(number, name) for name in new if not _is_bookkeeping(name)]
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
            return self.dumps([variables, self._values()], MidwayDumper)
        except Unlistable:
            return None

    def dumps(self, value: object, kind: type[Dumper] = Dumper) -> bytes:
        buffer = io.BytesIO()
        dumper = kind(buffer, self.identities)
        try:
            dumper.dump(value)
        except (TypeError, pickle.PicklingError) as error:
            cure = "For an exact model, keep only data in its attributes."
            raise Unlistable(f"keeps something that cannot be saved ({error})", cure) from None
        return buffer.getvalue()
