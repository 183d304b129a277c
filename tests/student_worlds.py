"""Environments with no table, written as students write them."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Chase(gym.Env):
    """The shape of Gymnasium's own guide: reach a target that `reset` places at random."""

    def __init__(self, size=5):
        self.size = size
        corner = spaces.Box(0, size - 1, (2,), int)
        self.observation_space = spaces.Dict(agent=corner, target=corner)
        self.action_space = spaces.Discrete(4)
        self.moves = {a: np.array(x) for a, x in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)])}

    def observe(self):
        distance = np.abs(self.agent - self.target).sum()
        return {"agent": self.agent, "target": self.target}, {"distance": distance}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.agent = self.target = self.np_random.integers(0, self.size, size=2, dtype=int)
        while np.array_equal(self.agent, self.target):
            self.target = self.np_random.integers(0, self.size, size=2, dtype=int)
        return self.observe()

    def step(self, action):
        self.agent = np.clip(self.agent + self.moves[action], 0, self.size - 1)
        observation, info = self.observe()
        return observation, -1, np.array_equal(self.agent, self.target), False, info


LINES = np.array(
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]]
)


class TicTacToe(gym.Env):
    """Against a random opponent. An illegal move "raises", "loses", or "overwrites" a mark."""

    def __init__(self, illegal="raises"):
        self.illegal = illegal
        self.observation_space = spaces.MultiDiscrete([3] * 9)
        self.action_space = spaces.Discrete(9)

    def result(self, reward, over):
        return (
            self.board.copy(),
            reward,
            over,
            False,
            {"action_mask": (self.board == 0).astype(np.int8)},
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = np.zeros(9, int)
        self.moves = 0
        return self.result(0, False)[::4]

    def marks(self, cell, player):
        self.board[cell] = player
        self.moves += 1
        return bool((self.board[LINES] == player).all(axis=1).any())

    def step(self, action):
        if self.board[action] and self.illegal == "raises":
            raise ValueError("That cell is taken.")
        if self.board[action] and self.illegal == "loses":
            return self.result(-1, True)
        if self.marks(action, 1):
            return self.result(1, True)
        if self.moves == 9:
            return self.result(0, True)
        lost = self.marks(self.np_random.choice(np.flatnonzero(self.board == 0)), 2)
        return self.result(-lost, lost)


class Corridor(gym.Env):
    """Ten tiles. Subclasses say where an episode starts, and what else happens on a step."""

    def __init__(self):
        self.observation_space = spaces.Discrete(10)
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        self.tile = self.start()
        return self.tile, {}

    def start(self):
        return 0

    def stride(self, action):
        return 1 if action else -1

    def reward(self):
        return -1

    def is_cut(self):
        return False

    def step(self, action):
        self.t += 1
        self.tile = min(max(self.tile + self.stride(action), 0), 9)
        return self.tile, self.reward(), self.tile == 9, self.is_cut(), {}


def corridor(**methods):
    """A corridor with some of its methods replaced."""
    return type("Variant", (Corridor,), methods)()


class Shop(gym.Env):
    """Order stock, and sell to a binomial number of visitors."""

    observation_space = spaces.Discrete(11)
    action_space = spaces.Discrete(7)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = 0
        return self.stock, {}

    def step(self, order):
        available = min(self.stock + order, 10)
        sold = min(available, self.np_random.binomial(6, 0.4))
        self.stock = available - sold
        return (
            self.stock,
            5 * sold - 2 * order - 4 * (order > 0) - 0.3 * self.stock,
            False,
            False,
            {},
        )


class Shaped(gym.Wrapper):
    """Pays for each row gained on the lake, and keeps a diary that nothing reads."""

    def __init__(self, env):
        super().__init__(env)
        self.episodes = 0
        self.diary = []

    def reset(self, **options):
        self.episodes += 1
        self.last, info = self.env.reset(**options)
        return self.last, info

    def step(self, action):
        state, reward, terminated, truncated, info = self.env.step(action)
        bonus = 0.1 * (state // 4 - self.last // 4)
        self.last = state
        self.diary.append((state, reward))
        return state, reward + bonus, terminated, truncated, info
