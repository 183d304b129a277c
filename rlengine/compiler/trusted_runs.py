"""Jobs as machine code, whose results are given out only if the audit finds no fault in them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import joblib
import numpy as np

from rlengine.compiler import audit, self_test
from rlengine.compiler.compiled_runner import CompiledRun, CompiledRunner
from rlengine.compiler.compiled_scoring import CompiledScoring
from rlengine.compiler.refusals import CannotCompile, Doubt
from rlengine.compiler.threads import Brake, in_threads
from rlengine.interface.environments import EndlessEpisodeError
from rlengine.runs import asking
from rlengine.runs.episode import name_of
from rlengine.runs.job import Job
from rlengine.runs.python_runner import PythonRunner
from rlengine.runs.results import Results
from rlengine.runs.run import Score, Unscorable, finish
from rlengine.runs.scoring import Greedy, Scoring
from rlengine.support import memory
from rlengine.support.progress import progress

DIALS = "alpha", "epsilon", "gamma"  # settings that do not change what an agent goes by


def attempt_all(jobs: Sequence[Job], quiet: bool) -> list[Results | str]:
    """Each job's compiled results, or why there are none."""
    cores = joblib.cpu_count()  # it knows about containers' quotas
    brakes = [Brake() for _ in jobs]
    if len(jobs) == 1:
        return [_attempt(jobs[0], cores, brakes[0])]
    # Through joblib, so that a sweep runs on a cluster if one is configured.
    threads = min(cores, 2 * -(-cores // len(jobs)))
    calls = (joblib.delayed(_attempt)(job, threads, b) for job, b in zip(jobs, brakes, strict=True))
    attempts = []
    with progress("Settings", quiet) as report:
        try:
            for attempt in joblib.Parallel(-1, prefer="threads", return_as="generator")(calls):
                attempts.append(attempt)
                report(len(attempts), len(jobs))
        except BaseException:
            for brake in reversed(brakes):
                brake.pull()
            raise
    return attempts


def _attempt(job: Job, threads: int, brake: Brake) -> Results | str:
    world = job.problem.simulated
    if isinstance(world, str):
        return world
    if fault := self_test.fault(self_test.checks):
        return fault
    try:
        return _trusted(CompiledRunner.of(job, world), threads, brake)
    except CannotCompile as reason:
        blame = f"{name_of(job.algorithm)} is not compiled: {reason}."
        return self_test.fault(self_test.loops) or blame


@dataclass
class Audited:
    """What audits have seen of some machine code on one world, so that a slider needs no more."""

    seen: audit.Seen = field(default_factory=audit.Seen)
    failure: str = ""


@dataclass
class Asked:
    """The same for the questions put to one agent. One that has raised a doubt is always asked."""

    seen: audit.Seen = field(default_factory=audit.Seen)
    habit: Greedy | Unscorable | None = None
    is_doubted: bool = False


@lru_cache(maxsize=256)
def _audited(loop: str, scoring_loop: str, world: bytes) -> Audited:
    return Audited()


@lru_cache(maxsize=256)
def _asked(loop: str, world: bytes, settings: Hashable) -> Asked:
    return Asked()


def _trusted(runner: CompiledRunner, threads: int, brake: Brake) -> Results:
    """Run each seed and score it. Then hold the runs against Python, and question the agent."""
    job, loop, world = runner.job, runner.loop.digest, runner.world.digest
    asked = _asked(loop, world, _all_but_the_dials(job))
    asked.habit = asked.habit or asking.habit_of(job)
    results = Results.empty(job, Scoring.of(job, asked.habit), compiled=True)
    score = _score(results.scoring, runner, brake)
    audited = _audited(loop, score.loop.digest if isinstance(score, CompiledScoring) else "", world)
    if audited.failure:
        raise CannotCompile(audited.failure)

    first = _fill(results, runner, score, threads, brake)

    seen = audit.Seen.in_(results)
    if seen.exceeds(audited.seen):
        try:
            audit.check(results, runner)
            if isinstance(score, CompiledScoring):
                score.audit(first)
        except CannotCompile as reason:
            audited.failure = str(reason)
            raise
        audited.seen |= seen
    greedy = results.scoring.greedy
    if greedy and (asked.is_doubted or seen.exceeds(asked.seen)):
        results.unscored = _objection(results, runner, greedy)
        asked.is_doubted |= bool(results.unscored)
        asked.seen |= seen
    return results


def _score(scoring: Scoring, runner: CompiledRunner, brake: Brake) -> Score[CompiledRun] | None:
    if not scoring.wanted:
        return None
    if scoring.mdp and scoring.greedy:
        return lambda run, tables, stops: scoring.of_tables(tables, brake.flag)
    return CompiledScoring.of(scoring, runner)


def _fill(
    results: Results,
    runner: CompiledRunner,
    score: Score[CompiledRun] | None,
    threads: int,
    brake: Brake,
) -> CompiledRun:
    """Make every run, and return the first. If one fails, Python gets to say why."""
    job = results.job
    first = runner.start(job.seeds[0])

    def one(row: int) -> None:
        run = runner.start(job.seeds[row]) if row else first
        try:
            finish(runner, run, job.checkpoints, score, job.snapshots)
        except (InterruptedError, EndlessEpisodeError):
            raise
        except Exception as error:
            raise RunFailed(run, error) from None
        results.store(row, run)

    try:
        in_threads(one, len(job.seeds), threads, brake, memory.watch(job.n_bytes))
        return first
    except RunFailed as failed:
        run, error = failed.run, failed.error
    # Outside the handler, so that the student's error has no other in its traceback.
    audit.replay_failure(run, runner)
    if run.episode and isinstance(score, CompiledScoring):
        score.audit(run)
    is_doubt = isinstance(error, Doubt)
    raise CannotCompile(error if is_doubt else "it fails as machine code, not in Python")


class RunFailed(Exception):
    def __init__(self, run: CompiledRun, error: Exception) -> None:
        self.run = run
        self.error = error


def _objection(results: Results, runner: CompiledRunner, greedy: Greedy) -> str:
    """Play a few runs again, if possible ones that have learned, and question their agents."""
    job = results.job
    learned = [row for row, Q in enumerate(results.Q) if (Q != job.blank.Q).any()]
    slow = PythonRunner.of(job)
    for row, stop in sorted(asking.interviews(job, learned or [0]), reverse=True):
        run = runner.start(job.seeds[row])
        runner.advance(run, [stop])
        if reason := asking.objection(slow.resume(run), greedy):
            return reason
    return ""


def _all_but_the_dials(job: Job) -> Hashable:
    """What is not in the machine code, and might change the scoring or the agent's habits."""
    numbers = job.settings.numbers
    rows = zip(numbers.kinds, *numbers.timetable, strict=True)
    courses = [np.r_[values[[0, -1]], decay] for name, values, decay in rows if name not in DIALS]
    arrays = [*courses, *job.blank.arrays.values(), job.blank.Q]
    contents = tuple(hash(array.tobytes()) for array in arrays)
    return contents, job.scored, job.has_table, job.policy is None
