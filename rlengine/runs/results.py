"""A job's runs, side by side in arrays."""

from dataclasses import dataclass, field

import numpy as np

from rlengine.runs.job import Job
from rlengine.runs.run import Run
from rlengine.runs.scoring import Scoring


@dataclass(kw_only=True, eq=False)
class Results:
    """Each array has a row for each seed. If `unscored` gives a reason, `scores` mean nothing.

    `arrays` are the algorithm's memory, and any array among its settings that a run has changed.
    """

    job: Job
    scoring: Scoring
    compiled: bool
    Q: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    scores: np.ndarray
    snapshots: np.ndarray | None
    arrays: dict[str, np.ndarray]
    unscored: str
    notes: set[str] = field(default_factory=set)

    @classmethod
    def empty(cls, job: Job, scoring: Scoring, compiled: bool) -> "Results":
        n, tests = len(job.seeds), len(job.checkpoints)
        return cls(
            job=job,
            scoring=scoring,
            compiled=compiled,
            Q=np.empty((n, *job.Q.shape)),
            returns=np.empty((n, job.episodes)),
            lengths=np.empty((n, job.episodes), np.int64),
            scores=np.full((n, tests), np.nan),
            snapshots=np.empty((n, tests, *job.Q.shape)) if job.snapshots else None,
            arrays={name: np.empty((n, *x.shape), x.dtype) for name, x in job.memory.items()},
            unscored=scoring.unscored,
        )

    def store(self, row: int, run: Run) -> None:
        self.Q[row] = run.Q
        self.returns[row] = run.returns
        self.lengths[row] = run.lengths
        self.scores[row, : len(run.scores)] = run.scores
        if self.snapshots is not None:
            self.snapshots[row] = run.snapshots
        for name, array in run.arrays.items():
            given = self.job.blank.arrays[name]
            if name not in self.arrays and array.tobytes() != given.tobytes():
                self.arrays.setdefault(name, np.repeat(given[None], len(self.Q), axis=0))
            if name in self.arrays:
                self.arrays[name][row] = array
        self.notes |= run.notes
        self.unscored = self.unscored or run.unscored
