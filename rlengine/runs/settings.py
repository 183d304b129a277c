"""What an algorithm is called with besides `env`, `Q` and `rng`."""

import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

FRACTIONS = "alpha", "epsilon", "gamma", "lam"  # the settings that lie from 0 to 1


def ramp(start: float, end: float, length: float, now: Any) -> Any:
    """The line from `start` to `end`, which it meets exactly at `length` and then keeps."""
    done = np.minimum(now / length, 1.0)
    return start * (1.0 - done) + end * done


class Timetable(NamedTuple):
    """The value of each numeric setting as training goes on.

    Setting k has the value `by_episode[k, episode]`, unless `by_step[k]` holds the start, end and
    length of a decay. A number and a schedule look alike, so a change never recompiles.
    """

    by_episode: np.ndarray
    by_step: np.ndarray


@dataclass(frozen=True, eq=False)
class Numbers:
    """The numeric settings: whether each is an int or a float, and their values."""

    kinds: dict[str, type]
    timetable: Timetable

    def at(self, episode: int, steps: int) -> dict[str, float]:
        """The numbers for an episode that starts after so many steps."""
        values = self.timetable.by_episode[:, episode].tolist()
        for k, (start, end, length) in enumerate(self.timetable.by_step.tolist()):
            if length:
                values[k] = ramp(start, end, length, steps)
        return {name: kind(x) for (name, kind), x in zip(self.kinds.items(), values, strict=True)}

    def final(self) -> dict[str, float]:
        """The numbers once every schedule has run its course."""
        return self.at(-1, sys.maxsize)


@dataclass(frozen=True, eq=False)
class Settings:
    """An algorithm's settings by kind. `record` is all of them, in the form that results keep."""

    record: dict[str, Any]
    numbers: Numbers
    arrays: dict[str, np.ndarray]
    constants: dict[str, object]
