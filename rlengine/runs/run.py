"""One seed's run, and its way through the checkpoints, which is the same compiled or not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

DIVERGED = "If the numbers grew until they overflowed, lower the step size."


@dataclass(kw_only=True)
class Run:
    """A run so far. `returns` and `lengths` have room for all its episodes.

    Attributes:
        name: what the algorithm calls `Q`.
        arrays: those that it is passed by name.
        scores, snapshots: an entry for each checkpoint so far.
        unscored: why the scores would not be the agent's own.
        notes: anything else that the student should be told.
    """

    seed: int
    name: str
    Q: np.ndarray
    arrays: dict[str, np.ndarray]
    returns: np.ndarray
    lengths: np.ndarray
    episode: int = 0
    steps: int = 0
    scores: list[float] = field(default_factory=list)
    snapshots: list[np.ndarray] = field(default_factory=list)
    unscored: str = ""
    notes: set[str] = field(default_factory=set)

    def copy(self, seed: int) -> "Run":
        """A run for this seed that stands where this one does, and has no scores yet."""
        return Run(
            seed=seed,
            name=self.name,
            Q=self.Q.copy(),
            arrays={name: array.copy() for name, array in self.arrays.items()},
            returns=self.returns.copy(),
            lengths=self.lengths.copy(),
            episode=self.episode,
            steps=self.steps,
        )


SomeRun = TypeVar("SomeRun", bound=Run)
Stops = Sequence[int] | np.ndarray  # numbers of episodes
# The scores of the tables that a run had at some stops. It may raise `Unscorable`.
Score = Callable[[SomeRun, np.ndarray, np.ndarray], Sequence[float] | np.ndarray]


class Runner(Protocol[SomeRun]):
    """`PythonRunner`, or the compiler's `CompiledRunner`."""

    @property
    def stride(self) -> int:
        """How many checkpoints to take in one call of `advance`."""

    def start(self, seed: int) -> SomeRun:
        """A run before its first episode."""

    def advance(self, run: SomeRun, stops: Stops) -> np.ndarray:
        """Play on, and return Q as it was at each stop."""


class Unscorable(Exception):
    """Says why a score would not be the agent's own."""


def finish(
    runner: Runner[SomeRun],
    run: SomeRun,
    checkpoints: np.ndarray,
    score: Score[SomeRun] | None,
    snapshots: bool,
) -> None:
    """Take a run through all its checkpoints."""
    for first in range(0, len(checkpoints), runner.stride):
        stops = checkpoints[first : first + runner.stride]
        tables = runner.advance(run, stops)
        refuse_nan(tables, run.name)
        if snapshots:
            run.snapshots.extend(tables.copy())  # a policy may write to the one that it is given
        if score and not run.unscored:
            try:
                run.scores.extend(score(run, tables, stops))
            except Unscorable as reason:
                run.unscored = str(reason)


def refuse_nan(tables: np.ndarray, name: str) -> None:
    if np.isnan(tables).any():
        hint = "Leave the −inf entries, which mark forbidden actions, out of sums and products."
        hint = hint if np.isneginf(tables).any() else DIVERGED
        raise ValueError(f"{name} holds NaN. Check the update that wrote it. {hint}")
