"""Models derived from `step`: exact, with the environment's own draws, or refused with a reason."""

import random
import time
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from gymnasium.wrappers import TimeLimit, TransformReward
from identity import assert_identical
from student_worlds import LINES, Chase, Corridor, Shaped, Shop, TicTacToe, corridor
from worlds import SETTINGS, FromTable, Line

import rlkit
from rlkit import MDP, best_return


class TenTimes(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward, *rest


@pytest.mark.parametrize("seed", range(8))
def test_a_table_that_step_contradicts_is_not_used(seed):
    desc = generate_random_map(8, seed=seed)
    plain = best_return(TimeLimit(FrozenLakeEnv(desc=desc), 100))
    assert best_return(TimeLimit(TenTimes(desc=desc), 100)) == pytest.approx(10 * plain)


def test_every_reachable_row_is_checked():
    env = Line(600)
    env.P[597][1] = [(1.0, 598, -5, False)]
    assert best_return(env) == -599
    assert "P[597][1]" in rlkit.check("environment", env).message


class OwnClock(FrozenLakeEnv):
    def reset(self, **options):
        self.t = 0
        return super().reset(**options)

    def step(self, action):
        state, reward, terminated, _, info = super().step(action)
        self.t += 1
        return state, reward, terminated, self.t >= 100, info


def test_a_step_counter_becomes_the_time_limit():
    assert best_return(OwnClock()) == pytest.approx(0.744190, abs=1e-6)
    assert MDP.from_env(TimeLimit(OwnClock(), 30)).time_limit == 30
    assert rlkit.check("environment", OwnClock)


def notes_the_flags(env, Q, rng):
    state, _ = env.reset()
    while True:
        after, _, terminated, truncated, _ = env.step(int(rng.random() < 0.9))
        Q[state, 0] += 1 + 10 * terminated + 100 * truncated
        if terminated or truncated:
            return
        state = after


class Countdown(Corridor):
    def start(self):
        self.left = 11
        return 0

    def is_cut(self):
        self.left -= 1
        return not self.left


@pytest.mark.parametrize(
    "env",
    [
        corridor(is_cut=lambda self: self.t == 11),
        corridor(is_cut=lambda self: self.t > 10 and self.tile != 9),
        Countdown(),
        TransformReward(TimeLimit(Corridor(), 11), lambda reward: 2 * reward),
    ],
)
def test_ways_to_count_steps(env):
    assert assert_identical(notes_the_flags, env, 200).mdp.time_limit == 11


def test_truncation_by_state():
    env = corridor(is_cut=lambda self: self.tile == 4)
    assert best_return(env) == -4
    assert_identical(notes_the_flags, env)


def test_wrappers():
    lake = gym.make("FrozenLake-v1")
    assert best_return(TransformReward(lake, lambda r: 3 * r)) == pytest.approx(3 * 0.744190)
    shaped = FrozenLakeEnv()
    for state, row in shaped.P.items():
        for action, outcomes in row.items():
            row[action] = [(p, n, r + 0.1 * (n // 4 - state // 4), t) for p, n, r, t in outcomes]
    assert best_return(Shaped(lake)) == pytest.approx(best_return(TimeLimit(shaped, 100)))
    assert_identical(rlkit.sarsa, Shaped(lake), 300, **SETTINGS)


def test_rainy_taxi_without_its_table():
    env = TransformReward(gym.make("Taxi-v4", is_rainy=True), lambda reward: reward)
    assert best_return(env) == pytest.approx(3.954575, abs=1e-6)
    assert assert_identical(rlkit.sarsa, env, **SETTINGS).allowed is None


def test_the_grid_of_gymnasiums_guide():
    env = TimeLimit(Chase(), 50)
    # Two different tiles of a 5 × 5 grid are 10/3 steps apart on average.
    assert best_return(env) == pytest.approx(-10 / 3, abs=1e-12)
    assert_identical(rlkit.q_learning, env, 200, **SETTINGS)

    def towards(seen):
        down, right = seen["target"] - seen["agent"]
        return (0 if down > 0 else 2) if down else (1 if right > 0 else 3)

    model = MDP.from_env(env)
    assert rlkit.expected_return(model, towards) == pytest.approx(-10 / 3)
    assert model.outcomes({"agent": [0, 0], "target": [1, 0]}, 0) == [(1, 130, -1, True)]
    assert model.outcomes({"agent": [2, 2], "target": [2, 2]}, 0) == []  # no agent acts there


@cache
def value_of(board, player):
    """Tic-tac-toe against a random opponent, by plain recursion."""
    free = [cell for cell in range(9) if not board[cell]]
    results = []
    for cell in free:
        after = (*board[:cell], player, *board[cell + 1 :])
        won = any(all(after[i] == player for i in line) for line in LINES.tolist())
        results.append((1 if player == 1 else -1) if won else value_of(after, 3 - player))
    if not free:
        return 0
    return max(results) if player == 1 else Fraction(sum(results), len(free))


@pytest.mark.parametrize("illegal", ["raises", "loses", "overwrites"])
def test_tic_tac_toe(illegal):
    env = TicTacToe(illegal)
    assert best_return(env) == pytest.approx(float(value_of((0,) * 9, 1)), abs=1e-12)
    assert_identical(rlkit.q_learning, env, 200, **SETTINGS)


def avoids_walls(self):
    tile = self.np_random.integers(9)
    while tile in (1, 2, 3, 5, 7):
        tile = self.np_random.integers(9)
    return int(tile)


def redraws_both(self):
    while True:
        pair = self.np_random.integers(4), self.np_random.integers(4)
        if pair[0] != pair[1]:
            return int(pair[0] + pair[1])


def repeats_in_a_for_loop(self):
    heads = 0
    for _ in (0, 0, 0):
        if self.np_random.random() < 0.5:
            heads = 1
    return heads


def two_rejections_in_one_line(self):
    def odd():
        while (x := self.np_random.integers(4)) % 2 == 0:
            pass
        return int(x)

    while True:
        total = odd() + 2 * odd()
        if total != 9:
            return total


def counts_heads(self):
    heads = 0
    while self.np_random.random() < 0.3:
        heads += 1
    return min(heads, 2)


def compares_late(self):
    first, second = self.np_random.random(), self.np_random.random()
    return int(second < 0.5 and first < 0.2) + 2 * int(first > 0.9)


def shuffles(self):
    cards = [0, 1, 2, 3]
    self.np_random.shuffle(cards)
    return 2 * cards[0] + (cards[1] < cards[2])


def evenly(*values):
    return {value: count / len(values) for value, count in Counter(values).items()}


def drawn(function):
    return lambda self: int(function(self.np_random))


SAME_DRAWS = {
    "integers": (drawn(lambda rng: rng.integers(2, 4, endpoint=True)), evenly(2, 3, 4)),
    "an array": (drawn(lambda rng: rng.integers([2, 3]).sum()), evenly(0, 1, 2, 1, 2, 3)),
    "choice": (drawn(lambda rng: rng.choice([1, 4, 4])), evenly(1, 4, 4)),
    "weights": (drawn(lambda rng: rng.choice(3, p=[0.7, 0, 0.3])), {0: 0.7, 2: 0.3}),
    "distinct": (
        drawn(lambda rng: rng.choice(3, 2, replace=False) @ [3, 1]),
        evenly(1, 2, 3, 5, 6, 7),
    ),
    "scaled": (drawn(lambda rng: rng.random() * 2.5), {0: 0.4, 1: 0.4, 2: 0.2}),
    "uniform": (drawn(lambda rng: rng.uniform(-1, 3) > 0), {0: 0.25, 1: 0.75}),
    "rounded": (drawn(lambda rng: round(2 - 2 * rng.random())), {0: 0.25, 1: 0.5, 2: 0.25}),
    "coins": (drawn(lambda rng: (rng.random(2) < 0.5).sum()), evenly(0, 1, 1, 2)),
    "searched": (drawn(lambda rng: np.searchsorted([0.1, 1], rng.random())), {0: 0.1, 1: 0.9}),
    "rare": (drawn(lambda rng: rng.random() < 1e-5), {0: 1 - 1e-5, 1: 1e-5}),
    "binomial": (
        drawn(lambda rng: rng.binomial(5, 0.7)),
        dict(enumerate(scipy.stats.binom(5, 0.7).pmf(range(6)))),
    ),
    "permutation": (drawn(lambda rng: rng.permutation(5)[1]), evenly(*range(5))),
    "shuffle": (shuffles, evenly(*range(8))),
    "action space": (lambda self: int(self.action_space.sample()), evenly(0, 1)),
    "observation space": (lambda self: self.observation_space.sample() % 2, evenly(0, 1)),
    "walls": (avoids_walls, evenly(0, 4, 6, 8)),
    "both redrawn": (redraws_both, evenly(1, 2, 3, 3, 4, 5)),
    "for loop": (repeats_in_a_for_loop, {0: 1 / 8, 1: 7 / 8}),
    "nested loops": (two_rejections_in_one_line, evenly(3, 5, 7)),
    "geometric loop": (counts_heads, {0: 0.7, 1: 0.21, 2: 0.09}),
    "compared late": (compares_late, {0: 0.8, 1: 0.1, 2: 0.1}),
}
OTHER_DRAWS = {
    "poisson": (drawn(lambda rng: min(rng.poisson(2), 1)), {0: np.exp(-2), 1: 1 - np.exp(-2)}),
    "geometric": (drawn(lambda rng: min(rng.geometric(0.25), 2)), {1: 0.25, 2: 0.75}),
    "random": (lambda self: random.randint(1, 2) + (random.random() < 0.5), evenly(1, 2, 2, 3)),
    "random.choices": (lambda self: random.choices([0, 5], [1, 3])[0], {0: 0.25, 5: 0.75}),
    "np.random": (
        lambda self: np.random.randint(2) + 2 * (np.random.rand() < 0.5),  # noqa: NPY002
        evenly(0, 1, 2, 3),
    ),
    "a new generator": (lambda self: int(np.random.default_rng().integers(2)), evenly(0, 1)),
}


@pytest.mark.parametrize("name", SAME_DRAWS | OTHER_DRAWS)
def test_draws_are_exact(name):
    draw, chances = (SAME_DRAWS | OTHER_DRAWS)[name]
    env = TimeLimit(corridor(start=draw, reward=draw), 6)
    mdp = MDP.from_env(env)
    expected = [chances.get(tile, 0) for tile in range(10)]
    assert mdp.start == pytest.approx(expected, rel=1e-9, abs=1e-14)
    rewards = {reward: p for p, _, reward, _ in mdp.outcomes(0, 1)} if 0 in chances else chances
    assert rewards == pytest.approx(chances, rel=1e-9)
    if name in SAME_DRAWS:
        assert_identical(rlkit.sarsa, env, 100, **SETTINGS)
    else:
        runs = rlkit.train(rlkit.sarsa, env, episodes=4_000, **SETTINGS)
        assert runs.compiled
        mean = sum(value * p for value, p in chances.items())
        assert runs.returns.sum() / runs.lengths.sum() == pytest.approx(mean, abs=0.06)


def test_the_shop_against_its_table():
    def outcome(stock, order, demand):
        available = min(stock + order, 10)
        left = max(available - demand, 0)
        return left, 5 * (available - left) - 2 * order - 4 * (order > 0) - 0.3 * left, False

    chances = scipy.stats.binom(6, 0.4).pmf(range(7))
    P = [
        [[(p, *outcome(s, a, d)) for d, p in enumerate(chances)] for a in range(7)]
        for s in range(11)
    ]
    assert rlkit.solve(Shop(), 0.95).Q == pytest.approx(rlkit.solve(P, 0.95).Q, abs=1e-9)
    assert_identical(rlkit.sarsa, TimeLimit(Shop(), 50), **SETTINGS)


@dataclass(eq=False)
class Room:
    number: int
    visits: int = 0


class Rooms(Corridor):
    """Its state points into a constant list."""

    def __init__(self):
        super().__init__()
        self.rooms = [Room(i) for i in range(10)]
        self.prize = {"room": self.rooms[8]}

    def start(self):
        self.room = self.rooms[0]
        return 0

    def reward(self):
        paid = self.room is self.prize["room"] and self.tile == 9
        self.room = self.rooms[self.tile]
        return 10 * paid


class Scalars(Corridor):
    """Keeps NumPy scalars in a list, an array and a view of it, and a method as its phase."""

    def start(self):
        self.place = [np.int64(0)]
        self.buffer = np.zeros(2, int)
        self.view = self.buffer[:1]
        self.phase = self.early
        return 0

    def early(self):
        return 0

    def late(self):
        return 10

    def reward(self):
        paid = self.phase() * (self.place[0] == self.buffer[0] == 8) * (self.tile == 9)
        self.place[0] = np.clip(self.tile, 0, 9)
        self.view[0] = self.tile
        self.phase = self.late if self.tile > 4 else self.early
        return paid


class Helper(Corridor):
    """Counts steps and visits in a helper object, and says more in info than is meant as a mask."""

    def __init__(self):
        super().__init__()
        self.counts = Room(0)
        self.visits = np.zeros(10)

    def start(self):
        self.counts.visits = 0
        return 0

    def step(self, action):
        tile, _, terminated, _, _ = super().step(action)
        self.counts.visits += 1
        self.visits[tile] += 1
        info = {"cars_available": [1, 0], "text": f"step {self.counts.visits}"}
        return tile, 10 * terminated, terminated, self.counts.visits >= 30, info


@pytest.mark.parametrize("kind", [Rooms, Scalars, Helper])
def test_state_in_any_form(kind):
    assert best_return(kind()) == 10
    assert_identical(rlkit.sarsa, TimeLimit(kind(), 40), **SETTINGS)


class LateWall(Corridor):
    total = 0

    def stride(self, action):
        self.total += 1
        return 0 if self.total > 12_000 and self.tile == 5 else 1


STEPS_SO_FAR = 0


def counts_in_a_global(self):
    global STEPS_SO_FAR
    STEPS_SO_FAR += 1
    return -1 - (STEPS_SO_FAR > 12_000)


class Key(Corridor):
    def start(self):
        self.found = [False]
        return 3

    def reward(self):
        self.found[0] |= self.tile == 0
        return 5 * (self.tile == 9 and self.found[0])


class Bag(Corridor):
    def start(self):
        self.bag = {"key": False}
        return 1

    def reward(self):
        if self.tile == 0:
            self.bag["key"] = True
        return int(self.tile == 9 and self.bag["key"] is True)


def counts_in_a_default(self, calls=[0]):  # noqa: B006
    calls[0] += 1
    return -1 - (calls[0] > 2_000)


class Leftover(Corridor):
    tile = 0

    def start(self):
        return min(self.tile, 3)


class Huge(Corridor):
    def __init__(self):
        super().__init__()
        self.observation_space = gym.spaces.Discrete(3_000_000)

    def step(self, action):
        self.tile += 1 + action
        return self.tile % 3_000_000, -1, False, False, {}


def buggy(self):
    return [0, 0, 0][self.tile]


NO_MODEL = {
    "self.total": LateWall(),
    "the global STEPS_SO_FAR": corridor(reward=counts_in_a_global),
    "self.found": Key(),
    "self.bag": Bag(),
    "something that counts_in_a_default keeps": corridor(reward=counts_in_a_default),
    "self.t, and after 11,999": corridor(reward=lambda self: -1 - (self.t >= 12_000)),
    "self.t can differ": corridor(reward=lambda self: -(self.t % 7 == 0)),
    "State survives reset": Leftover(),
    "self.fickle_step": gym.make("Taxi-v4", fickle_passenger=True),
    "dealer's hidden card": gym.make("Blackjack-v1"),
    "draws with normal": corridor(reward=lambda self: self.np_random.normal()),
    "continuous random number": corridor(reward=lambda self: self.np_random.random()),
    "too many orders": corridor(reward=lambda self: self.np_random.permutation(52)[0]),
    "too large to explore": Huge(),
    "IndexError": corridor(reward=buggy),
    "the time, say": corridor(reward=lambda self: time.perf_counter_ns()),
    "inside a library": corridor(reward=lambda self: 0 * scipy.stats.bernoulli.rvs(0.5)),
}


@pytest.mark.parametrize("cause", NO_MODEL)
def test_no_model_and_why(cause):
    with pytest.raises(ValueError, match=cause):
        MDP.from_env(NO_MODEL[cause])
    assert STEPS_SO_FAR == 0


def test_a_late_change_is_trained_on(capsys):
    env = TimeLimit(LateWall(), 20)
    runs = rlkit.train(rlkit.sarsa, env, episodes=1_400, checkpoints=1, **SETTINGS)
    assert runs.mdp is None
    assert runs.lengths[0, [0, -1]].tolist() == [9, 20]
    assert capsys.readouterr().out.count("self.total") == 1


class Noisy(FromTable):
    """Has a table, and a step whose draws can only be sampled."""

    def __init__(self, stated, real):
        super().__init__([[[(stated, 0, 1, True), (1 - stated, 0, 0, False)]]])
        self.threshold = scipy.stats.norm.ppf(real)

    def step(self, action):
        won = self.np_random.normal() < self.threshold
        return 0, int(won), won, False, {}


def test_a_table_is_held_against_samples_where_draws_cannot_be_listed():
    env = TimeLimit(Noisy(0.3, 0.3), 2)
    assert best_return(env) == pytest.approx(0.51)
    assert rlkit.train(rlkit.sarsa, env, episodes=9, **SETTINGS).compiled
    with pytest.raises(ValueError, match=r"stated probability of 0\.3"):
        MDP.from_env(Noisy(0.3, 0.33))


def test_an_edit_is_noticed():
    cell = {"__name__": "__main__", "Corridor": Corridor, "COST": 1}
    exec("class Mine(Corridor):\n def reward(self): return -COST", cell)
    env = cell["Mine"]()
    assert best_return(env) == -9
    cell["COST"] = 2
    assert best_return(env) == -18
    MDP.from_env(env).reward[:] = 0
    assert best_return(env) == -18


@pytest.mark.filterwarnings("ignore")  # about the age of these packages
@pytest.mark.parametrize(
    ("name", "steps"),
    [("WindyGridworld", 15), ("WindyGridworldKings", 7), ("WindyGridworldKingsStochastic", None),
     ("ClassicGridworld", None), ("FourRooms", None), ("DynaMaze", None), ("19Walk", None)],
)  # fmt: skip
def test_gym_classics(name, steps):
    pytest.importorskip("gym_classics").register("gymnasium")
    env = gym.make(f"{name}-v0", max_episode_steps=100)
    core = env.unwrapped
    P = [
        [
            [
                (p, core.encode(n), r, t)
                for n, r, t, p in core._generate_transitions(core.decode(s), a)
            ]
            for a in core.actions()
        ]
        for s in core.states()
    ]
    start = env.reset(seed=0)[0]
    assert rlkit.solve(env, 0.9).V[start] == pytest.approx(rlkit.solve(P, 0.9).V[start])
    if steps:
        assert best_return(env) == 1 - steps  # their last step is free
    assert_identical(rlkit.sarsa, env, **SETTINGS)


@pytest.mark.filterwarnings("ignore")
def test_gym_simplegrid_hides_its_goal(capsys):
    pytest.importorskip("gym_simplegrid")
    env = gym.make("SimpleGrid-8x8-v0")
    runs = rlkit.train(rlkit.sarsa, env, episodes=3, checkpoints=1, **SETTINGS)
    assert runs.mdp is None
    assert "goal" in capsys.readouterr().out


class Asserts(Corridor):
    def step(self, action):
        result = super().step(action)
        assert 0 <= self.tile < 9
        return result


def test_refusals_that_nothing_explains_are_reported_once(capsys):
    env = TimeLimit(Asserts(), 30)
    for _ in range(2):
        rlkit.solve(env, 0.9)
        rlkit.train(rlkit.sarsa, env, episodes=1, **SETTINGS)
    note = capsys.readouterr().out
    assert note.count("step refuses 1 of the 18 pairs") == 1
    assert "action 1 in state 8" in note
    assert "assert 0 <= self.tile < 9" in note
    MDP.from_env(TicTacToe())  # whose mask explains them
    assert not capsys.readouterr().out


def far_along(what):
    """A corridor that counts its steps, and does this only once the counter is known to be one."""
    return corridor(reward=lambda self: what(self) if self.tile == 8 and self.t < 900 else -1)


def own_generator():
    generator = np.random.default_rng()
    return far_along(lambda self: scipy.stats.poisson.rvs(3, random_state=generator))


PENDULUM = gym.wrappers.DiscretizeObservation(gym.make("Pendulum-v1"), 5)
REAL_CAUSES = {
    "continuous ones": gym.wrappers.DiscretizeAction(PENDULUM, 3),
    r"TableEnv\(P, start\)": corridor(reward=lambda self: self.np_random.poisson(3, 4).sum()),
    "SciPy's, in `": far_along(
        lambda self: scipy.stats.poisson.rvs(3, random_state=self.np_random)
    ),
    "or SciPy's": own_generator(),
    "inside a library": far_along(lambda self: scipy.stats.poisson.rvs(3)),
    r"raised ValueError.*int\(\"ten\"\)": far_along(lambda self: int("ten")),
    "self.t can differ": far_along(lambda self: -np.sin(self.t)),
}


@pytest.mark.parametrize("cause", REAL_CAUSES)
def test_the_step_counter_is_blamed_only_when_it_is_the_cause(cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        MDP.from_env(REAL_CAUSES[cause])
    assert ("self.t can" in cause) or "counts its steps" not in str(refusal.value)


@pytest.mark.parametrize("space", [gym.spaces.Box(0, 255, (99, 99), np.uint8), gym.spaces.Text(9)])
def test_pictures_and_words_are_refused_with_a_cure(space):
    env = gym.wrappers.TransformObservation(Corridor(), str, gym.spaces.Dict(part=space))
    for use in MDP.from_env, lambda env: rlkit.train(rlkit.sarsa, env, episodes=1, **SETTINGS):
        with pytest.raises(ValueError, match="a wrapper that gives only what matters"):
            use(env)
