"""Holding one result against another."""

import dataclasses

import gymnasium as gym
import numpy as np

import rlkit


def plain_loop(algorithm, env, seed, episodes, forbidden=0, **settings):
    env, rng = rlkit.seeded(env, seed)
    env = gym.wrappers.RecordEpisodeStatistics(env, episodes)
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    Q += forbidden
    memory = {name: make(Q.shape) for name, make in getattr(algorithm, "memory", {}).items()}
    for episode in range(episodes):
        clock = episode, sum(env.length_queue)
        now = {name: x(*clock) if callable(x) else x for name, x in settings.items()}
        algorithm(env, Q, rng, **memory, **now)
    return Q, list(env.return_queue), list(env.length_queue)


def assert_identical(algorithm, env, episodes=40, compiled=True, **settings):
    runs = rlkit.train(algorithm, env, episodes=episodes, seeds=[7, 2], **settings)
    assert runs.compiled == compiled
    for row, seed in enumerate(runs.seeds):
        forbidden = np.where(np.isneginf(runs.Q[row]), -np.inf, 0)
        Q, returns, lengths = plain_loop(algorithm, env, seed, episodes, forbidden, **settings)
        assert runs.Q[row].tobytes() == Q.tobytes()
        assert runs.returns[row].tolist() == returns
        assert runs.lengths[row].tolist() == lengths
    return runs


def assert_same(a, b):
    assert type(a) is type(b)
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, dict):
        assert_same(list(a.items()), list(b.items()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(a, b, strict=True)
