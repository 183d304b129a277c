"""Finding the allowed actions in an environment's `info`."""

import copy
import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from rlengine.interface.environments import Info, NoModelError

USUAL_KEY = "action_mask"
TELLING_WORDS = {"mask", "masks", "legal", "valid", "allowed", "available", "possible"}
OPPOSITE_WORDS = {"illegal", "invalid", "forbidden"}


@lru_cache(maxsize=256)
def _sounds_like_a_mask(key: object) -> bool:
    words = set(re.split("[^a-z]+", str(key).lower()))
    return bool(words & TELLING_WORDS) and not words & OPPOSITE_WORDS


def mask_key(info: Info, n_actions: int) -> str | None:
    """The entry of `info` that says which actions are allowed, if there is one."""
    keys = [USUAL_KEY, *filter(_sounds_like_a_mask, info)]
    return next((key for key in keys if allowed_by(info, key, n_actions) is not None), None)


def allowed_by(info: Info, key: str | None, n_actions: int) -> np.ndarray | None:
    """(A,) booleans from an entry that is a flag for each action, or a list of actions."""
    value = info.get(key) if key else None
    if not isinstance(value, np.ndarray | list | tuple | set | range):
        return None
    entries = np.asarray(value if isinstance(value, np.ndarray) else list(value))
    if entries.ndim != 1 or entries.dtype.kind not in "biuf":
        return None
    if len(entries) == n_actions:
        # With two actions, [0, 1] could be either. Then the name decides.
        distinct = len(set(entries.tolist())) == n_actions and entries.dtype != bool
        is_list = distinct and "mask" not in str(key).lower()
        if not is_list and ((entries == 0) | (entries == 1)).all():
            return entries == 1
    if np.isin(entries, np.arange(n_actions)).all():
        return np.isin(np.arange(n_actions), entries)
    return None


@dataclass(frozen=True, eq=False)
class Masks:
    """The masks that an environment's `info[key]` gives.

    Attributes:
        allowed: (S, A) booleans, all true for a state that gave none.
        values: each mask once, as the environment gives it.
        index: (2, S), the place in `values` of the mask that comes with a state, or −1 if that is
            not known. Row 0 is for episodes that go on, and row 1 for those that terminate.
    """

    key: str
    allowed: np.ndarray
    values: list[object]
    index: np.ndarray

    @cached_property
    def arrays(self) -> np.ndarray | None:
        """`values` as one read-only array, if they are arrays of flags, all of one type."""
        forms = {(getattr(x, "dtype", None), getattr(x, "shape", None)) for x in self.values}
        if len(forms) > 1 or forms.pop()[1] != self.allowed.shape[1:]:
            return None
        arrays = np.array(self.values)
        arrays.flags.writeable = False
        return arrays


class MaskNotes:
    """Collects the masks that come with each state."""

    def __init__(self, n_actions: int) -> None:
        self.n_actions = n_actions
        self.key: str | None = None
        self.varies = False  # whether one state has come with two masks
        self.numbers: dict[Hashable, int] = {}
        self.values: list[object] = []
        self.allowed: list[np.ndarray] = []
        self.index: dict[tuple[bool, int], int] = {}

    def note(self, state: int, terminated: bool, info: Info) -> None:
        if info and self.key is None:
            self.key = mask_key(info, self.n_actions)
        number = self._number_of(info) if self.key in info else -1
        before = self.index.setdefault((terminated, state), number)
        if before != number:
            if not terminated and min(before, number) >= 0:
                self.varies = True
            if self.varies and self.key == USUAL_KEY:
                raise NoModelError(
                    f"One observation comes with different values of info[{self.key!r}], so it "
                    "does not tell the whole state. Add to it whatever decides the mask."
                )
            self.index[terminated, state] = -1 if terminated else max(before, number)

    def _number_of(self, info: Info) -> int:
        value = info[str(self.key)]
        key = (value.tobytes(), value.dtype) if isinstance(value, np.ndarray) else repr(value)
        if key not in self.numbers:
            allowed = allowed_by(info, self.key, self.n_actions)
            if allowed is None:
                return -1
            self.numbers[key] = len(self.values)
            self.values.append(copy.copy(value))
            self.allowed.append(allowed)
        return self.numbers[key]

    def rules_out(self, state: int, action: int) -> bool:
        """Whether the usual mask is against an action. Any other key may mean something else."""
        number = self.index.get((False, state), -1)
        return self.key == USUAL_KEY and number >= 0 and not self.allowed[number][action]

    def collected(self, n_states: int) -> Masks | None:
        if self.varies or not (self.key and self.values):
            return None
        index = np.full((2, n_states), -1, np.int32)
        for (terminated, state), number in self.index.items():
            index[int(terminated), state] = number
        allowed = np.array([*self.allowed, np.ones(self.n_actions, bool)])[index[0]]
        return Masks(self.key, allowed, self.values, index)
