"""Small worlds that Gymnasium lacks, and bins for those of its own that are continuous."""

import math
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rlengine import policies, seeding, spaces
from rlkit._support.arguments import fraction, number, whole

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
MOST_BINS = 100_000_000


class TableEnv(gym.Env):
    """Plays `P[state][action] = [(probability, next_state, reward, terminated), ...]`.

    `start` is a state, or each state's probability. A state lists only the actions that it allows,
    and one that lists none ends the episode.

    >>> coin = TableEnv({0: {1: [(0.5, 0, 0, False), (0.5, 1, 1, False)]}, 1: {}}, start=0)
    >>> coin.observation_space, coin.action_space
    (Discrete(2), Discrete(2))
    """

    simulated_as = "table"  # tells the engine that `P` is the whole truth

    def __init__(self, P: Any, start: int | ArrayLike, n_actions: int | None = None) -> None:
        self.P = P
        if np.ndim(start) == 0:
            rows = [row for state in _listed(P) for row in self.actions(state).values()]
            n_states = 1 + int(max(*_listed(P), *(outcome[1] for row in rows for outcome in row)))
            if start not in range(n_states):
                raise ValueError(f"start must be a state from 0 to {n_states - 1}, got {start!r}.")
            start = np.arange(n_states) == start
        self.initial_state_distrib = np.asarray(start, float)
        n_actions = n_actions or 1 + max(a for state in _listed(P) for a in self.actions(state))
        self.observation_space = gym.spaces.Discrete(len(self.initial_state_distrib))
        self.action_space = gym.spaces.Discrete(n_actions)

    def actions(self, state: int) -> dict[int, Any]:
        """The outcomes of each action that the state allows."""
        listed = self.P[state] if state in _listed(self.P) else ()
        return {action: listed[action] for action in _listed(listed) if len(listed[action])}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = policies.draw(self.initial_state_distrib, self.np_random)
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        outcomes = self.actions(self.state).get(action)
        if outcomes is None:
            raise ValueError(f"State {self.state} does not allow action {action}.")
        chances = [outcome[0] for outcome in outcomes]
        _, after, reward, terminated = outcomes[policies.draw(chances, self.np_random)]
        if 0 <= after < len(self.initial_state_distrib):  # some tables end in a state such as −1
            self.state = int(after)
        return self.state, reward, bool(terminated) or not self.actions(self.state), False, {}


def _listed(table: Any) -> Collection[int]:
    """The keys of a dictionary, or the indices of a list."""
    return table.keys() if isinstance(table, Mapping) else range(0 if table is None else len(table))


def bandit(chances: Sequence[float]) -> TableEnv:
    """Slot machines that pay 1 with these chances, and otherwise 0. An episode is one pull.

    >>> bandit([0.0, 1.0]).P[0][1]
    [(1.0, 0, 1, True), (0.0, 0, 0, True)]
    """
    chances = [fraction("Each chance", p) for p in chances]
    return TableEnv([[[(p, 0, 1, True), (1 - p, 0, 0, True)] for p in chances]], [1], len(chances))


class Testbed(gym.Env):
    """Arms that pay their mean plus normal noise. An episode is one pull.

    Each seed has a bandit of its own, whose means are drawn from the standard normal distribution.

    >>> env = Testbed()
    >>> _ = env.reset(seed=3)
    >>> np.array_equal(env.means, env.means_for(3))
    True
    """

    __test__ = False  # whatever pytest makes of the name
    simulated_as = "arms"  # tells the engine which of its laws these are

    def __init__(self, arms: int = 10, noise: float = 1.0) -> None:
        self.arms = whole("arms", arms)
        self.noise = number("noise", noise)
        self.options = {"arms": self.arms, "noise": self.noise}  # which results record
        self.means = self.means_for(0)
        self.observation_space = gym.spaces.Discrete(1)
        self.action_space = gym.spaces.Discrete(self.arms)

    def means_for(self, seed: int) -> np.ndarray:
        """The arms' means in the run with this seed."""
        return bandit_means(seed, self.arms).copy()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.means = self.means_for(seed)
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        reward = self.means[action] + self.noise * self.np_random.normal()
        return 0, float(reward), True, False, {}


@lru_cache(maxsize=10_000)
def bandit_means(seed: int, arms: int) -> np.ndarray:
    """A `Testbed`'s means, which are independent of the noise that has the very same seed."""
    return np.random.default_rng(seeding.sequence(seed, seeding.Purpose.TESTBED)).normal(size=arms)


class GridWorld(TableEnv):
    """A map of starts S, goals G, walls # and floor, with moves up, right, down and left.

    A step earns `step_reward`, and one that reaches a goal `goal_reward` as well.

    >>> GridWorld(["S.#", "..G"]).P[4][1]
    [(1.0, 5, -1.0, True)]
    """

    action_names = tuple(MOVES)

    def __init__(self, rows: Sequence[str], step_reward: float = -1.0, goal_reward: float = 0.0):
        rows = rows.split() if isinstance(rows, str) else [row.strip() for row in rows]
        tiles = "".join(rows)
        if len(set(map(len, rows))) != 1 or "S" not in tiles or set(tiles) - set("SG#."):
            raise ValueError(
                f"A map is rows of equal length, of S, G, # and '.', with an S: {rows}"
            )
        self.options = {"rows": rows, "step_reward": step_reward, "goal_reward": goal_reward}
        self.desc = np.array([list(row) for row in rows], "c")
        self.shape = height, width = self.desc.shape

        def outcome(state: int, down: int, right: int) -> tuple[float, int, float, bool]:
            if tiles[state] in "G#":
                return 1.0, state, 0.0, True
            row, column = state // width + down, state % width + right
            free = 0 <= row < height and 0 <= column < width and rows[row][column] != "#"
            after = row * width + column if free else state
            arrived = tiles[after] == "G"
            return 1.0, after, step_reward + goal_reward * arrived, arrived

        P = [[[outcome(state, *move)] for move in MOVES.values()] for state in range(len(tiles))]
        super().__init__(P, (self.desc.ravel() == b"S") / tiles.count("S"), len(MOVES))


def random_walk(n_states: int, left_reward: float = 0.0) -> TableEnv:
    """A row of states, and one action that steps left or right by chance. It starts in the middle.

    Stepping off the right end earns 1, and off the left end `left_reward`.

    >>> random_walk(5).P[4][0]
    [(0.5, 3, 0.0, False), (0.5, 4, 1.0, True)]
    """
    last = whole("n_states", n_states) - 1
    P = [
        [[
            (0.5, s - 1, 0.0, False) if s > 0 else (0.5, s, left_reward, True),
            (0.5, s + 1, 0.0, False) if s < last else (0.5, s, 1.0, True),
        ]]
        for s in range(last + 1)
    ]  # fmt: skip
    return TableEnv(P, np.arange(last + 1) == last // 2, 1)


def blackjack() -> TableEnv:
    """The rules of Blackjack-v1 as a table, with the states numbered as `train` numbers them.

    That environment hides whether a 21 was dealt. Here a dealt 21 has the sum 0, and always sticks.
    """
    cards = [(card, (4 if card == 10 else 1) / 13) for card in range(1, 11)]

    def add(total: int, soft: bool, card: int) -> tuple[int, bool]:
        hard = total - 10 * soft + card
        soft = (soft or card == 1) and hard <= 11
        return hard + 10 * soft, soft

    @cache
    def dealer(total: int, soft: bool) -> np.ndarray:
        """The chance of each final sum, with 0 for bust."""
        if total >= 17:
            return np.eye(22)[total if total <= 21 else 0]
        return np.sum([p * dealer(*add(total, soft, card)) for card, p in cards], axis=0)

    def state_of(total: int, showing: int, soft: bool) -> int:
        return (total * 11 + showing) * 2 + soft

    P = [[[(1.0, 0, 0, True)]] * 2] * (32 * 11 * 2)
    start = np.zeros(len(P))
    for showing, chance in cards:
        final = dealer(*add(0, False, showing))
        also_dealt_21 = {1: 4 / 13, 10: 1 / 13}.get(showing, 0)
        P[state_of(0, showing, True)] = [
            [(1 - also_dealt_21, 0, 1, True), (also_dealt_21, 0, 0, True)]
        ] * 2
        for total, soft in [(t, False) for t in range(4, 22)] + [(t, True) for t in range(12, 22)]:
            ends = final[:total].sum(), final[total], final[total + 1 :].sum()
            stick = [(p, 0, reward, True) for p, reward in zip(ends, (1, 0, -1), strict=True)]
            hands = [(p, *add(total, soft, card)) for card, p in cards]
            hit = [
                (p, state_of(t, showing, s), 0, False) if t <= 21 else (p, 0, -1, True)
                for p, t, s in hands
            ]
            P[state_of(total, showing, soft)] = [stick, hit]
        for (first, p), (second, q) in product(cards, cards):
            total, soft = add(*add(0, False, first), second)
            start[state_of(0 if total == 21 else total, showing, soft)] += chance * p * q
    return TableEnv(P, start, 2)


class Binned(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Cuts each entry of a continuous observation into bins, and gives the cell's number.

    For equal bins, `bins`, `low` and `high` are one number, or one for each entry. The bounds are
    the space's own unless given, and a value beyond them counts in the outermost bin. For any
    others, `edges` has a rising list for each entry, as `np.digitize` takes it.
    `Q.reshape(*env.shape, -1)` has an axis for each entry.

    >>> env = Binned("CartPole-v1", 6, low=[-2.4, -3, -0.21, -3], high=[2.4, 3, 0.21, 3])
    >>> env.observation_space
    Discrete(1296)
    >>> Binned("MountainCar-v0", edges=[[-0.9, -0.5, 0], [0]]).shape
    (4, 2)
    """

    simulated_as = "bins"  # tells the engine that `edges` is the whole truth

    def __init__(
        self,
        env: gym.Env | str,
        bins: int | Sequence[int] | None = None,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        *,
        edges: Sequence[ArrayLike] | None = None,
    ) -> None:
        given = {"bins": bins, "low": low, "high": high} if edges is None else {"edges": edges}
        gym.utils.RecordConstructorArgs.__init__(self, **given)
        super().__init__(gym.make(env.strip()) if isinstance(env, str) else env)
        space = self.env.observation_space
        if not isinstance(space, gym.spaces.Box):
            raise TypeError(f"Binned needs observations in a Box, got {space}.")
        if edges is None and bins is not None:
            self.edges = _equal_edges(space, bins, low, high)
        elif edges is not None and bins is None and low is None and high is None:
            self.edges = _own_edges(space, edges)
        else:
            raise TypeError("Binned needs either bins=10, with low and high if you like, or edges.")
        self.shape = tuple(len(row) + 1 for row in self.edges)
        _refuse_too_many(self.shape)
        self.observation_space = gym.spaces.Discrete(math.prod(self.shape))

    def observation(self, observation: np.ndarray) -> int:
        state = 0
        for value, edges in zip(np.ravel(observation).tolist(), self.edges, strict=True):
            state = state * (len(edges) + 1) + bisect_right(edges, value)
        return state


def _equal_edges(
    space: gym.spaces.Box, bins: ArrayLike, low: ArrayLike | None, high: ArrayLike | None
) -> list[list[float]]:
    def for_each_entry(name: str, values: ArrayLike) -> np.ndarray:
        if np.size(values) not in (1, space.low.size):
            raise ValueError(f"{name} must be 1 or {space.low.size} numbers, got {values!r}.")
        return np.broadcast_to(np.ravel(values), space.low.size)

    shape = tuple(whole("bins", n) for n in for_each_entry("bins", bins).tolist())
    lows = for_each_entry("low", space.low if low is None else low).astype(float)
    highs = for_each_entry("high", space.high if high is None else high).astype(float)
    if not (np.isfinite([lows, highs]).all() and (lows < highs).all()):
        raise ValueError(
            f"Bins need a finite low below a finite high, got {lows} and {highs}. Pass low "
            f"and high that cover what the agent will see. {spaces.CARTPOLE_HINT}."
        )
    _refuse_too_many(shape)
    ranges = zip(lows, highs, shape, strict=True)
    return [np.linspace(a, b, n + 1)[1:-1].tolist() for a, b, n in ranges]


def _own_edges(space: gym.spaces.Box, edges: Sequence[ArrayLike]) -> list[list[float]]:
    rows = [np.asarray(row, float) for row in edges]
    rising = all(row.ndim == 1 and (np.diff(row) > 0).all() for row in rows)
    if len(rows) != space.low.size or not rising or np.isnan(np.concatenate(rows)).any():
        raise ValueError(
            f"edges must be {space.low.size} lists of rising numbers, one for each entry of the "
            f"observation, got {edges!r}. An empty list leaves an entry out."
        )
    return [row.tolist() for row in rows]


def _refuse_too_many(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MOST_BINS:
        raise ValueError(f"{shape} bins make over {MOST_BINS:,} states. Use fewer.")
