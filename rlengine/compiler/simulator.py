"""What a compiled algorithm sees as `env`: Gymnasium's methods, with the real environment's draws.

`Simulator` is a named tuple to which `method` adds `reset` and `step`. They keep the episode's
books, and leave the world itself to `begin` and `move`, which have one version for each kind of
world: a `Table`, a `DrawGraph`, or the laws in `physics`.
"""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numba import int64, types, uint64
from numba.types import Type

from rlengine.compiler import physics, rng
from rlengine.compiler.intrinsics import (
    Implementation,
    Native,
    as_pointers,
    borrow,
    by_types,
    inline,
    is_a,
    is_absent,
    method,
)
from rlengine.compiler.refusals import CannotCompile
from rlengine.explore.branching import Kind
from rlengine.explore.draw_graph import DrawGraph
from rlengine.interface.environments import (
    ENDLESS,
    LONGEST_EPISODE,
    EndlessEpisodeError,
    Observation,
)
from rlengine.model.bins import Bins
from rlengine.model.classics import Classic, Laws
from rlengine.model.mdp import MDP, World

STATE, LENGTH, LONGEST = range(3)  # the entries of `Simulator.now_`; LONGEST is 0 between episodes
UNIFORM, BOUNDED = int(Kind.UNIFORM), int(Kind.BOUNDED)


class Table(NamedTuple):
    """An `MDP`, played with one uniform number for each reset and step, as toy-text does.

    The episode starts in the first of `starts` whose `upto` is above the number, and `guide` says
    where to begin looking, in each of so many `slots`. `certain` means one outcome in each row.
    """

    first: np.ndarray
    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    starts: np.ndarray
    upto: np.ndarray
    guide: np.ndarray
    slots: int
    certain: bool


class MaskTable(NamedTuple):
    """`Masks.arrays` and `Masks.index`."""

    arrays: np.ndarray
    index_: np.ndarray


class Space(NamedTuple):
    n: int
    sampler_: Native


class Box(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    shape: tuple[int]


Played = Table | DrawGraph | Laws


class Rules(NamedTuple):
    """A world, what the agent sees of it, and how episodes are cut. `limit` is −1 for none."""

    world: Played
    space: Space | Box
    bins: Bins | None
    masks: MaskTable | None
    limit: int
    longest: int
    flags_last_step: bool


class Info(NamedTuple):
    """Stands for `info`. All that can be done with it is `mask_in`."""

    masks_: MaskTable | None
    state_: int
    terminated_: bool


class Simulator(NamedTuple):
    observation_space: Space | Box
    action_space: Space
    rules_: Rules
    chance_: Native
    now_: Native
    total_: Native
    inner_: Native


def rules_of(world: World | Classic, n_states: int | None, with_masks: bool) -> Rules:
    """A world as the simulator reads it."""
    if isinstance(world, Classic):
        space = Space(n_states, None) if n_states else _box_of(world.space)
        rules = Rules(world.laws, space, world.bins, None, -1, LONGEST_EPISODE, True)
        return limited(rules, world.time_limit)
    if world.graph is None and world.cuts_early:
        raise CannotCompile("the environment truncates by state, with draws that cannot be copied")
    masks = None
    if with_masks and world.masks:
        if world.masks.arrays is None:
            raise CannotCompile(f"info[{world.mask_key!r}] is no NumPy array of a flag per action")
        masks = MaskTable(world.masks.arrays, world.masks.index)
    played = world.graph or _table_of(world.mdp)
    space = Space(world.mdp.n_states, None)
    rules = Rules(played, space, None, masks, -1, LONGEST_EPISODE, world.flags_last_step)
    return limited(rules, world.mdp.time_limit)


def _box_of(space: gym.Space) -> Box:
    assert isinstance(space, gym.spaces.Box)
    low, high = space.low.astype(float), space.high.astype(float)
    low.flags.writeable = high.flags.writeable = False
    return Box(low, high, (len(low),))


def limited(rules: Rules, limit: int | None) -> Rules:
    """The rules with this time limit, unless they have one."""
    return rules._replace(limit=limit, longest=limit) if limit and rules.limit < 0 else rules


def _table_of(mdp: MDP) -> Table:
    starts = np.flatnonzero(mdp.start)
    upto = np.cumsum(mdp.start[starts])
    upto[-1] = np.inf
    slots = 8 << len(starts).bit_length()
    guide = np.searchsorted(upto, np.arange(slots) / slots, side="right")
    certain = len(mdp.probability) == len(mdp.first) - 1
    table = mdp.table._replace(terminated=mdp.terminated.view(np.uint8))  # as a pointer reads it
    return Table(*table, starts.astype(np.uint32), upto, guide.astype(np.uint32), slots, certain)


@inline
def simulator_of(
    rules: Rules, actions: Space, chance: Native, now: Native, total: Native, inner: Native
) -> Simulator:
    world, space, bins, masks, limit, longest, flags_last_step = borrow(rules)
    own = Rules(
        as_pointers(world), space, as_pointers(bins), masks, limit, longest, flags_last_step
    )
    return Simulator(space, actions, own, chance, now, total, inner)


def begin(world: Played, env: Simulator) -> Observation:
    """The observation with which an episode starts."""
    raise NotImplementedError


def move(world: Played, env: Simulator, action: int) -> tuple[Observation, float, bool, bool]:
    """The next observation, the reward, and the two flags, apart from the time limit."""
    raise NotImplementedError


def _seen(bins: Bins | None, shown: physics.Shown) -> Observation:
    raise NotImplementedError


@by_types(_seen)
def _seen_through(bins: Type, shown: Type) -> Implementation:
    def as_array(bins: None, shown: tuple[float, ...]) -> np.ndarray:
        observation = np.empty(len(shown))
        for i in range(len(shown)):
            observation[i] = np.float32(shown[i])
        return observation

    def as_cell(bins: Bins, shown: tuple[float, ...]) -> int:
        cell = first = 0
        for axis in range(len(shown)):
            places = bins.places[axis]
            cell = cell * places + _passed(bins.edges, first, places, np.float32(shown[axis]))
            first += places - 1
        return cell

    if isinstance(shown, types.Integer):
        return lambda bins, shown: shown
    return as_array if is_absent(bins) else as_cell


@inline
def _passed(edges: np.ndarray, first: int, places: int, value: float | np.float32) -> int:
    """How many of the `places - 1` edges from `first` on are at most the value.

    It is a binary search without branches, which could not be predicted.
    """
    passed = 0
    while places > 1:
        half = places >> 1
        passed += half * (edges[int64(first) + passed + half - 1] <= value)
        places -= half
    return passed


@inline
def _entered(env: Simulator, state: int) -> int:
    env.now_[STATE] = state
    return int64(state)


@inline
def _row(env: Simulator, action: int) -> int:
    return env.now_[STATE] * env.action_space.n + action


@by_types(begin)
def _begin(world: Type, env: Type) -> Implementation:
    def in_table(world: Table, env: Simulator) -> int:
        u = rng.uniform(env.chance_)
        i = uint64(world.guide[uint64(int64(u * world.slots))])
        while world.upto[i] <= u:
            i += uint64(1)
        return _entered(env, world.starts[i])

    def in_graph(world: DrawGraph, env: Simulator) -> int:
        node = env.observation_space.n * env.action_space.n  # type: ignore[union-attr]
        return _entered(env, world.next_state[_walk(world, env, node)])

    def by_laws(world: Laws, env: Simulator) -> Observation:
        return _seen(env.rules_.bins, physics.start(world, env.inner_, env.chance_))

    if is_a(world, Table):
        return in_table
    return in_graph if is_a(world, DrawGraph) else by_laws


@by_types(move)
def _move(world: Type, env: Type, action: Type) -> Implementation:
    def in_table(world: Table, env: Simulator, action: int) -> tuple[int, float, bool, bool]:
        row = _row(env, action)
        u = rng.uniform(env.chance_)
        i = uint64(row)
        if not world.certain:
            i = uint64(world.first[uint64(row)])
            so_far = 0.0
            for j in range(i, uint64(world.first[uint64(row + 1)]) - uint64(1)):
                so_far += world.probability[j]
                i += uint64(so_far <= u)
        return _entered(env, world.next_state[i]), world.reward[i], world.terminated[i] > 0, False

    def in_graph(world: DrawGraph, env: Simulator, action: int) -> tuple[int, float, bool, bool]:
        i = _walk(world, env, _row(env, action))
        state = _entered(env, world.next_state[i])
        return state, world.reward[i], world.terminated[i] > 0, world.truncated[i] > 0

    def by_laws(world: Laws, env: Simulator, action: int) -> tuple[Observation, float, bool, bool]:
        shown, reward, terminated = physics.move(world, env.inner_, env.chance_, action)
        return _seen(env.rules_.bins, shown), reward, terminated, False

    if is_a(world, Table):
        return in_table
    return in_graph if is_a(world, DrawGraph) else by_laws


@inline
def _walk(graph: DrawGraph, env: Simulator, start: int) -> int:
    """Make the draws that follow a node, and return the edge that holds the outcome."""
    node = uint64(start)
    while True:
        edge = uint64(graph.first[node])
        count = int64(graph.first[node + uint64(1)]) - int64(edge)
        if not count:
            raise RuntimeError("no such step")
        if graph.kind[node]:
            words = env.action_space.sampler_ if graph.stream[node] else env.chance_
            edge += uint64(_pick(graph, graph.kind[node], edge, count, words))
        node = uint64(graph.then[edge])
        if not node:
            return edge


@inline
def _pick(graph: DrawGraph, kind: int, edge: int, count: int, words: Native) -> int:
    if kind == UNIFORM:
        return _passed(graph.upto, edge, count, rng.uniform(words))
    return rng.bounded(words, count) if kind == BOUNDED else rng.masked(words, count)


@method(Simulator, "reset")
def _reset(self: Type) -> Implementation:
    def reset(self: Simulator) -> tuple[Observation, Info]:
        rules, now = self.rules_, self.now_
        if now[LENGTH]:
            raise RuntimeError("a second episode")
        observation = begin(rules.world, self)
        now[LONGEST] = rules.longest
        return observation, Info(rules.masks, now[STATE], False)

    return reset


@method(Simulator, "step")
def _step(self: Type, action: Type) -> Implementation:
    def step(self: Simulator, action: int) -> tuple[Observation, float, bool, bool, Info]:
        rules, now = self.rules_, self.now_
        if now[LENGTH] >= now[LONGEST] or not 0 <= action < self.action_space.n:
            if now[LONGEST] and rules.limit < 0 and now[LENGTH] == LONGEST_EPISODE:
                raise EndlessEpisodeError(ENDLESS)
            raise RuntimeError("no such step")
        observation, reward, terminated, truncated = move(rules.world, self, action)
        now[LENGTH] += 1
        self.total_[0] += reward
        if terminated or truncated:
            now[LONGEST] = 0
        if now[LENGTH] == rules.limit:
            truncated = rules.flags_last_step or not terminated
        return observation, reward, terminated, truncated, Info(rules.masks, now[STATE], terminated)

    return step if isinstance(action, types.Integer) else None


def mask_in(info: Info) -> np.ndarray:
    """What `info["action_mask"]` is rewritten to."""
    raise NotImplementedError


@by_types(mask_in)
def _mask_in(info: Type) -> Implementation:
    def mask(info: Info) -> np.ndarray:
        masks = info.masks_
        assert masks is not None
        number = masks.index_[int64(info.terminated_), info.state_]
        if number < 0:
            raise KeyError("no mask")
        return masks.arrays[number]

    return mask if is_a(info, Info) and not is_absent(info[0]) else None


@method(Space, "sample")
def _sample(self: Type, mask: Type = None) -> Implementation:
    def among(self: Space, mask: np.ndarray) -> int:
        count = 0
        for flag in mask:
            count += flag
            if not 0 <= flag <= 1 or len(mask) != self.n:
                raise ValueError("no mask")
        skip = rng.bounded(self.sampler_, count) if count else -1
        for action in range(self.n):
            skip -= mask[action]
            if skip < 0:
                break
        return action

    if is_absent(self[1]):  # the observation space
        return None
    if is_absent(mask):
        return lambda self, mask=None: rng.bounded(self.sampler_, self.n)
    if isinstance(mask, types.Array) and mask.ndim == 1 and mask.dtype == types.int8:
        sample = inline(among)
        return lambda self, mask=None: sample(self, mask)
    return None
