"""Running an algorithm as machine code, on a simulator of the environment."""

from dataclasses import dataclass, replace

import numpy as np

from rlengine.compiler import rng, simulator
from rlengine.compiler.building import Call, Loop, Target, build
from rlengine.compiler.loop import Progress, play
from rlengine.compiler.rewrites import Circumstances
from rlengine.interface import seeding
from rlengine.model.classics import Arms, Classic
from rlengine.model.mdp import World
from rlengine.runs.job import Job
from rlengine.runs.run import Run, Stops

BATCH_BYTES = 1 << 20


@dataclass(kw_only=True)
class CompiledRun(Run):
    words: np.ndarray  # the states of its random streams


@dataclass(frozen=True, eq=False)
class CompiledRunner:
    job: Job
    world: World | Classic
    loop: Loop
    target: Target
    rules: simulator.Rules
    stride: int

    @classmethod
    def of(cls, job: Job, world: World | Classic) -> "CompiledRunner":
        """Compile the job's algorithm if that has not been done, or raise `CannotCompile`."""
        blank = job.blank
        rules = simulator.rules_of(world, job.problem.n_states, with_masks=bool(job.mask_key))
        target = _target(job, rules)
        names = [*job.settings.record, *blank.arrays]
        call = Call(job.algorithm, "env, Q, rng", job.settings, blank.arrays, names)
        counts = np.empty(0, np.int64)
        run = Progress(blank.Q, np.empty((3, rng.WORDS), np.uint64), np.empty(0), counts, 0, 0)
        timetable, arrays = job.settings.numbers.timetable, tuple(blank.arrays.values())
        example = rules, timetable, run, arrays, counts, np.empty((0, 0))
        return cls(job, world, build(play, call, target, example), target, rules, _stride(job))

    def rules_for(self, seed: int) -> simulator.Rules:
        laws = self.rules.world
        if isinstance(laws, Arms) and isinstance(self.world, Classic) and self.world.means_for:
            return self.rules._replace(world=laws._replace(means=self.world.means_for(seed)))
        return self.rules

    def start(self, seed: int) -> CompiledRun:
        words = rng.words_of(seeding.streams(seed))
        return CompiledRun(**vars(self.job.blank.copy(seed)), words=words)

    def advance(self, run: CompiledRun, stops: Stops) -> np.ndarray:
        tables = np.empty((len(stops), *run.Q.shape))
        run.steps = self.loop.run(
            self.rules_for(run.seed),
            self.job.settings.numbers.timetable,
            Progress(run.Q, run.words, run.returns, run.lengths, run.episode, run.steps),
            tuple(run.arrays.values()),
            np.asarray(stops, np.int64),
            tables.reshape(len(stops), -1),
        )
        run.episode = int(stops[-1])
        return tables

    def cut_at(self, steps: int) -> "CompiledRunner":
        """The same runner, except that it raises when an episode goes beyond so many steps."""
        return replace(self, rules=self.rules._replace(longest=min(steps, self.rules.longest)))


def _stride(job: Job) -> int:
    """Many checkpoints at a time, since threads take turns whenever they are back in Python."""
    size = job.Q.nbytes
    if job.policy:
        if job.blank.arrays.keys() & job.policy.names:  # it needs them as they are at each one
            return 1
        size = max(size, 8 * job.problem.n_actions * (job.problem.n_states or 1))
    return max(1, BATCH_BYTES // size)


def _target(job: Job, rules: simulator.Rules) -> Target:
    arrays = {"Q": job.Q} | job.blank.arrays
    tables = [name for name, x in arrays.items() if x.shape[1:] == (job.problem.n_actions,)]
    # A `tuple(...)` needs a length while compiling. Students make one of an observation's bins.
    guesses_tuples = isinstance(rules.space, simulator.Box) and "tuple" in job.names_in_code
    n_entries = len(rules.space.low) if guesses_tuples else 0  # type: ignore[union-attr]
    mask_type = rules.masks.arrays.dtype.descr if rules.masks else None
    return Target(
        n_actions=job.problem.n_actions,
        tables=tuple(tables),
        circumstances=Circumstances(job.mask_key if rules.masks else None, n_entries),
        kinds=(type(rules.world).__name__, rules.bins is None, job.Q.ndim, mask_type),
    )
