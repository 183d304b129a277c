"""The dynamic programming that lives in notebooks 02 and 03, against `rlkit.solve`."""

import gymnasium as gym
import numpy as np
import pytest
from course import definitions

import rlkit

WORLDS = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"is_slippery": False}),
    ("FrozenLake8x8-v1", {}),
    ("Taxi-v4", {}),
    ("CliffWalking-v1", {}),
]


@pytest.mark.parametrize("method", ["policy_iteration", "value_iteration"])
@pytest.mark.parametrize("gamma", [0, 0.9, 1])
@pytest.mark.parametrize(("name", "options"), WORLDS)
def test_both_methods_stop_at_the_optimum(method, gamma, name, options):
    env = gym.make(name, **options).unwrapped
    V, policy, _ = definitions("03")[method](env.P, gamma)
    assert V == pytest.approx(rlkit.solve(env, gamma).V, abs=1e-6)
    if gamma == 1:
        assert rlkit.expected_return(env, policy) == pytest.approx(rlkit.best_return(env))


@pytest.mark.parametrize("sweep", ["two_array_sweep", "in_place_sweep"])
def test_evaluation(sweep):
    cells, grid = definitions("02"), rlkit.envs.GridWorld(["G...", ".S..", "....", "...G"])
    V, _ = cells["evaluate"](cells[sweep], grid.P, np.full((16, 4), 0.25), gamma=1)
    assert V[:4] == pytest.approx([0, -14, -20, -22])
    best = rlkit.solve("Taxi-v4", 0.9)
    V, _ = cells["evaluate"](
        cells[sweep], gym.make("Taxi-v4").unwrapped.P, np.eye(6)[best.policy], 0.9
    )
    assert V == pytest.approx(best.V)


def test_the_windy_gridworld_takes_15_steps():
    assert rlkit.best_return(definitions("04")["WindyGridworld"]()) == pytest.approx(-15)
