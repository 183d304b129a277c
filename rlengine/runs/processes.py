"""Plain-Python runs, in this process or, if that would take long, in one for each core."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields

import numpy as np

from rlengine.interface import seeding
from rlengine.runs.asking import habit_of, interviews, objection
from rlengine.runs.changes import notes_on_changes
from rlengine.runs.job import Job
from rlengine.runs.python_runner import PythonRun, PythonRunner
from rlengine.runs.results import Results
from rlengine.runs.run import Run, Unscorable, finish
from rlengine.runs.scoring import Scoring
from rlengine.support.progress import progress

TRIAL = 0.1  # seconds in this process, from which the time of the rest is estimated
WORTH_SPREADING = 2.0  # seconds. New processes take about one to start.


@dataclass(frozen=True, eq=False)
class Task:
    """One seed's run, with all that another process needs to make it."""

    runner: PythonRunner
    scoring: Scoring
    checkpoints: np.ndarray
    snapshots: bool
    seed: int
    asked_at: list[int]  # the checkpoints at which its agent is questioned

    def __call__(self, after_episode: Callable[[], None] = lambda: None) -> Run:
        with seeding.libraries_seeded(self.seed):
            run = self.runner.start(self.seed)
            run.after_episode = after_episode
            score = self._score if self.scoring.wanted else None
            finish(self.runner, run, self.checkpoints, score, self.snapshots)
            if self.asked_at:
                run.notes |= notes_on_changes(self.runner.start(self.seed, quiet=True), run)
        # Without the student's objects, which could not be sent back.
        return Run(**{field.name: getattr(run, field.name) for field in fields(Run)})

    def _score(self, run: PythonRun, tables: np.ndarray, stops: np.ndarray) -> list[float]:
        # Any draws inside libraries are kept apart from those of the run.
        with seeding.libraries_seeded(self.seed, seeding.Purpose.TEST, run.episode):
            greedy = self.scoring.greedy
            if greedy and run.episode in self.asked_at and (reason := objection(run, greedy)):
                raise Unscorable(reason)
            return self.scoring.in_python(run, tables, stops)


def run_in_python(jobs: Sequence[Job], explain: Callable[[], None], quiet: bool) -> list[Results]:
    """Each job's results.

    `explain` is called after the first episode, so that a plain bug is not reported as slowness.
    """
    everything, rows, tasks = [], [], []
    for job in jobs:
        runner = PythonRunner.of(job)
        scoring = Scoring.of(job, habit_of(job))
        results = Results.empty(job, scoring, compiled=False)
        everything.append(results)
        asked = interviews(job, range(len(job.seeds)))
        for row, seed in enumerate(job.seeds):
            rows.append((results, row))
            stops = [stop for which, stop in asked if which == row]
            tasks.append(Task(runner, scoring, job.checkpoints, job.snapshots, seed, stops))
    # What a function prints should appear as it goes, and in order, so it stays in this process.
    may_spread = not any("print" in job.names_in_code for job in jobs)
    for (results, row), run in zip(rows, _run_all(tasks, explain, may_spread, quiet), strict=True):
        results.store(row, run)
    return everything


class TooSlowHere(BaseException):
    """Abandons a run that has only just begun, to start it again elsewhere."""


def _run_all(
    tasks: Sequence[Task], explain: Callable[[], None], may_spread: bool, quiet: bool
) -> Iterator[Run]:
    """Each task's run, in order."""
    if not tasks:
        return
    import joblib  # slow to import

    may_spread = may_spread and joblib.effective_n_jobs(-1) > 1
    total = sum(int(task.checkpoints[-1]) for task in tasks)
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
        for run in _elsewhere(tasks[done:]):
            yield run
            done += 1
            played = sum(int(task.checkpoints[-1]) for task in tasks[:done])
            report(played, total)
        for task in tasks[done:]:
            yield task(after_episode)


def _elsewhere(tasks: Sequence[Task]) -> Iterator[Run]:
    """Runs from other processes, up to the first task that fails or cannot be sent.

    The caller runs that one itself, where an error shows the lines of the student's cells.
    """
    import joblib

    if tasks:
        workers = joblib.Parallel(-1, return_as="generator", max_nbytes=None)
        with suppress(Exception):
            yield from workers(joblib.delayed(task)() for task in tasks)
