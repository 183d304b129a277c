"""Scores as machine code, for a declared policy or for test episodes in a world without a model."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from rlengine.compiler import loop, rng, simulator
from rlengine.compiler.building import Call, Loop, build
from rlengine.compiler.compiled_runner import CompiledRunner
from rlengine.compiler.refusals import CannotCompile
from rlengine.interface import seeding
from rlengine.runs.episode import name_of
from rlengine.runs.python_runner import PythonRunner
from rlengine.runs.run import Run
from rlengine.runs.scoring import Greedy, Scoring, longest_test

AUDITED_STEPS = 800
MOST_AUDITED_EPISODES = 50


@lru_cache(maxsize=10_000)
def _test_words(seed: int, episode: int) -> np.ndarray:
    return rng.words_of(seeding.test_streams(seed, episode))


@dataclass(frozen=True, eq=False)
class CompiledScoring:
    """Gives the scores that `plain` would give in Python."""

    plain: Scoring
    runner: CompiledRunner
    loop: Loop
    memory: tuple[str, ...]  # the arrays that the policy is passed

    @classmethod
    def of(cls, plain: Scoring, runner: CompiledRunner) -> "CompiledScoring":
        """Compile the job's policy if that has not been done, or raise `CannotCompile`."""
        job = runner.job
        function, names = job.policy or (loop.GREEDY[(plain.greedy or Greedy()).ties], ())
        arrays = {name: array for name, array in job.blank.arrays.items() if name in names}
        call = Call(function, "Q, observation", job.settings, arrays, names)
        counts, cube = np.empty(0, np.int64), np.empty((0, 0, 0))
        moments = loop.Moments(job.Q[None], counts, counts)
        shared = job.settings.numbers.timetable, moments, tuple(arrays.values())
        try:
            if plain.mdp:
                built = build(loop.tabulate, call, runner.target, (*shared, counts, cube))
            else:
                example = runner.rules, *shared, cube.astype(np.uint64), 0, np.empty(0)
                built = build(loop.test, call, runner.target, example)
        except CannotCompile as reason:
            raise CannotCompile(f"in its policy {name_of(function)}, {reason}") from None
        return cls(plain, runner, built, tuple(arrays))

    def __call__(self, run: Run, tables: np.ndarray, stops: np.ndarray) -> list[float]:
        if not self.plain.mdp and self.runner.rules.limit < 0 and len(stops) > 1:
            # With no time limit, each checkpoint has a limit of its own.
            return [self(run, tables[[k]], stops[[k]])[0] for k in range(len(stops))]
        timetable = self.runner.job.settings.numbers.timetable
        last = np.maximum(stops - 1, 0).astype(np.int64)
        steps = np.zeros_like(last)
        if timetable.by_step.any():
            steps = np.where(stops > 0, run.lengths.cumsum()[last] - run.lengths[last], 0)
        arrays = tuple(run.arrays[name].copy() for name in self.memory)
        shared = timetable, loop.Moments(tables, last, steps), arrays
        if self.plain.mdp:
            shares = np.empty((len(stops), len(self.plain.states), self.plain.mdp.n_actions))
            self.loop.run(*shared, self.plain.states, shares)
            return list(map(self.plain.of_shares, shares))
        rules = simulator.limited(self.runner.rules_for(run.seed), longest_test(run, stops[0]))
        words = np.array([_test_words(run.seed, stop) for stop in stops.tolist()])
        scores = np.empty(len(stops))
        self.loop.run(rules, *shared, words, self.plain.episodes, scores)
        return scores.tolist()

    def audit(self, run: Run) -> None:
        """Score a run briefly in both ways. Python's errors are the student's to see."""
        episodes = np.clip(AUDITED_STEPS // run.lengths[run.episode - 1], 2, MOST_AUDITED_EPISODES)
        brief = replace(self, plain=replace(self.plain, episodes=int(episodes)))
        stops = np.array([run.episode])
        twin = PythonRunner.of(self.runner.job).resume(run)
        theirs = brief.plain.in_python(twin, twin.Q[None].copy(), stops)
        try:
            same = np.allclose(brief(run, run.Q[None].copy(), stops), theirs, rtol=1e-9, atol=1e-12)
        except Exception:
            same = False
        if not same:
            raise CannotCompile(f"machine code scored seed {run.seed} otherwise than Python")
