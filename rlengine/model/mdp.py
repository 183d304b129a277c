"""An environment as a checked model: from its own table if that is true, or else from `step`."""

import copy
import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import BlackjackEnv, TaxiEnv

from rlengine.explore.draw_graph import DrawGraph, graph_of
from rlengine.explore.exploring import Stated, Survey, entries_of, explore
from rlengine.explore.table_checks import by_result, disagreement
from rlengine.interface import environments, seeding, spaces, tables
from rlengine.interface.environments import Env, Info, NoModelError, Observation
from rlengine.interface.isolation import REMEMBERED, Capsule, ready_to_seal, remembered, seal
from rlengine.interface.masks import USUAL_KEY, MaskNotes, Masks
from rlengine.support.memory import must_fit

TRIAL_STEPS = 300


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """What can follow each state and action, and where episodes start.

    The outcomes of `state` and `action` are entries `first[row]` up to `first[row + 1]` of
    `probability`, `next_state`, `reward` and `terminated`, with `row = state * n_actions + action`.
    An action that is not allowed has one entry, with the reward −inf.

    A model that was derived from `step` knows nothing of the states in which no agent ever has to
    act. `unknown` marks those, (S,). `space` is the observation space, if that is not just the
    states' numbers, and `first_action` is what the environment calls action 0.

    >>> MDP.from_env("Taxi-v4")
    MDP(500 states, 6 actions, time limit 200)
    """

    n_states: int
    n_actions: int
    start: np.ndarray
    time_limit: int | None
    first: np.ndarray
    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    unknown: np.ndarray | None = None
    space: gym.Space | None = field(default=None, metadata={"saved": False})
    first_action: int = field(default=0, metadata={"saved": False})

    @classmethod
    def from_env(cls, env: Env) -> "MDP":
        """The model of any finite environment, or a `ValueError` that says why there is none."""
        return world_of(env).announced().mdp

    @property
    def table(self) -> tables.Table:
        """The outcomes' five arrays together."""
        return tables.Table(
            self.first, self.probability, self.next_state, self.reward, self.terminated
        )

    @cached_property
    def expected_reward(self) -> np.ndarray:
        """The mean reward of each row."""
        return np.add.reduceat(self.probability * self.reward, self.first[:-1])

    @cached_property
    def onward(self) -> np.ndarray:
        """Each outcome's probability, or 0 if it ends the episode."""
        return np.where(self.terminated, 0.0, self.probability)

    @cached_property
    def allowed(self) -> np.ndarray:
        """(S, A) booleans: the actions that each state has."""
        return (self.expected_reward > -np.inf).reshape(self.n_states, self.n_actions)

    @cached_property
    def unreached(self) -> np.ndarray:
        """(S,) booleans: the `unknown` states, but for those in which episodes end, worth 0."""
        if self.unknown is None:
            return np.zeros(self.n_states, bool)
        known = np.repeat(~self.unknown, np.diff(self.first[:: self.n_actions]))
        return self.unknown & ~np.isin(np.arange(self.n_states), self.next_state[known])

    @property
    def observation_space(self) -> gym.Space:
        """The space whose values the states number."""
        return gym.spaces.Discrete(self.n_states) if self.space is None else self.space

    def outcomes(self, state: Observation, action: int) -> list[tables.Entry]:
        """`P[state][action]`, without outcomes that cannot happen. It takes an observation too."""
        if self.space is not None and not isinstance(state, int | np.integer):
            state = spaces.state_reader(self.space)(state)
        if self.unknown is not None and self.unknown[state]:
            return []
        return self.table.entries(state * self.n_actions + action)

    def __repr__(self) -> str:
        limit = f"time limit {self.time_limit}" if self.time_limit else "no time limit"
        return f"MDP({self.n_states} states, {self.n_actions} actions, {limit})"


@dataclass(frozen=True, eq=False)
class World:
    """A model, and what else a simulator needs to behave as the real environment does.

    Attributes:
        graph: the environment's own draws. Without one, each reset and step takes one uniform.
        same_draws: whether a simulated run is then the very run that the environment would give.
        flags_last_step: whether a step that terminates at the time limit is truncated too.
        cuts_early: whether some steps are truncated by their state and action, not by the clock.
        table_fault: what is wrong with the environment's own `P`, which was therefore not used.
        refusals: a note on the actions that `step` refuses with no mask or table to explain it.
    """

    mdp: MDP
    graph: DrawGraph | None = None
    same_draws: bool = True
    flags_last_step: bool = True
    cuts_early: bool = False
    table_fault: str = ""
    refusals: str = ""
    noted_masks: Masks | None = None
    taxi: TaxiEnv | None = None

    def announced(self) -> "World":
        """This world, once its `refusals` have been printed, now or before."""
        if self.refusals:
            _print_once(self.refusals)
        return self

    @property
    def mask_key(self) -> str | None:
        """The entry of `info` that holds a mask, if any does."""
        if self.taxi:
            return USUAL_KEY
        return self.noted_masks.key if self.noted_masks else None

    @cached_property
    def masks(self) -> Masks | None:
        """The masks in `info`. Taxi's take a millisecond, so they are made only if asked for."""
        if self.taxi is None:
            return self.noted_masks
        notes = MaskNotes(self.mdp.n_actions)
        for state in range(self.mdp.n_states):
            info = self.info_at(state)
            notes.note(state, False, info)
            notes.note(state, True, info)
        return notes.collected(self.mdp.n_states)

    def info_at(self, state: int, terminated: bool = False) -> Info:
        """The part of `info` that holds this state's mask."""
        if self.taxi:
            return {USUAL_KEY: self.taxi.action_mask(state)}
        masks = self.masks
        number = masks.index[int(terminated), state] if masks else -1
        return {masks.key: copy.copy(masks.values[number])} if masks and number >= 0 else {}

    @cached_property
    def digest(self) -> bytes:
        """Equal for two worlds only if they play alike."""
        digest = hashlib.sha256(repr((self.mdp, self.flags_last_step, self.mask_key)).encode())
        masks = [self.noted_masks.allowed] if self.noted_masks else []
        for array in self.mdp.start, *self.mdp.table, *(self.graph or ()), *masks:
            digest.update(np.ascontiguousarray(array).data)
        return digest.digest()


@lru_cache(maxsize=REMEMBERED)
def _print_once(note: str) -> None:
    print(note)


Source = MDP | Env | tables.P


def as_mdp(source: Source, needs_start: bool = True) -> MDP:
    """A model as it is, or that of an environment or, if no start is needed, of a bare table."""
    if isinstance(source, MDP):
        return source
    if needs_start or isinstance(source, gym.Env | str | type):
        return MDP.from_env(source)  # type: ignore[arg-type]
    n_states, n_actions = tables.shape_of(source)
    must_fit(100 * n_states * n_actions, "Number the states and actions from 0, without gaps.")
    table = tables.read(source, n_states, n_actions)
    return MDP(n_states, n_actions, np.full(n_states, 1 / n_states), None, *table)


def world_of(env: Env) -> World:
    """Read the table of an environment that is known to play it, and explore any other."""
    env = environments.make(env)
    n_states, n_actions = spaces.table_shape(env)
    core = env.unwrapped
    if environments.plays_its_table(env) and spaces.table_shape(core) == (n_states, n_actions):
        table = tables.read(core.P, n_states, n_actions)  # type: ignore[attr-defined]
        start = tables.checked_start(core.initial_state_distrib, n_states)  # type: ignore[attr-defined]
        mdp = MDP(n_states, n_actions, start, environments.time_limit(env), *table)
        return World(mdp, taxi=core if isinstance(core, TaxiEnv) else None)
    if type(core) is BlackjackEnv:  # exploring finds this out too, but takes seconds
        raise NoModelError(
            "Blackjack's observation does not tell the dealer's hidden card. "
            "rlkit.envs.blackjack() is the same game with an exact model."
        )
    found = remembered(_derive, seal(ready_to_seal(env)))
    return replace(found, mdp=copy.deepcopy(found.mdp))  # the caller may write to its arrays


def _derive(capsule: Capsule[gym.Env]) -> World:
    env = capsule.open(seeding.Chance(0), quiet=True)
    n_states, n_actions = spaces.table_shape(env)
    try:
        must_fit(100 * n_states * n_actions, "Try an observation space with fewer values.")
        stated = _stated(env)
    except ValueError as error:
        raise NoModelError(str(error)) from None
    try:
        survey = explore(capsule, stated)
    except NoModelError as error:
        if stated.unreadable and error.__cause__:  # step fails, perhaps on its own table
            raise NoModelError(f"{error} {stated.unreadable}") from None
        raise
    rows = {pair: entries_of(trees) for pair, trees in survey.rows.items()}
    _try_for_real(capsule, survey, rows)
    start = np.zeros(n_states)
    for p, state, _, _ in entries_of(survey.start):
        start[state] += p
    fault = _table_fault(stated.table, rows, n_actions) if stated.table else ""
    if survey.sampled and fault:
        raise NoModelError(fault)
    # A true table is kept, since it also describes the states that are never reached.
    table = (
        stated.table if stated.table and not fault else tables.from_rows(rows, n_states, n_actions)
    )
    reached = np.isin(np.arange(n_states), [state for state, _ in rows])
    mdp = MDP(
        n_states,
        n_actions,
        start,
        survey.time_limit,
        *table,
        unknown=None if table is stated.table else ~reached,
        space=None if spaces.is_numbered(env.observation_space) else env.observation_space,
        first_action=spaces.first_of(env.action_space),
    )
    graph = graph_of(survey, n_states, n_actions)
    return World(
        mdp,
        graph,
        same_draws=graph is not None,
        flags_last_step=survey.flags_last_step,
        cuts_early=survey.cuts_early,
        table_fault=fault,
        refusals=survey.refusals,
        noted_masks=survey.masks,
    )


def _stated(env: gym.Env) -> Stated:
    """The environment's own table and starts, unless a wrapper may come between."""
    *wrappers, core = environments.layers(env)
    bare = all(environments.is_onlooker(x) or environments.is_time_limit(x) for x in wrappers)
    plain = spaces.is_numbered(env.observation_space) and spaces.is_numbered(env.action_space)
    table = getattr(core, "P", None)
    if table is not None and bare and plain:
        n_states, n_actions = spaces.table_shape(env)
        start = getattr(core, "initial_state_distrib", None)
        try:
            return Stated(
                tables.read(table, n_states, n_actions),
                None if start is None else tables.checked_start(start, n_states),
            )
        except tables.NotATable as error:  # P may as well be a price
            return Stated(unreadable=str(error))
    return Stated()


def _table_fault(
    table: tables.Table, rows: dict[tuple[int, int], list[tables.Entry]], n_actions: int
) -> str:
    """The first way in which a stated table is wrong about a state that can be reached."""
    for state in dict.fromkeys(state for state, _ in rows):
        for action in range(n_actions):
            stated = table.entries(state * n_actions + action)
            if fault := disagreement(state, action, stated, rows.get((state, action), [])):
                return fault
    return ""


def _try_for_real(
    capsule: Capsule[gym.Env], survey: Survey, rows: dict[tuple[int, int], list[tables.Entry]]
) -> None:
    """Play some real steps, in case the environment treats the explorer's stand-ins specially."""
    env, rng = seeding.start(capsule.open(seeding.Chance(0), quiet=True), 0)
    actions: dict[int, list[int]] = {}
    for origin, action in rows:
        actions.setdefault(origin, []).append(action)
    starts = {state for _, state, _, _ in entries_of(survey.start)}
    state: int | None = None
    steps = 0
    for _ in range(TRIAL_STEPS):
        if state is None:
            state, steps = int(env.reset()[0]), 0
            foreseen = state in starts
        elif state not in actions:  # only a sampled table has states that were never tried
            state, foreseen = None, survey.sampled
        else:
            action = actions[state][rng.integers(len(actions[state]))]
            after, reward, terminated, truncated, _ = env.step(action)
            steps += 1
            over = bool(terminated or (truncated and steps != survey.time_limit))
            (result,) = by_result([(1, int(after), float(reward), over)])
            foreseen = result in by_result(rows[state, action]) or steps == survey.time_limit
            state = None if terminated or truncated else int(after)
        if not foreseen:
            raise NoModelError(
                "The environment did something that exploring it had not shown. Does it depend on "
                "more than its attributes and self.np_random: the time, say, or a file?"
            )
