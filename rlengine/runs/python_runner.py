"""Running an algorithm in plain Python on the real environment, which defines what is right."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlengine.interface import seeding
from rlengine.interface.isolation import Capsule, ready_to_seal, seal
from rlengine.interface.seeding import Chance
from rlengine.runs.episode import Algorithm, Episode
from rlengine.runs.job import Job, ScoredPolicy
from rlengine.runs.run import DIVERGED, Run, Stops
from rlengine.runs.settings import Numbers

HUGE = 1e100
BLOWN_UP = f"The values being learned hold NaN, or numbers beyond {HUGE:g}. {DIVERGED}"


class Belongings(NamedTuple):
    """All that the student's code can reach and change. Every run has its own copy."""

    env: gym.Env
    algorithm: Algorithm
    policy: ScoredPolicy | None
    constants: dict[str, object]


@dataclass(kw_only=True)
class PythonRun(Run):
    """A run with its own copy of the student's objects."""

    env: Episode
    rng: np.random.Generator
    algorithm: Algorithm
    policy: ScoredPolicy | None
    constants: dict[str, object]
    numbers: Numbers
    after_episode: Callable[[], None] = lambda: None

    def last_settings(self) -> dict[str, object]:
        """All that the algorithm was passed by name in the last episode played."""
        last = max(self.episode - 1, 0)
        numbers = self.numbers.at(last, self.steps - int(self.lengths[last]))
        return {**self.arrays, **self.constants, **numbers}

    def spare(self) -> "PythonRun":
        """A silent copy of the run as it stands, with other random numbers, to try things on."""
        chance = Chance(self.seed, seeding.Purpose.SPARE)
        belongings = Belongings(ready_to_seal(self.env.env), self.algorithm, None, self.constants)
        own = seal(belongings).open(chance, quiet=True)
        streams = seeding.Streams(*(chance.like(np.random.Generator) for _ in range(3)))
        return replace(
            self,
            **vars(self.copy(self.seed)),
            env=Episode(own.env),
            rng=seeding.attach(own.env, streams),
            algorithm=own.algorithm,
            constants=own.constants,
        )


@dataclass(frozen=True, eq=False)
class PythonRunner:
    """It holds nothing of the student's but a capsule, so it can be sent to another process."""

    capsule: Capsule[Belongings]
    numbers: Numbers
    blank: Run
    allowed: np.ndarray | None
    stride = 1

    @classmethod
    def of(cls, job: Job) -> "PythonRunner":
        env = ready_to_seal(job.problem.env)
        capsule = seal(Belongings(env, job.algorithm, job.policy, job.settings.constants))
        mdp = job.problem.mdp
        allowed = mdp.allowed if mdp and not mdp.allowed.all() else None
        return cls(capsule, job.settings.numbers, job.blank, allowed)

    def start(self, seed: int, quiet: bool = False) -> PythonRun:
        """A run before its first episode. If it is `quiet`, its code prints nothing."""
        own = self.capsule.open(Chance(seed), quiet)
        env, rng = seeding.start(own.env, seed)
        return PythonRun(
            **vars(self.blank.copy(seed)),
            env=Episode(env, allowed=self.allowed),
            rng=rng,
            algorithm=own.algorithm,
            policy=own.policy,
            constants=own.constants,
            numbers=self.numbers,
        )

    def resume(self, other: Run) -> PythonRun:
        """A silent run whose arrays stand where the other's do."""
        return replace(self.start(other.seed, quiet=True), **vars(other.copy(other.seed)))

    def advance(self, run: PythonRun, stops: Stops) -> np.ndarray:
        tables = np.empty((len(stops), *run.Q.shape))
        for k, stop in enumerate(stops):
            for episode in range(run.episode, stop):
                numbers = self.numbers.at(episode, run.steps)
                try:
                    run.env.play(
                        run.algorithm, run.Q, run.rng, **run.arrays, **run.constants, **numbers
                    )
                except (ArithmeticError, ValueError, RuntimeWarning) as error:
                    if not (np.abs(run.Q[self.blank.Q > -np.inf]) < HUGE).all():
                        error.args = (f"{BLOWN_UP} The error that they led to: {error}",)
                    raise
                run.returns[episode] = run.env.total
                run.lengths[episode] = run.env.length
                run.episode += 1
                run.steps += run.env.length
                run.after_episode()
            tables[k] = run.Q
        return tables
