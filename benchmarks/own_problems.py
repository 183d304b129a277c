"""Environments with no table, and plain Python. Speeds are in millions of steps a second."""

import time

import gymnasium as gym
import numpy as np
from student_worlds import Chase, Shaped, Shop, TicTacToe

import rlkit
from benchmarks.timing import cores, row, seconds
from benchmarks.training import SETTINGS, plain_speed, train_speed

WORLDS = {
    "lake under a shaping wrapper": Shaped(gym.make("FrozenLake-v1")),
    "5×5 chase with Dict observations": gym.wrappers.TimeLimit(Chase(), 50),
    "shop with binomial demand": gym.wrappers.TimeLimit(Shop(), 50),
    "tic-tac-toe, illegal moves refused": TicTacToe(),
}


def in_python(seeds, episodes):
    shared = {"seeds": seeds, "episodes": episodes, "compiled": False}
    return rlkit.train(rlkit.sarsa, "Taxi-v4", **shared, **SETTINGS)


def bare_loop(episodes):
    env, rng = rlkit.seeded("Taxi-v4", 0)
    Q = np.zeros((500, 6))
    for _ in range(episodes):
        rlkit.sarsa(env, Q, rng, **SETTINGS)


def main():
    row("Q-learning, 10 runs of 100,000 episodes", "plain loop", "train", "ratio", "deriving, s")
    with cores(1):
        for name, env in WORLDS.items():
            started = time.perf_counter()
            rlkit.MDP.from_env(env)
            deriving = time.perf_counter() - started
            theirs = plain_speed(rlkit.q_learning, env, episodes=2_000)
            ours = train_speed(rlkit.q_learning, env, episodes=100_000)
            speeds = f"{theirs / 1e6:.3g}", f"{ours / 1e6:.3g}"
            row(name, *speeds, f"{ours / theirs:.0f}×", f"{deriving:.2f}")
        bare = seconds(lambda: bare_loop(3_000), 3)
        one = seconds(lambda: in_python(1, 3_000), 3)
        four = seconds(lambda: in_python(4, 3_000), 1)
    with cores(2):
        shared = seconds(lambda: in_python(4, 3_000), 3)
    row("uncompiled SARSA on Taxi, seconds", "before", "after", "ratio")
    row("bare loop, and train", f"{bare:.2f}", f"{one:.2f}", f"{one / bare:.2f}×")
    row("4 runs on one core, and on two", f"{four:.2f}", f"{shared:.2f}", f"{four / shared:.2f}×")
