"""Learning results that were computed independently, as (mean, standard error).

The seeds here are not those of the notebooks.
"""

import gymnasium as gym
import numpy as np
import pytest
from course import definitions

import rlkit
from rlkit import linear_decay, q_learning, sarsa

SEEDS = range(5_000, 5_100)


def assert_agrees(scores, mean, error=0.005):
    both = np.hypot(error, np.std(scores, ddof=1) / np.sqrt(len(scores)))
    assert abs(np.mean(scores) - mean) < 3.5 * both


@pytest.mark.parametrize(
    ("algorithm", "known"),
    [
        (sarsa, [(7.87, 0.01), (6.5, 0.5), (4.2, 0.6), (-5.3, 1.3), (-40, 4), (-147, 6)]),
        (q_learning, [(7.93,), (7.92,), (7.91,), (7.88,), (7.87,), (7.89,)]),
    ],
)
def test_the_alpha_grid(algorithm, known):
    grid = rlkit.sweep(
        algorithm, gym.make("Taxi-v4", max_episode_steps=100),
        {"alpha": [0.1, 0.2, 0.3, 0.5, 0.7, 0.9]}, epsilon=linear_decay(1, 0.05, steps=70_000),
        episodes=10_000, seeds=SEEDS, gamma=0.99, checkpoints=1,
    )  # fmt: skip
    for runs, figure in zip(grid.runs, known, strict=True):
        assert_agrees(runs.greedy_returns[:, -1], *figure)


@pytest.mark.parametrize(
    ("algorithm", "env", "known"),
    [
        (sarsa, "Taxi-v4", [(-122, 2), (7.86,)]),
        (q_learning, "Taxi-v4", [(-107, 1), (7.93,)]),
        (sarsa, "FrozenLake-v1", [(0.07,), (0.68, 0.01)]),
        (q_learning, "FrozenLake-v1", [(0.12, 0.01), (0.67, 0.01)]),
    ],
)
def test_small_and_moderate_step_sizes(algorithm, env, known):
    settings = {
        "episodes": 10_000,
        "gamma": 0.95,
        "epsilon": linear_decay(0.3, 0.01, episodes=5_800),
    }
    grid = rlkit.sweep(algorithm, env, {"alpha": [0.01, 0.1]}, seeds=SEEDS, **settings)
    for runs, figure in zip(grid.runs, known, strict=True):
        assert_agrees(runs.greedy_returns[:, -1], *figure)


def on_the_cliff(algorithm):
    settings = {"alpha": 0.5, "epsilon": 0.1, "gamma": 1, "checkpoints": 1}
    return rlkit.train(
        algorithm, "CliffWalking-v1", episodes=500, seeds=range(5_000, 5_300), **settings
    )


def test_the_cliff():
    careful, bold = on_the_cliff(sarsa), on_the_cliff(q_learning)
    assert_agrees(careful.returns[:, 400:].mean(axis=1), -27.3, 1)
    assert_agrees(bold.returns[:, 400:].mean(axis=1), -50.5, 1)
    assert_agrees(np.isinf(careful.greedy_returns[:, -1]), 1 / 7, 0.02)
    assert bold.greedy_returns == pytest.approx(-13)


def sarsa_with_one_flag(env, Q, rng, alpha, epsilon, gamma):
    state, _ = env.reset()
    action, done = rlkit.epsilon_greedy(Q[state], epsilon, rng), False
    while not done:
        after, reward, terminated, truncated, _ = env.step(action)
        following, done = rlkit.epsilon_greedy(Q[after], epsilon, rng), terminated or truncated
        Q[state, action] += alpha * (
            reward + gamma * Q[after, following] * (not done) - Q[state, action]
        )
        state, action = after, following


@pytest.mark.parametrize(("algorithm", "known"), [(sarsa, 0.64), (sarsa_with_one_flag, 0.40)])
def test_truncation_treated_as_termination(algorithm, known):
    short = gym.make("FrozenLake-v1", max_episode_steps=10)
    runs = rlkit.train(
        algorithm, short, episodes=20_000, seeds=SEEDS, alpha=0.05, epsilon=0.1, gamma=0.99
    )
    assert_agrees(
        [rlkit.expected_return("FrozenLake-v1", rlkit.greedy(Q)) for Q in runs.Q], known, 0.03
    )


def test_first_index_ties_leave_most_tables_blank():
    settings = {"episodes": 2_000, "seeds": SEEDS, "alpha": 0.1, "epsilon": 0.1, "gamma": 0.99}
    runs = rlkit.train(definitions("07")["first_tie"], "FrozenLake-v1", **settings)
    assert np.mean(~runs.Q.any(axis=(1, 2))) > 0.6
