"""Running an algorithm as machine code, on a simulator of the environment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlkit._engine.compiler import rng, simulator
from rlkit._engine.compiler.loop import Loop, Progress, compile_loop
from rlkit._engine.job import Job
from rlkit._engine.runner import Origin, Run
from rlkit._engine.settings import Timetable
from rlkit._model import seeding
from rlkit._model.mdp import World

BATCH_BYTES = 1 << 20


@dataclass(kw_only=True)
class CompiledRun(Run):
    words: np.ndarray  # the states of its random streams


@dataclass(frozen=True, eq=False)
class CompiledRunner:
    loop: Loop
    rules: simulator.Rules
    timetable: Timetable
    origin: Origin

    @classmethod
    def of(cls, job: Job, origin: Origin, world: World, reads_mask: bool) -> "CompiledRunner":
        """Compile the job's algorithm if that has not been done, or raise `CannotCompile`."""
        rules = simulator.rules_of(world, reads_mask)
        mask_key = world.mask_key if reads_mask else None
        loop = compile_loop(job.algorithm, job.settings, origin, rules, mask_key)
        return cls(loop, rules, job.settings.numbers.timetable, origin)

    @property
    def stride(self) -> int:
        # Many checkpoints at a time, since threads take turns whenever they are back in Python.
        return max(1, BATCH_BYTES // self.origin.Q.nbytes)

    def start(self, seed: int) -> CompiledRun:
        return CompiledRun(**vars(self.origin.run(seed)), words=rng.words_of(seeding.streams(seed)))

    def advance(self, run: CompiledRun, stops: Sequence[int] | np.ndarray) -> np.ndarray:
        tables = np.empty((len(stops), *run.Q.shape))
        progress = Progress(run.Q, run.words, run.returns, run.lengths, run.episode, run.steps)
        arrays = tuple(run.arrays.values())
        episodes = np.asarray(stops, np.int64)
        run.steps = self.loop.play(self.rules, self.timetable, progress, arrays, episodes, tables)
        run.episode = int(stops[-1])
        return tables

    def cut_at(self, steps: int) -> "CompiledRunner":
        """The same runner, except that it raises when an episode goes beyond so many steps."""
        return replace(self, rules=self.rules._replace(longest=min(steps, self.rules.longest)))
