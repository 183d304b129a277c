"""Training while a student waits at a slider."""

from typing import Any

from rlkit import interface
from rlkit.job import plan
from rlkit.runs import Runs
from rlkit.settings import Algorithm
from rlkit.training import execute
from rlkit.widgets.parts.latest_definition import latest

SLOW_SEEDS, SLOW_EPISODES = 2, 200


def train_live(
    algorithm: Algorithm, env: interface.Env, model: Any = None, /, **settings: Any
) -> tuple[Runs, str]:
    """Train the algorithm's latest version. If that is slow, do less, and return a note."""
    job, note = plan(latest(algorithm), env, model, **settings), ""
    if job.why_slow:
        seeds, episodes = job.seeds[:SLOW_SEEDS], min(settings["episodes"], SLOW_EPISODES)
        note = f"Only {len(seeds)} runs of {episodes} episodes, on the real environment. "
        note += job.why_slow
        less: Any = {"seeds": seeds, "episodes": episodes, "checkpoints": 5, "test_episodes": 5}
        job = plan(job.algorithm, env, model, **settings | less)
    return execute(job, quiet=True), note
