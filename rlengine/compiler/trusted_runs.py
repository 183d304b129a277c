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
from rlengine.compiler.threads import Stop, in_threads
from rlengine.interface.environments import EndlessEpisodeError
from rlengine.runs import asking
from rlengine.runs.episode import name_of
from rlengine.runs.job import Job
from rlengine.runs.python_runner import PythonRunner
from rlengine.runs.results import Results
from rlengine.runs.run import Score, finish
from rlengine.runs.scoring import Scoring
from rlengine.support import memory
from rlengine.support.progress import progress

DIALS = "alpha", "epsilon", "gamma"  # settings that do not change what an agent goes by


def attempt_all(jobs: Sequence[Job], quiet: bool) -> list[Results | str]:
    """Each job's compiled results, or why there are none."""
    cores = joblib.cpu_count()  # it knows about containers' quotas
    stops = [Stop() for _ in jobs]
    if len(jobs) == 1:
        return [_attempt(jobs[0], cores, stops[0])]
    # Through joblib, so that a sweep runs on a cluster if one is configured.
    threads = min(cores, 2 * -(-cores // len(jobs)))
    calls = (joblib.delayed(_attempt)(job, threads, s) for job, s in zip(jobs, stops, strict=True))
    attempts = []
    with progress("Settings", quiet) as report:
        try:
            for attempt in joblib.Parallel(-1, prefer="threads", return_as="generator")(calls):
                attempts.append(attempt)
                report(len(attempts), len(jobs))
        except BaseException:
            for stop in reversed(stops):
                stop()
            raise
    return attempts


def _attempt(job: Job, threads: int, stop: Stop) -> Results | str:
    world = job.problem.simulated
    if isinstance(world, str):
        return world
    if fault := self_test.fault(self_test.checks):
        return fault
    try:
        return _trusted(CompiledRunner.of(job, world), threads, stop)
    except CannotCompile as reason:
        blame = f"{name_of(job.algorithm)} is not compiled: {reason}."
        return self_test.fault(self_test.loops) or blame


@dataclass
class Memo:
    """What is known of one function on one world, so that a slider is examined only once."""

    seen: audit.Seen = field(default_factory=audit.Seen)
    failure: str = ""  # of the audit
    scoring: Scoring | None = None
    unscored: str = ""


@lru_cache(maxsize=256)
def _memo(key: Hashable) -> Memo:
    return Memo()


def _trusted(runner: CompiledRunner, threads: int, stop: Stop) -> Results:
    """Run each seed and score it, and then hold the runs against Python."""
    job = runner.job
    agent = _memo((runner.loop.digest, runner.world.digest, _all_but_the_dials(job)))
    agent.scoring = agent.scoring or asking.scoring_of(job, PythonRunner.of(job))
    results = Results.empty(job, agent.scoring, compiled=True)
    score = _score(results.scoring, runner, stop)
    scorer = score.loop.digest if isinstance(score, CompiledScoring) else ""
    code = _memo((runner.loop.digest, runner.world.digest, scorer))
    if code.failure:
        raise CannotCompile(code.failure)

    first = _fill(results, runner, score, threads, stop)

    seen = audit.Seen.in_(results)
    if seen.exceeds(code.seen):
        try:
            audit.check(results, runner)
            if isinstance(score, CompiledScoring):
                score.audit(first)
        except CannotCompile as reason:
            code.failure = str(reason)
            raise
        code.seen |= seen
    if score and not agent.unscored and (job.policy or seen.exceeds(agent.seen)):
        agent.unscored = _objection(results, runner)
        agent.seen |= seen
    results.unscored = results.unscored or agent.unscored
    return results


def _score(scoring: Scoring, runner: CompiledRunner, stop: Stop) -> Score[CompiledRun] | None:
    if not scoring.wanted:
        return None
    if scoring.mdp and scoring.greedy:
        return lambda run, tables, stops: scoring.of_tables(tables, stop.flag)
    return CompiledScoring.of(scoring, runner)


def _fill(
    results: Results,
    runner: CompiledRunner,
    score: Score[CompiledRun] | None,
    threads: int,
    stop: Stop,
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
        in_threads(one, len(job.seeds), threads, stop, memory.watch(job.n_bytes))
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


def _objection(results: Results, runner: CompiledRunner) -> str:
    """Play a few runs again, if possible ones that have learned, and question their agents."""
    job = results.job
    learned = [row for row, Q in enumerate(results.Q) if (Q != job.blank.Q).any()]
    if job.policy and learned:
        return ""
    slow = PythonRunner.of(job)
    for row, stop in sorted(asking.interviews(learned or [0], job.checkpoints), reverse=True):
        run = runner.start(job.seeds[row])
        runner.advance(run, [stop])
        if reason := asking.objection(slow.resume(run), results.scoring, slow):
            return reason
    return ""


def _all_but_the_dials(job: Job) -> Hashable:
    """What is not in the machine code, and might change the scoring or the agent's habits."""
    numbers = job.settings.numbers
    rows = zip(numbers.kinds, *numbers.timetable, strict=True)
    courses = [np.r_[values[[0, -1]], decay] for name, values, decay in rows if name not in DIALS]
    arrays = [*courses, *job.settings.arrays.values(), np.isneginf(job.Q)]
    contents = tuple(hash(array.tobytes()) for array in arrays)
    return contents, job.scored, job.has_table, job.policy is None, job.test_episodes
