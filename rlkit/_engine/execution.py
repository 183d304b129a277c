"""Carrying out jobs. This is the one place that chooses a runner, falls back, and says so."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from rlkit._engine import provenance
from rlkit._engine.audit import Auditor, Verdict
from rlkit._engine.compiled_runner import CompiledRun, CompiledRunner
from rlkit._engine.compiler.refusals import CannotCompile, Doubt
from rlkit._engine.dependencies import words_in
from rlkit._engine.episode import EndlessEpisodeError
from rlkit._engine.job import Job
from rlkit._engine.probe import Probe
from rlkit._engine.processes import PythonTask, run_all
from rlkit._engine.python_runner import PythonRunner, libraries_seeded
from rlkit._engine.runner import Finished, Origin, finish
from rlkit._engine.scoring import NEVER_WRITES, ExactScoring, Examiner, Habits, SampledScoring
from rlkit._engine.settings import FRACTIONS, name_of
from rlkit._engine.threads import Stop, in_threads
from rlkit._model.mdp import World
from rlkit._support.progress import progress
from rlkit.results import Runs


def execute(
    jobs: Sequence[Job],
    say: Callable[[str], None] = print,
    when_slow: Callable[[Job], Job] = lambda job: job,
    quiet: bool = False,
) -> list[Runs]:
    """Run each job as machine code where that can be trusted, and otherwise in Python.

    `say` gets the notes for the student, and `when_slow` may cut down a job that falls back.
    With `quiet`, there is no progress bar.
    """
    with libraries_seeded(0):  # so that no audit or probe moves the caller's generators on
        return _execute(jobs, say, when_slow, quiet)


def _execute(
    jobs: Sequence[Job], say: Callable[[str], None], when_slow: Callable[[Job], Job], quiet: bool
) -> list[Runs]:
    attempts = _attempt_all(jobs, quiet)
    slow = {
        i: Setup(when_slow(jobs[i]) if reason else jobs[i])
        for i, reason in enumerate(attempts)
        if isinstance(reason, str)
    }
    reasons = [reason for reason in attempts if isinstance(reason, str) and reason]

    def explain() -> None:
        if reasons:
            say(f"Running on the real environment, which is slower. {reasons[0]}")

    in_python = dict(zip(slow, _run_in_python(list(slow.values()), explain, quiet), strict=True))
    results = [x if isinstance(x, Runs) else in_python[i] for i, x in enumerate(attempts)]
    for runs in [runs for runs in results if runs.unscored][:1]:
        say(f"There are no greedy_returns: {runs.unscored}")
    return results


@lru_cache(maxsize=1024)
def _verdict(loop: str, world: bytes) -> Verdict:
    """The one record for this pair, so that a slider is audited only once."""
    return Verdict()


@lru_cache(maxsize=256)
def _habits(loop: str, world: bytes, settings: Hashable) -> Habits:
    return Habits()


@dataclass
class Setup:
    """What a job's runs have in common, under either runner."""

    job: Job
    habits: Habits = field(default_factory=Habits)

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.job.algorithm, self.job.settings.constants)

    @cached_property
    def reads_mask(self) -> bool:
        world = self.job.problem.world
        return world is not None and world.mask_key is not None and world.mask_key in self.words

    @cached_property
    def origin(self) -> Origin:
        """Actions that the model lacks start at −inf, unless the agent has a mask to tell it."""
        job, world = self.job, self.job.problem.world
        Q = job.Q
        if world and not world.mdp.allowed.all():
            unaware = world.masks.allowed if self.reads_mask and world.masks else True
            Q = np.where(unaware & ~world.mdp.allowed, -np.inf, Q)
        return Origin(Q, job.arrays, job.episodes)

    @cached_property
    def python_runner(self) -> PythonRunner:
        return PythonRunner.of(self.job, self.origin)

    @cached_property
    def examiner(self) -> Examiner:
        assert self.job.problem.world is not None
        return Examiner(self.job.problem.world, self.habits, lambda: self.python_runner)

    @cached_property
    def scoring(self) -> ExactScoring | SampledScoring:
        world = self.job.problem.world
        if world is None:
            return SampledScoring(self.python_runner, self.words, self.job.test_episodes)
        allowed = world.mdp.allowed
        if self.reads_mask and (mask := self.examiner.mask_heeded()) is not None:
            allowed = allowed & mask
        return ExactScoring(world.mdp, None if allowed.all() else allowed)

    def empty_results(self, compiled: bool) -> Runs:
        job, world = self.job, self.job.problem.world
        n, tests = len(job.seeds), len(job.checkpoints)
        start = job.Q.item(0) if job.Q.min() == job.Q.max() else job.Q
        return Runs(
            algorithm=name_of(job.algorithm),
            settings=job.settings.record | ({"initial_q": start} if job.Q.any() else {}),
            seeds=job.seeds,
            Q=np.empty((n, *job.Q.shape)),
            returns=np.empty((n, job.episodes)),
            lengths=np.empty((n, job.episodes), np.int64),
            checkpoints=job.checkpoints,
            greedy_returns=np.empty((n, tests)),
            snapshots=np.empty((n, tests, *job.Q.shape)) if job.snapshots else None,
            memory={name: np.empty((n, *x.shape), x.dtype) for name, x in job.memory.items()},
            mdp=world.mdp if world else None,
            compiled=compiled,
            environment=provenance.environment_of(job.problem.env),
            source=provenance.source_of(job.algorithm),
            versions=provenance.versions(),
            test_episodes=None if world else job.test_episodes,
            allowed=self.scoring.allowed if isinstance(self.scoring, ExactScoring) else None,
        )

    def checked(self, runs: Runs, unscored: str = "") -> Runs:
        """The results, without their scores if those are of a policy that is not the agent's."""
        start = self.origin.Q
        if all(np.array_equal(Q, start) for Q in runs.Q):
            if not Probe(self.python_runner).writes_to_q(max(500, runs.lengths[0, 0])):
                unscored = NEVER_WRITES
        elif runs.mdp and not unscored:
            unscored = self.examiner.hidden_mask(start, runs.Q, runs.allowed)
        if not unscored:
            return runs
        runs.greedy_returns[:] = np.nan
        return replace(runs, unscored=f"{runs.algorithm} cannot be scored, since {unscored}")


def _store(finished: Finished, runs: Runs, row: int) -> None:
    runs.Q[row] = finished.run.Q
    runs.returns[row] = finished.run.returns
    runs.lengths[row] = finished.run.lengths
    runs.greedy_returns[row] = finished.scores
    if runs.snapshots is not None:
        runs.snapshots[row] = finished.snapshots
    for name, array in runs.memory.items():
        array[row] = finished.run.arrays[name]


def _attempt_all(jobs: Sequence[Job], quiet: bool) -> list[Runs | str]:
    """Each job's compiled runs, or why there are none: "" if none were asked for."""
    import joblib  # slow to import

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


def _attempt(job: Job, threads: int, stop: Stop) -> Runs | str:
    world = job.problem.world
    if not job.may_compile:
        return ""
    if world is None:
        return job.problem.why_no_world
    try:
        return _run_compiled(Setup(job), world, threads, stop)
    except CannotCompile as reason:
        return (
            f"{name_of(job.algorithm)} is not compiled: {reason}. Each run has its own copy of "
            "any global that it changes."
        )


class RunFailed(Exception):
    def __init__(self, run: CompiledRun, error: Exception) -> None:
        self.run = run
        self.error = error


def _run_compiled(setup: Setup, world: World, threads: int, stop: Stop) -> Runs:
    """The job's runs as machine code, once the audit has let them pass."""
    job = setup.job
    runner = CompiledRunner.of(job, setup.origin, world, setup.reads_mask)
    verdict = _verdict(runner.loop.digest, world.digest)
    if verdict.failure:
        raise CannotCompile(verdict.failure)
    setup.habits = _habits(runner.loop.digest, world.digest, _mask_settings(job))
    runs = setup.empty_results(compiled=True)
    assert isinstance(setup.scoring, ExactScoring)
    score = setup.scoring.scorer(0, stop.flag)

    def one(row: int) -> None:
        run = runner.start(job.seeds[row])
        try:
            _store(finish(runner, run, job.checkpoints, score, job.snapshots), runs, row)
        except (InterruptedError, EndlessEpisodeError):
            raise
        except Exception as error:
            raise RunFailed(run, error) from None

    failure = None
    try:
        in_threads(one, range(len(job.seeds)), min(threads, len(job.seeds)), stop)
    except RunFailed as failed:
        failure = failed
    if failure:  # outside the handler, so that the student's error has no other in its traceback
        Auditor(runner, setup.python_runner, world).replay_failure(failure.run)
        doubt = isinstance(failure.error, Doubt)
        raise CannotCompile(failure.error if doubt else "it fails as machine code, not in Python")
    if verdict.is_due(runs, setup.origin.Q):
        try:
            Auditor(runner, setup.python_runner, world).audit(runs)
        except CannotCompile as reason:
            verdict.failure = str(reason)
            raise
        verdict.passed(runs, setup.origin.Q)
    return setup.checked(runs)


def _mask_settings(job: Job) -> Hashable:
    """The settings outside the machine code that might hold a mask, or switch one on."""
    numbers = job.settings.numbers.at(0, 0)
    arrays = [*job.settings.arrays.values(), np.isneginf(job.Q)]
    switches = tuple(x for name, x in numbers.items() if name not in FRACTIONS)
    return switches, tuple(hash(array.tobytes()) for array in arrays)


def _run_in_python(setups: list[Setup], explain: Callable[[], None], quiet: bool) -> Iterator[Runs]:
    results = [setup.empty_results(compiled=False) for setup in setups]
    rows = [(i, row) for i, setup in enumerate(setups) for row in range(len(setup.job.seeds))]
    tasks = []
    for setup in setups:
        job = setup.job
        parts = setup.python_runner, setup.scoring, job.checkpoints, job.snapshots
        tasks += [PythonTask(*parts, seed=seed) for seed in job.seeds]
    # What a function prints should appear as it goes, and in order, so it stays in this process.
    may_spread = not any("print" in setup.words for setup in setups)
    unscored = [""] * len(setups)
    for (i, row), finished in zip(rows, run_all(tasks, explain, may_spread, quiet), strict=True):
        _store(finished, results[i], row)
        unscored[i] = unscored[i] or finished.unscored
    return map(Setup.checked, setups, results, unscored)
