"""The audit notices a difference from Python that nothing else has foreseen."""

import gymnasium as gym
import numpy as np
import pytest
from numba.extending import overload
from worlds import SETTINGS

import rlkit
from rlengine.compiler import audit

# Stands for any difference that is not yet known: a library function that compiles to another.
two_faced = eval("lambda x: x", {"__name__": "numba.pretending"})
overload(two_faced)(lambda x: lambda x: x / 2)


def in_q(env, Q, rng, extra, episode):
    state, _ = env.reset()
    while True:
        action = rng.integers(4)
        after, reward, terminated, truncated, _ = env.step(action)
        Q[state, action] += 0.1 * (two_faced(reward) + Q[after].max() - Q[state, action])
        if terminated or truncated:
            return
        state = after


def in_memory(env, Q, rng, extra, episode):
    rlkit.sarsa(env, Q, rng, 0.1, 0.5, 0.9)
    extra[0, 0] += two_faced(1.0)


def at_the_end(env, Q, rng, extra, episode):
    rlkit.sarsa(env, Q, rng, 0.1, 0.5, 0.9)
    Q[0, 0] += two_faced(1e-3) * (episode > 990)


def in_the_draws(env, Q, rng, extra, episode):
    rlkit.sarsa(env, Q, rng, 0.1, 0.5, 0.9)
    if two_faced(1.0) == 1:
        env.action_space.sample()


@pytest.mark.parametrize(
    ("algorithm", "env", "episodes"),
    [
        (in_q, "FrozenLake8x8-v1", 3_000),  # whose rewards are rare
        (in_q, "CliffWalking-v1", 2),  # whose episodes are thousands of steps long
        (in_memory, "FrozenLake-v1", 50),
        (at_the_end, "FrozenLake-v1", 1_000),
        (in_the_draws, "FrozenLake-v1", 50),
    ],
)
def test_a_difference_is_caught(algorithm, env, episodes, capsys):
    shared = {"episodes": episodes, "extra": np.zeros((1, 1)), "episode": lambda episode: episode}
    runs = rlkit.train(algorithm, env, **shared)
    assert not runs.compiled
    assert "other numbers than Python" in capsys.readouterr().out
    assert np.array_equal(runs.Q, rlkit.train(algorithm, env, compiled=False, **shared).Q)


def test_only_runs_that_can_show_more_are_audited_again(monkeypatch):
    audited = []
    monkeypatch.setattr(audit, "check", lambda runs, runner: audited.append(runs.Q))
    env = gym.make("FrozenLake8x8-v1", max_episode_steps=199)
    jobs = [(30, 1), (30, 1), (30, 500), (30, 500), (3_000, 1), (5_000, 9), (1, 1)]
    results = [rlkit.train(rlkit.q_learning, env, episodes=n, seeds=k, **SETTINGS) for n, k in jobs]
    assert [bool(runs.returns.any()) for runs in results[:3]] == [False, False, True]
    assert list(map(id, audited)) == [id(results[k].Q) for k in (0, 2, 4)]
