"""The algorithms that live in notebooks 12 to 15, and the textbook results that they reproduce."""

import gymnasium as gym
import numpy as np
import pytest
from course import definitions
from identity import assert_identical
from test_learning_figures import assert_agrees, on_the_cliff
from worlds import SETTINGS

import rlkit
from rlchecks.scripted import REWARDS, TABLE, Corridor
from rlkit.envs import GridWorld, TableEnv, blackjack, random_walk

CELLS = {name: x for number in ("12", "13", "14", "15") for name, x in definitions(number).items()}
ENVS = [gym.make("Taxi-v4", is_rainy=True), gym.make("FrozenLake-v1", max_episode_steps=12)]
ALGORITHMS = {
    "expected_sarsa": SETTINGS,
    "double_q_learning": SETTINGS,
    "monte_carlo": SETTINGS,
    "averaging_monte_carlo": {"epsilon": 0.2, "gamma": 0.9},
    "n_step_sarsa": SETTINGS | {"n": 4},
    "sarsa_lambda": SETTINGS | {"lam": 0.7},
    "dyna_q": SETTINGS | {"planning": 3},
}


@pytest.mark.parametrize("env", ENVS)
@pytest.mark.parametrize("name", ALGORITHMS)
def test_compiled_and_identical(name, env):
    assert_identical(CELLS[name], env, episodes=10 if env is ENVS[0] else 500, **ALGORITHMS[name])


@pytest.mark.parametrize("weighted", [False, True])
def test_importance_sampling_is_compiled_and_identical(weighted):
    target = np.tile([0.3, 0.7], (704, 1))
    assert_identical(
        CELLS["off_policy_monte_carlo"], blackjack(), 500, policy=target, weighted=weighted, gamma=1
    )


@pytest.mark.parametrize("env", ENVS)
@pytest.mark.parametrize(
    ("name", "setting", "plain"),
    [
        ("n_step_sarsa", {"n": 1}, rlkit.sarsa),
        ("sarsa_lambda", {"lam": 0}, rlkit.sarsa),
        ("dyna_q", {"planning": 0}, rlkit.q_learning),
    ],
)
def test_special_cases(name, setting, plain, env):
    shared = SETTINGS | {"episodes": 500, "seeds": 4}
    special, expected = (
        rlkit.train(CELLS[name], env, **shared, **setting),
        rlkit.train(plain, env, **shared),
    )
    assert expected.Q.any()
    assert np.array_equal(special.Q, expected.Q)


@pytest.mark.parametrize("terminated", [False, True])
@pytest.mark.parametrize(
    ("name", "setting"),
    [("monte_carlo", {}), ("n_step_sarsa", {"n": 3}), ("n_step_sarsa", {"n": 9})],
)
def test_long_returns_bootstrap_only_at_truncation(name, setting, terminated):
    Q, env = TABLE.copy(), Corridor(3, terminated, not terminated)
    CELLS[name](env, Q, np.random.default_rng(0), alpha=1, epsilon=0, gamma=0.5, **setting)
    rewards = [*REWARDS, 0 if terminated else TABLE[3].max()]
    for t, action in enumerate(env.actions):
        assert Q[t, action] == sum(0.5**k * reward for k, reward in enumerate(rewards[t:]))


def test_expected_sarsa_on_the_cliff():
    assert_agrees(on_the_cliff(CELLS["expected_sarsa"]).returns[:, 400:].mean(axis=1), -21.3, 0.3)


def test_maximisation_bias():
    settings = {
        "episodes": 300,
        "seeds": range(5_000, 5_300),
        "alpha": 0.1,
        "epsilon": 0.1,
        "gamma": 1,
    }
    settings |= {"initial_q": CELLS["START_Q"], "checkpoints": 1, "test_episodes": 1}
    single, double = (
        rlkit.train(CELLS[name], CELLS["Casino"](), **settings).lengths == 2
        for name in ("single_q_learning", "double_q_learning")
    )
    assert single.mean(axis=0).max() == pytest.approx(0.94, abs=0.035)
    assert_agrees(single[:, -10:].mean(axis=1), 0.116)
    assert_agrees(double[:, -10:].mean(axis=1), 0.071)


def test_the_value_of_a_soft_13():
    start = np.arange(704) == np.ravel_multi_index((13, 2, 1), (32, 11, 2))
    hand, hits = TableEnv(blackjack().P, start, 2), (np.arange(704) // 22 < 20).astype(int)
    assert rlkit.expected_return(hand, hits) == pytest.approx(-0.27720, abs=1e-5)
    for weighted in False, True:
        runs = rlkit.train(
            CELLS["off_policy_monte_carlo"], hand, episodes=20_000, seeds=50, checkpoints=1,
            policy=np.eye(2)[hits], weighted=weighted, gamma=1,
        )  # fmt: skip
        assert_agrees(runs.Q[:, start, 1].ravel(), -0.27720, 0)


def test_the_blackjack_table_against_gymnasium():
    table = blackjack()
    policy, (env, _) = rlkit.solve(table, 1).policy, rlkit.seeded("Blackjack-v1", 0)
    values, surprises, starts = rlkit.solve(table, 1).V, [], np.zeros(704)
    for _ in range(40_000):
        state, done = env.reset()[0], False
        first = state % 22 if state // 22 == 21 else state  # a dealt 21 has the sum 0
        while not done:
            state, reward, done, _, _ = env.step(policy[state])
        surprises.append(reward - values[first])
        starts[first] += 1
    assert_agrees(surprises, 0, 0)
    expected = 40_000 * table.initial_state_distrib
    assert (abs(starts - expected) <= 5 * np.sqrt(expected)).all()


@pytest.mark.parametrize(
    ("n", "alphas", "best"),
    [(1, [0.7, 0.8, 0.9], 0.344), (4, [0.3, 0.4, 0.5], 0.259), (16, [0.1, 0.15, 0.2], 0.322)],
)
def test_the_random_walks_best_errors(n, alphas, best):
    walk, truth = gym.wrappers.TimeLimit(random_walk(19, -1), 2_000), np.linspace(-0.9, 0.9, 19)
    search = rlkit.sweep(
        CELLS["n_step_sarsa"], walk, {"alpha": alphas}, n=n, episodes=10, seeds=range(5_000, 5_300),
        epsilon=0, gamma=1, snapshots=True,
    )  # fmt: skip
    errors = [
        np.sqrt(((r.snapshots[..., 0] - truth) ** 2).mean(axis=2)).mean(axis=1) for r in search.runs
    ]
    assert_agrees(min(errors, key=np.mean), best)


def test_the_dyna_maze():
    counted = GridWorld(CELLS["MAZE"])
    assert rlkit.best_return(counted) == pytest.approx(-14)
    assert rlkit.expected_return(counted, np.full((54, 4), 0.25)) == pytest.approx(-869, abs=0.5)
    maze, shared = (
        GridWorld(CELLS["MAZE"], 0, 1),
        {"episodes": 5, "seeds": range(5_000, 5_100), "checkpoints": 1},
    )
    none, much = rlkit.sweep(
        CELLS["dyna_q"], maze, {"planning": [0, 50]}, **shared, **CELLS["LEARNING"]
    ).runs
    assert_agrees(much.lengths[:, 0], 869)
    assert much.lengths[:, 3].mean() < 20 < 200 < none.lengths[:, 3].mean()
