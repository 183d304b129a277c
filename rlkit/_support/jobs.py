"""The arguments of `train`, checked and made into a job for the engine."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlengine import Algorithm, Job, Problem, isolation, must_fit, seeding, spaces
from rlkit._support.arguments import whole
from rlkit._support.scored_policy import policy_of
from rlkit._support.settings import read_settings

WEIGHTS = (
    "To learn weights in place of a table, pass them as initial_q, and name their policy with "
    "@rlkit.scored_by."
)


def checked_job(
    algorithm: Algorithm,
    problem: Problem,
    settings: dict[str, Any],
    *,
    episodes: int,
    seeds: int | Iterable[int],
    checkpoints: int | Iterable[int],
    snapshots: bool,
    initial_q: ArrayLike,
    compiled: bool,
    test_episodes: int,
) -> Job:
    """The job, unless an argument is wrong or the results would not fit in memory."""
    cure = "Ask for fewer seeds, episodes or snapshots."
    episodes = whole("episodes", episodes)
    seeds = _seeds(seeds)
    # Before anything is made: returns and lengths for each seed, and each setting's course.
    must_fit(8 * episodes * (2 * len(seeds) + 2 * len(settings) + 3), cure)
    stops = _checkpoints(checkpoints, episodes)
    checked = read_settings(algorithm, settings, episodes)
    makers = getattr(algorithm, "memory", {})
    policy = policy_of(algorithm, [*checked.record, *makers])
    Q = _initial(initial_q, problem, policy is not None)
    makers = isolation.seal(makers).open(seeding.Chance(0)) if makers else {}
    job = Job(
        algorithm=algorithm,
        policy=policy,
        problem=problem,
        settings=checked,
        seeds=tuple(seeds),
        checkpoints=stops,
        scored=isinstance(checkpoints, Iterable) or checkpoints != 0,
        snapshots=bool(snapshots),
        test_episodes=whole("test_episodes", test_episodes),
        may_compile=bool(compiled),
        Q=Q,
        memory={name: np.asarray(make(Q.shape)) for name, make in makers.items()},
    )
    must_fit(job.n_bytes, cure)
    return job


def _seeds(seeds: int | Iterable[int]) -> range | list[int]:
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return range(whole("seeds", seeds))
    if isinstance(seeds, range) and seeds and min(seeds[0], seeds[-1]) >= 0:
        return seeds
    named = [whole("Each seed", seed, least=0) for seed in seeds]
    if not named or len(set(named)) < len(named):
        raise ValueError(f"seeds must name at least one seed, and each only once, got {named}.")
    return named


def _checkpoints(checkpoints: int | Iterable[int], episodes: int) -> np.ndarray:
    if not isinstance(checkpoints, Iterable) or isinstance(checkpoints, str):
        count = min(whole("checkpoints", checkpoints, least=0), episodes) or 1
        return np.arange(1, count + 1) * episodes // count
    named = [whole("Each checkpoint", episode, least=0) for episode in checkpoints]
    if max(named, default=0) > episodes:
        raise ValueError(f"Checkpoint {max(named)} comes after the last of {episodes} episodes.")
    return np.unique([*named, episodes])


def _initial(initial_q: ArrayLike, problem: Problem, has_policy: bool) -> np.ndarray:
    Q = np.asarray(initial_q)
    if Q.dtype.kind not in "iuf" or np.isnan(Q).any() or not Q.size:
        raise ValueError(
            "initial_q must be a number, or an array of them, and none may be NaN. To start "
            "unknown values at 0, pass np.where(np.isnan(Q), 0, Q)."
        )
    if Q.ndim and (has_policy or problem.n_states is None):
        return np.array(Q, float, order="C")
    try:
        shape = spaces.table_shape(problem.env)
    except ValueError as error:
        raise ValueError(f"{error} {WEIGHTS}") from None
    must_fit(8 * math.prod(shape), f"{shape[0]:,} states are too many for a table. {WEIGHTS}")
    if Q.shape not in ((), shape):
        raise ValueError(f"initial_q must be a number, or a table with shape {shape}. {WEIGHTS}")
    return np.full(shape, Q, float)
