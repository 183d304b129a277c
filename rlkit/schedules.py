"""Settings that change as training goes on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rlengine import settings
from rlkit._support.arguments import number, whole


@dataclass(frozen=True)
class LinearDecay:
    """What `linear_decay` returns. Call it with `episode=` or `step=`, whichever it counts."""

    start: float
    end: float
    length: int
    clock: str

    def __call__(self, episode: Any = None, step: Any = None) -> Any:
        now = episode if self.clock == "episode" else step
        if now is None:
            raise TypeError(f"{self} counts {self.clock}s: call it with {self.clock}=...")
        value = settings.ramp(self.start, self.end, self.length, np.asarray(now))
        return value if np.ndim(value) else float(value)

    def __repr__(self) -> str:
        return f"linear_decay({self.start}, {self.end}, {self.clock}s={self.length})"


@dataclass(frozen=True, eq=False)
class Tabulated:
    """How results keep a schedule that was a function: its source, and each episode's value."""

    source: str
    values: np.ndarray

    def __call__(self, episode: Any) -> Any:
        return self.values[episode]

    def __repr__(self) -> str:
        return f"schedule from {self.values[0]:g} to {self.values[-1]:g}"


def linear_decay(
    start: float, end: float, *, steps: int | None = None, episodes: int | None = None
) -> LinearDecay:
    """A value that moves from `start` to `end` over so many steps or episodes, and stays there.

    `train` reads it at the start of each episode. To read it yourself, pass the number of steps
    or episodes played so far, or an array of them.

    >>> linear_decay(1.0, 0.0, steps=100)(step=25)
    0.75
    """
    if (steps is None) == (episodes is None):
        raise TypeError("linear_decay needs one length: either steps=... or episodes=...")
    clock, length = ("episode", episodes) if steps is None else ("step", steps)
    return LinearDecay(
        number("start", start), number("end", end), whole(f"{clock}s", length), clock
    )
