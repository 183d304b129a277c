"""Training on one core, in millions of steps a second. train includes checks and exact scoring."""

import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
from course import definitions
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rlkit
from benchmarks.timing import cores, row, seconds

SETTINGS = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99}
ENVS = {
    "Taxi": gym.make("Taxi-v4"),
    "rainy Taxi": gym.make("Taxi-v4", is_rainy=True),
    "4×4 lake": gym.make("FrozenLake-v1"),
    "8×8 lake": gym.make("FrozenLake8x8-v1"),
    "30×30 lake": gym.make("FrozenLake-v1", desc=generate_random_map(30, 0.95, seed=0)),
    "cliff": gym.make("CliffWalking-v1", max_episode_steps=200),
    "slippery cliff": gym.make("CliffWalkingSlippery-v1", max_episode_steps=200),
}
FROM_NOTEBOOKS = [
    ("12", "expected_sarsa", "Taxi", {}),
    ("12", "double_q_learning", "Taxi", {}),
    ("13", "monte_carlo", "Taxi", {}),
    ("14", "n_step_sarsa", "Taxi", {"n": 4}),
    ("14", "sarsa_lambda", "4×4 lake", {"lam": 0.8}),
    ("15", "dyna_q", "Taxi", {"planning": 5}),
]


def numpy_style(env, Q, rng, alpha, epsilon, gamma):
    s, _ = env.reset()
    done = False
    while not done:
        a = env.action_space.sample() if rng.random() < epsilon else np.argmax(Q[s])
        s2, r, terminated, truncated, _ = env.step(a)
        Q[s][a] += alpha * (r + gamma * Q[s2].max() * (not terminated) - Q[s][a])
        s, done = s2, terminated or truncated


def where_style(env, Q, rng, alpha, epsilon, gamma):
    s, _ = env.reset()
    done = False
    while not done:
        ties = np.where(Q[s] == np.max(Q[s]))[0]
        a = rng.integers(env.action_space.n) if rng.random() < epsilon else rng.choice(ties)
        s2, r, terminated, truncated, _ = env.step(a)
        Q[s, a] += alpha * (r + gamma * max(Q[s2]) * (not terminated) - Q[s, a])
        s, done = s2, terminated or truncated


def plain_speed(algorithm, env, settings=SETTINGS, episodes=500):
    """Steps a second in a plain loop, whose first episodes must give the table that train gives.

    With `exp` or `@` a last digit may differ, and later ones then go their own way.
    """
    first = rlkit.train(algorithm, env, episodes=20, **settings)
    steps = rlkit.train(
        algorithm, env, episodes=episodes, compiled=False, checkpoints=0, **settings
    ).lengths.sum()
    env, rng = rlkit.seeded(env, 0)
    Q = np.where(np.isneginf(first.Q[0]), -np.inf, 0.0)
    settings = {name: x for name, x in settings.items() if name != "initial_q"}
    memory = {name: make(Q.shape) for name, make in getattr(algorithm, "memory", {}).items()}
    started = time.perf_counter()
    for episode in range(episodes):
        if episode == 20:
            assert first.compiled
            assert np.allclose(Q, first.Q[0], rtol=1e-9)
        algorithm(env, Q, rng, **memory, **settings)
    return steps / (time.perf_counter() - started)


def train_speed(algorithm, env, settings=SETTINGS, episodes=10_000):
    def work():
        return rlkit.train(algorithm, env, episodes=episodes, seeds=10, **settings)

    return work().lengths.sum() / seconds(work, 5)


def report(label, theirs, ours):
    ratio = ours / theirs
    row(label, f"{theirs / 1e6:.3g}", f"{ours / 1e6:.3g}", f"{ratio:.{2 * (ratio < 10)}f}×")


def main():
    row("", "peer", "train", "ratio")
    with cores(1):
        for episodes, blocks in (10_000, 200), (100_000, 1_500):
            peer = subprocess.check_output([sys.executable, "benchmarks/jax_peer.py", str(blocks)])
            ours = train_speed(rlkit.sarsa, ENVS["Taxi"], episodes=episodes)
            report(f"sarsa, Taxi, {episodes:,} episodes: JAX", float(peer), ours)
        for algorithm in rlkit.sarsa, rlkit.q_learning, numpy_style, where_style:
            for name, env in ENVS.items():
                speeds = plain_speed(algorithm, env), train_speed(algorithm, env)
                report(f"{algorithm.__name__}, {name}: plain loop", *speeds)
        for number, name, env, own in FROM_NOTEBOOKS:
            job = definitions(number)[name], ENVS[env], SETTINGS | own
            report(f"{name}, {env}: plain loop", plain_speed(*job, 200), train_speed(*job, 2_000))
