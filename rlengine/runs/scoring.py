"""What a run's policy earns: exactly with a model, and otherwise in test episodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import gymnasium as gym
import numpy as np

from rlengine.interface import environments, masks, seeding
from rlengine.interface.environments import Info, Observation
from rlengine.interface.isolation import ready_to_seal, seal
from rlengine.model import solving
from rlengine.model.drawing import refuse_draws
from rlengine.model.mdp import MDP, World
from rlengine.model.policies import Move, draw, roll_out, shares_of
from rlengine.model.solver_loops import FIRST, LAST, SHARED
from rlengine.runs.job import Job
from rlengine.runs.python_runner import PythonRun
from rlengine.runs.run import Run, Unscorable

LONGEST_TEST = 1_000  # steps, unless training has shown that episodes end later
LONGEST_FIRST_TEST = 20_000  # before training has shown anything
CUT = (
    "Some test episodes did not end, so greedy_returns counts only their first steps. Give the "
    "environment a time limit, as in gym.wrappers.TimeLimit(env, 200)."
)
NO_POLICY = (
    "{name} is no table, so it has no greedy policy. Say which policy the weights stand for, with "
    "@rlkit.scored_by(policy) above the function."
)
TELL_TRAIN = (
    "To forbid actions, pass initial_q=np.where(allowed, 0, -np.inf), or have the environment "
    'give info["action_mask"].'
)


@dataclass(frozen=True)
class Greedy:
    """How an agent reads its table: within which mask of `info`, and how it breaks ties."""

    mask_key: str | None = None
    ties: int = SHARED

    @property
    def name(self) -> str:
        return {SHARED: "", FIRST: "argmax", LAST: "the last of the best"}[self.ties]

    def allowed(self, info: Info, n_actions: int) -> np.ndarray:
        mask = masks.allowed_by(info, self.mask_key, n_actions)
        return np.ones(n_actions, bool) if mask is None else mask

    def best(self, q: np.ndarray, info: Info) -> np.ndarray:
        """The actions that the greedy policy chooses among, for this row of Q."""
        if self.mask_key:
            q = np.where(self.allowed(info, len(q)), q, -np.inf)
        best = np.flatnonzero(q == q.max())
        return {SHARED: best, FIRST: best[:1], LAST: best[-1:]}[self.ties]


@dataclass(frozen=True, eq=False, kw_only=True)
class Scoring:
    """How a job is scored.

    Attributes:
        wanted: whether there are to be any scores.
        unscored: if there are to be none though the job asks for them, why.
        mdp: the model. Without one, a score is the mean of so many `episodes`.
        greedy: the policy to score, or None for the one that the job declares.
        allowed: (S, A), the actions that an exact greedy score chooses among, or None for all.
    """

    wanted: bool = True
    unscored: str = ""
    mdp: MDP | None = None
    episodes: int = 0
    greedy: Greedy | None = None
    allowed: np.ndarray | None = None

    @classmethod
    def of(cls, job: Job, habit: Greedy | Unscorable) -> "Scoring":
        """`habit` is what `asking.habit_of` has found."""
        if not job.scored:
            return cls(wanted=False)
        if job.policy:
            return cls(mdp=job.problem.mdp, episodes=job.test_episodes)
        if not job.has_table:
            return cls(wanted=False, unscored=NO_POLICY.format(name=job.blank.name))
        if isinstance(habit, Unscorable):
            return cls(wanted=False, unscored=str(habit))
        world = job.problem.simulated
        if not isinstance(world, World):
            return cls(episodes=job.test_episodes, greedy=habit)
        allowed = world.mdp.allowed
        if habit.mask_key and world.masks:
            allowed = allowed & world.masks.allowed
        return cls(mdp=world.mdp, greedy=habit, allowed=None if allowed.all() else allowed)

    @cached_property
    def states(self) -> np.ndarray:
        """Those in which any agent can have to act."""
        assert self.mdp
        return np.flatnonzero(solving.reachable(self.mdp))

    def of_tables(self, tables: np.ndarray, stop: np.ndarray = solving.NEVER) -> np.ndarray:
        """The exact return of the greedy policy of each table."""
        assert self.mdp
        assert self.greedy
        if self.allowed is not None:
            tables = np.where(self.allowed, tables, -np.inf)
        return solving.greedy_returns(self.mdp, tables, self.greedy.ties, stop)

    def of_shares(self, shares: np.ndarray) -> float:
        """The exact return of a policy, given its probabilities in each of the `states`."""
        assert self.mdp
        policy = np.zeros((self.mdp.n_states, self.mdp.n_actions))
        policy[self.states] = shares / shares.sum(axis=1, keepdims=True)
        return solving.return_of(self.mdp, policy)

    def in_python(self, run: PythonRun, tables: np.ndarray, stops: np.ndarray) -> list[float]:
        """The score of a run as it stands. `tables` holds a copy of its Q."""
        if self.mdp and self.greedy:
            return list(self.of_tables(tables))
        return [self._exact(run, *tables) if self.mdp else self._sampled(run, *tables)]

    def _exact(self, run: PythonRun, Q: np.ndarray) -> float:
        states = self.states.tolist()
        if not run.scores or run.episode == len(run.lengths):  # first and last, as it takes long
            refuse_draws(lambda: _declared(run, Q.copy()), lambda each, state: each(state), states)
        policy = _declared(run, Q)
        return self.of_shares(np.array([policy(state) for state in states]))

    def _sampled(self, run: PythonRun, Q: np.ndarray) -> float:
        streams = seeding.test_streams(run.seed, run.episode)
        longest = environments.time_limit(run.env)
        longest = longest or longest_test(run, run.episode, run.env.longest_truncated)
        total = 0.0
        for env in _copies(run, streams, self.episodes):
            for move in self._moves(env, run, Q, streams.agent, longest):
                total += move.reward
            if not (move.terminated or move.truncated):
                run.notes.add(CUT)
        return total / self.episodes

    def _moves(
        self, env: gym.Env, run: PythonRun, Q: np.ndarray, rng: np.random.Generator, longest: int
    ) -> list[Move]:
        """One test episode."""
        greedy = self.greedy
        if greedy is None:
            policy = _declared(run, Q)
            _, moves = roll_out(env, lambda seen, info: draw(policy(seen), rng), longest)
            return list(moves)
        last = ""

        def choose(state: int, info: Info) -> int:
            nonlocal last
            rng.random()  # the coin of ε-greedy, so that this is `epsilon_greedy(q, 0, rng)`
            action = int(rng.choice(greedy.best(Q[state], info)))
            last = f"action {action} in state {state}"
            return action

        _, moves = roll_out(env, choose, longest)
        try:
            return list(moves)
        except Exception as error:
            raise Unscorable(
                f"the greedy policy takes {last}, and that raises {error!r}. {TELL_TRAIN}"
            ) from None


def longest_test(run: Run, episode: int, longest_truncated: int = 0) -> int:
    """Where test episodes are cut if there is no time limit. A greedy policy may never finish."""
    if not episode:
        return LONGEST_FIRST_TEST
    return max(LONGEST_TEST, longest_truncated, 2 * int(run.lengths[episode - 1]))


def _copies(run: PythonRun, streams: seeding.Streams, count: int) -> Iterator[gym.Env]:
    """The run's environment as it stands, anew for each test episode, since that may change it."""
    capsule = seal(ready_to_seal(run.env.env))
    chance = seeding.Chance(run.seed, seeding.Purpose.TEST, run.episode)
    for _ in range(count):
        env = capsule.open(chance, quiet=True)
        seeding.attach(env, streams)
        yield env


def _declared(run: PythonRun, Q: np.ndarray) -> Callable[[Observation], np.ndarray]:
    """The declared policy as it stands, with the settings that the run's last episode had."""
    assert run.policy
    function, names = run.policy
    settings = run.last_settings()
    named = {name: settings[name] for name in names}
    named |= {name: run.arrays[name].copy() for name in names if name in run.arrays}
    n_actions = run.env.n_actions
    return lambda observation: shares_of(function(Q, observation, **named), n_actions)
