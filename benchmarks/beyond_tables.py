"""Worlds without a table on one core, in millions of steps a second. train includes scoring."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
from course import definitions

import rlkit
from benchmarks.timing import cores, row
from benchmarks.training import SETTINGS, plain_speed, report, train_speed


def jobs():
    """By label: an algorithm, its environment and settings, episodes, and the JAX peer's name."""
    cells = definitions("18") | definitions("17")
    car = gym.wrappers.DiscretizeObservation(gym.make("MountainCar-v0"), 20)
    tiles = cells["CAR_TILES"] | cells["DRIVING"]
    pole = {"features": cells["raw"], "initial_q": np.zeros((2, 4)), "alpha": 0.001, "gamma": 0.99}
    hands = {"epsilon": 0.1, "gamma": 1}
    monte_carlo = definitions("13")["averaging_monte_carlo"]
    return {
        "binned Q-learning": (rlkit.q_learning, car, SETTINGS, 5_000, "binned"),
        "tile-coded SARSA": (cells["tile_sarsa"], "MountainCar-v0", tiles, 5_000, "tiles"),
        "REINFORCE": (cells["reinforce"], "CartPole-v1", pole, 5_000, "reinforce"),
        "Monte Carlo, Blackjack": (monte_carlo, "Blackjack-v1", hands, 500_000, None),
    }


def main():
    row("", "peer", "train", "ratio")
    with cores(1):
        for label, (algorithm, env, settings, episodes, peer) in jobs().items():
            ours = train_speed(algorithm, env, settings, episodes)
            report(
                f"{label}: plain loop", plain_speed(algorithm, env, settings, episodes // 15), ours
            )
            if peer:
                command = [sys.executable, "benchmarks/gymnax_peer.py", peer]
                report(f"{label}: JAX", float(subprocess.check_output(command)), ours)
