"""Plain-Python runs, in this process or, if that would take long, in one for each core."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from rlkit._engine.python_runner import PythonRunner, libraries_seeded
from rlkit._engine.runner import Finished, finish
from rlkit._engine.scoring import Scoring
from rlkit._support.progress import progress

TRIAL = 0.1  # seconds in this process, from which the time of the rest is estimated
WORTH_SPREADING = 2.0  # seconds. New processes take about one to start.


@dataclass(frozen=True, eq=False)
class PythonTask:
    """One seed's run, with all that another process needs to make it."""

    runner: PythonRunner
    scoring: Scoring
    checkpoints: np.ndarray
    snapshots: bool
    seed: int

    def __call__(self, after_episode: Callable[[], None] = lambda: None) -> Finished:
        with libraries_seeded(self.seed):
            run = self.runner.start(self.seed)
            run.after_episode = after_episode
            score = self.scoring.scorer(self.seed)
            return finish(self.runner, run, self.checkpoints, score, self.snapshots)


class TooSlowHere(BaseException):
    """Abandons a run that has only just begun, to start it again elsewhere."""


def run_all(
    tasks: Sequence[PythonTask], explain: Callable[[], None], may_spread: bool, quiet: bool
) -> Iterator[Finished]:
    """Each task's result, in order.

    `explain` is called after the first episode, so that a plain bug is not reported as slowness.
    """
    if not tasks:
        return
    import joblib  # slow to import

    may_spread = may_spread and joblib.effective_n_jobs(-1) > 1
    total = sum(task.runner.origin.episodes for task in tasks)
    started = time.perf_counter()
    done = played = 0

    def after_episode() -> None:
        nonlocal played, may_spread
        if not played:
            explain()
        played += 1
        report(played, total)
        if may_spread and (elapsed := time.perf_counter() - started) > TRIAL:
            may_spread = False
            if len(tasks) > done + 1 and elapsed * total / played > WORTH_SPREADING:
                raise TooSlowHere

    with progress("Episodes", quiet) as report:
        with suppress(TooSlowHere):
            for task in tasks:
                yield task(after_episode)
                done += 1
        for finished in _elsewhere(tasks[done:]):
            yield finished
            done += 1
            played = sum(task.runner.origin.episodes for task in tasks[:done])
            report(played, total)
        for task in tasks[done:]:
            yield task(after_episode)


def _elsewhere(tasks: Sequence[PythonTask]) -> Iterator[Finished]:
    """Results from other processes, up to the first task that fails or cannot be sent.

    The caller runs that one itself, where an error shows the lines of the student's cells.
    """
    import joblib

    if tasks:
        workers = joblib.Parallel(-1, return_as="generator", max_nbytes=None)
        with suppress(Exception):
            yield from workers(joblib.delayed(task)() for task in tasks)
