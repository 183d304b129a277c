"""A job's runs, side by side in arrays."""

from dataclasses import dataclass

import numpy as np

from rlengine.runs.job import Job
from rlengine.runs.run import Run
from rlengine.runs.scoring import Scoring


@dataclass(kw_only=True, eq=False)
class Results:
    """Each array has a row for each seed. If `unscored` gives a reason, `scores` mean nothing."""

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
        for name, array in self.arrays.items():
            array[row] = run.arrays[name]
        self.unscored = self.unscored or run.unscored
