"""Training an algorithm from many seeds, with one set of settings or many, and testing a policy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from inspect import isfunction, signature
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

import rlengine
from rlengine import (
    Algorithm,
    Env,
    Job,
    Problem,
    Results,
    environments,
    isolation,
    must_fit,
    name_of,
    policies,
    seeding,
)
from rlkit._support import grids, provenance
from rlkit._support.arguments import whole
from rlkit._support.jobs import checked_job
from rlkit._support.scored_policy import FORM, Policy, with_policy
from rlkit._support.settings import OF_TRAIN
from rlkit.results import Runs, Sweep

Decorated = TypeVar("Decorated", bound=Algorithm)


def train(
    algorithm: Algorithm,
    env: Env,
    /,
    *,
    episodes: int,
    seeds: int | Iterable[int] = 1,
    checkpoints: int | Iterable[int] = 20,
    snapshots: bool = False,
    initial_q: ArrayLike = 0.0,
    compiled: bool = True,
    test_episodes: int = 20,
    **settings: Any,
) -> Runs:
    """Run `algorithm(env, Q, rng, **settings)` once per episode, from each seed.

    For each seed, the result is that of this loop, on a fresh copy of all that it could change::

        env, rng = rlkit.seeded(env, seed)
        Q = np.zeros((env.observation_space.n, env.action_space.n))
        for episode in range(episodes):
            algorithm(env, Q, rng, **settings)

    The only difference is that an action which the environment forbids starts at −inf.

    Args:
        algorithm: a function that plays one episode and changes Q in place.
        env: an environment with discrete actions, or a registered id. It is left as it was.
        episodes: the length of each run.
        seeds: how many, counting from 0, or which.
        checkpoints: how many times to score the policy, or after which episodes. 0 saves that work.
        snapshots: whether to keep Q at each checkpoint.
        initial_q: the number, or the (S, A) table, that Q starts from. −inf forbids an action.
            With `scored_by`, it may be weights of any shape.
        compiled: False runs plain Python on the real environment.
        test_episodes: how many episodes make one score, where no model gives it exactly.
        settings: the algorithm's own. A number may be a schedule: a `linear_decay`, or a
            function whose one argument is named `episode`.

    >>> from rlkit import sarsa
    >>> train(sarsa, "Taxi-v4", episodes=100, seeds=3, alpha=0.1, epsilon=0.1, gamma=0.99).Q.shape
    (3, 500, 6)
    """
    job = checked_job(
        algorithm,
        Problem(env),
        settings,
        episodes=episodes,
        seeds=seeds,
        checkpoints=checkpoints,
        snapshots=snapshots,
        initial_q=initial_q,
        compiled=compiled,
        test_episodes=test_episodes,
    )
    (runs,) = runs_of(rlengine.run([job]))
    return runs


def sweep(
    algorithm: Algorithm,
    env: Env,
    grid: grids.Grid,
    /,
    *,
    samples: int | None = None,
    search_seed: int = 0,
    **shared: Any,
) -> Sweep:
    """`train` once for every combination of the values in `grid`, on all cores.

    With `samples`, train for so many random combinations instead; a value list may then be a
    SciPy distribution. The other arguments are those of `train`. To use a Dask cluster, make
    the call inside `with joblib.parallel_config(backend="dask")`.

    >>> from rlkit import sarsa
    >>> result = sweep(sarsa, "Taxi-v4", {"alpha": [0.1, 0.5]}, episodes=9, epsilon=0.1, gamma=1)
    >>> result.table.alpha.tolist()
    [0.1, 0.5]
    """
    choices = grids.combinations(grid, samples, search_seed)
    if twice := grid.keys() & shared.keys():
        raise TypeError(f"{min(twice)} is both in the grid and fixed. Leave out one of the two.")
    # Seeds given as an iterator would be used up by the first choice.
    shared = {name: tuple(x) if isinstance(x, Iterator) else x for name, x in shared.items()}

    problem = Problem(environments.private_copy(env))
    jobs = []
    for choice in choices:  # all are checked before any is run
        jobs.append(job_for(algorithm, problem, shared | choice))
        must_fit(len(choices) * jobs[-1].n_bytes, "Ask for fewer settings, seeds or episodes.")
    results = runs_of(rlengine.run(jobs))

    recorded = [
        {
            name: runs.settings.get(name, provenance.plain_data(value))
            for name, value in choice.items()
        }
        for runs, choice in zip(results, choices, strict=True)
    ]
    has_functions = any(isfunction(x) for choice in choices for x in choice.values())
    return Sweep(recorded, results, choices if has_functions else None)


def memory(**makers: Callable[[tuple[int, ...]], np.ndarray]) -> Callable[[Decorated], Decorated]:
    """Declare the arrays that an algorithm keeps between episodes, besides `Q`.

    Each is made by a function of Q's shape. Every run gets its own copy, passed by name.

    >>> @memory(visits=np.zeros)
    ... def counting(env, Q, rng, visits, epsilon): ...
    """
    for name, maker in makers.items():
        if not callable(maker):
            raise TypeError(f"memory needs a function of Q's shape, as in {name}=np.zeros.")

    def declare(algorithm: Decorated) -> Decorated:
        algorithm.memory = getattr(algorithm, "memory", {}) | makers  # type: ignore[attr-defined]
        return algorithm

    return declare


def scored_by(policy: Policy) -> Callable[[Decorated], Decorated]:
    """Declare which policy is scored, where that is not the greedy policy of a table.

    `policy(Q, observation)` gives each action's probability, or one action. After those two it may
    take any of the algorithm's settings and memory, by name. `initial_q` may then have any shape,
    and the observations may be continuous.

    >>> def softmax(Q, observation, temperature):
    ...     weights = np.exp(Q @ observation / temperature)
    ...     return weights / weights.sum()
    >>> @scored_by(softmax)
    ... def reinforce(env, Q, rng, alpha, temperature): ...
    """
    if not callable(policy) or next(iter(signature(policy).parameters), "") == "env":
        raise TypeError(f"Write @rlkit.scored_by(policy), with a function {FORM}. Got {policy!r}.")
    return lambda algorithm: with_policy(algorithm, policy)


def evaluate(env: Env, policy: policies.ByState, *, episodes: int, seed: int = 0) -> np.ndarray:
    """Each episode's return, when a policy plays a copy of the real environment.

    The policy may be anything that `expected_return` takes, and also a function that draws its
    action, or one for continuous observations or actions. `seed` fixes all draws but those from a
    generator of the policy's own.

    >>> evaluate("CliffWalking-v1", lambda s: 0 if s == 36 else 2 if s == 35 else 1, episodes=2)
    array([-13., -13.])
    """
    episodes, seed = whole("episodes", episodes), whole("seed", seed, least=0)
    must_fit(8 * episodes, "Ask for fewer episodes.")
    env = isolation.seal(isolation.ready_to_seal(environments.make(env))).open(seeding.Chance(seed))
    with seeding.libraries_seeded(seed):
        seeding.reseed(env, seed)
        choose = policies.chooser(policy, env, seeding.attach(env, seeding.test_streams(seed, 0)))
        return np.array([policies.whole_return(env, choose) for _ in range(episodes)])


def seeded(env: Env, seed: int) -> tuple[gym.Env, np.random.Generator]:
    """A copy of the environment and an agent's generator, just as `train` starts that seed.

    Discrete observations become numbers from 0, and continuous ones arrays of float64.

    >>> env, rng = seeded("Taxi-v4", 0)
    >>> env.reset()[0] == seeded("Taxi-v4", 0)[0].reset()[0]
    True
    """
    seed = whole("seed", seed, least=0)
    env = environments.make(env)
    render_mode = "rgb_array" if env.render_mode == "human" else env.render_mode
    return seeding.start(environments.private_copy(env, render_mode), seed)


def job_for(algorithm: Algorithm, problem: Problem, arguments: dict[str, Any]) -> Job:
    """The job that `train` would make of these keyword arguments."""
    if "episodes" not in arguments:
        raise TypeError("Say how long each run is: add episodes=...")
    arguments = (train.__kwdefaults__ or {}) | arguments
    own = {name: arguments.pop(name) for name in OF_TRAIN}
    return checked_job(algorithm, problem, arguments, **own)


def runs_of(everything: Sequence[Results], say: Callable[[str], None] = print) -> list[Runs]:
    """The engine's arrays as `Runs`, with a note if any scores are withheld."""
    built = list(map(_runs, everything))
    withheld = [
        x.unscored for x, results in zip(built, everything, strict=True) if results.unscored
    ]
    if withheld:
        say(f"There are no greedy_returns: {withheld[0]}")
    return built


def _runs(results: Results) -> Runs:
    job, scoring = results.job, results.scoring
    name = name_of(job.algorithm)
    unscored = results.unscored if job.scored else "checkpoints=0 asks for no scores."
    policy = scoring.greedy.name if scoring.greedy else ""
    declared = [job.policy.function] if job.policy else []
    start = job.Q.item(0) if job.has_table and job.Q.min() == job.Q.max() else job.Q
    starts_at_zero = job.has_table and not job.Q.any()
    return Runs(
        algorithm=name,
        settings=job.settings.record | ({} if starts_at_zero else {"initial_q": start}),
        seeds=job.seeds,
        Q=results.Q,
        returns=results.returns,
        lengths=results.lengths,
        checkpoints=job.checkpoints,
        greedy_returns=np.full_like(results.scores, np.nan) if unscored else results.scores,
        snapshots=results.snapshots,
        memory=results.arrays,
        mdp=job.problem.mdp,
        compiled=results.compiled,
        environment=provenance.environment_of(job.problem.env),
        source=provenance.source_of(job.algorithm, *declared),
        versions=provenance.versions(),
        test_episodes=None if job.problem.mdp else job.test_episodes,
        allowed=scoring.allowed,
        unscored=unscored and f"{name} cannot be scored, since {unscored}",
        policy=name_of(*declared) if declared else policy,
    )
