"""Training while a student waits at a slider."""

from dataclasses import dataclass

import rlengine
from rlengine import Algorithm, Env, Job, Problem, environments
from rlkit.results import Runs
from rlkit.training import job_for, runs_of
from rlkit.widgets.parts.latest_definition import latest


@dataclass(frozen=True)
class Budget:
    """The most that is trained in plain Python. None leaves the job's own number."""

    seeds: int | None = 2
    episodes: int | None = 200


SMALL = Budget()


def problem_of(env: Env) -> Problem:
    """The environment as it is now, whatever happens to the caller's while the widget lives."""
    return Problem(environments.private_copy(env))


def train_live(
    algorithm: Algorithm, problem: Problem, arguments: dict[str, object], budget: Budget = SMALL
) -> tuple[Runs, str]:
    """Train the algorithm's latest version. If that is slow, keep to the budget, and say so."""

    def cut_down(job: Job) -> Job:
        episodes = min(job.episodes, budget.episodes or job.episodes)
        less = {"seeds": job.seeds[: budget.seeds], "episodes": episodes}
        fewer_tests = {"checkpoints": 5, "test_episodes": 5}
        chosen = fewer_tests | arguments | less
        if episodes < job.episodes:
            chosen |= fewer_tests
        return job_for(job.algorithm, problem, chosen)

    notes: list[str] = []
    job = job_for(latest(algorithm), problem, arguments)
    results = rlengine.run([job], say=notes.append, when_slow=cut_down, quiet=True)
    (runs,) = runs_of(results, say=notes.append)
    if runs.returns.size < len(job.seeds) * job.episodes:
        notes.insert(0, f"Only {len(runs.seeds)} runs of {runs.checkpoints[-1]:,} episodes.")
    return runs, " ".join(notes)
