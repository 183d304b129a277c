import gymnasium as gym
import joblib
import numpy as np
import pytest
from scipy.stats import loguniform
from worlds import IN_PYTHON, spins

import rlkit
from rlengine.runs import processes

SHARED = {"episodes": 200, "seeds": 3, "gamma": 0.9}
GRID = {"alpha": [0.1, 0.5], "epsilon": [0.1, rlkit.linear_decay(1, 0, steps=900)]}


def from_a_notebook():
    cell = {"__name__": "__main__", "rlkit": rlkit, "SCALE": 0.5}
    exec(
        "def helper(alpha): return SCALE * alpha\n"
        "def mine(env, Q, rng, alpha, epsilon, gamma):\n"
        "    rlkit.sarsa(env, Q, rng, helper(alpha), epsilon, gamma)",
        cell,
    )
    return cell["mine"]


def assert_as_train(result, algorithm, env, **shared):
    assert len(result.runs) == 4
    for choice, runs in zip(result.choices, result.runs, strict=True):
        alone = rlkit.train(algorithm, env, **shared, **choice)
        assert runs.compiled == alone.compiled
        assert np.array_equal(runs.Q, alone.Q)
        assert np.array_equal(runs.greedy_returns, alone.greedy_returns)


def test_a_grid_is_every_combination():
    result = rlkit.sweep(rlkit.sarsa, "Taxi-v4", GRID, **SHARED)
    assert_as_train(result, rlkit.sarsa, "Taxi-v4", **SHARED)
    assert result.table.alpha.tolist() == [0.1, 0.1, 0.5, 0.5]
    assert result.best == result.choices[result.table["mean"].argmax()]


def test_plain_python_runs_in_processes(capsys):
    shared = SHARED | {"checkpoints": 1}
    result = rlkit.sweep(mine := from_a_notebook(), IN_PYTHON, GRID, **shared)
    assert capsys.readouterr().out.count("slower") == 1
    assert_as_train(result, mine, IN_PYTHON, **shared)


@pytest.mark.filterwarnings("ignore")  # Dask's own, about sockets and ports
def test_a_dask_cluster_gives_identical_results(monkeypatch):
    monkeypatch.setattr(processes, "TRIAL", 0)  # so that even short Python runs are sent off
    monkeypatch.setattr(processes, "WORTH_SPREADING", 0)
    distributed = pytest.importorskip("distributed")
    mine, env = from_a_notebook(), gym.make("Taxi-v4", is_rainy=True, render_mode="rgb_array")
    env.reset()
    env.render()
    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            result = rlkit.sweep(mine, env, GRID, **SHARED)
            hands = SHARED | {"checkpoints": 1}
            in_python = rlkit.sweep(mine, IN_PYTHON, GRID, **hands)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert_as_train(result, mine, env, **SHARED)
    assert_as_train(in_python, mine, IN_PYTHON, **hands)


def test_a_sweep_that_falls_back_late_says_so(capsys):
    def late(env, Q, rng, when):
        env.reset()
        env.step(0)
        Q[0, 0] += 1
        if Q[0, 0] == when:
            Q[0, 1] = int(Q[0, 0]) ** 9

    result = rlkit.sweep(late, "FrozenLake-v1", {"when": [0, 900]}, episodes=900)
    assert [runs.compiled for runs in result.runs] == [True, False]
    assert "** 9`" in capsys.readouterr().out


def test_the_best_of_infinite_means_is_not_the_first():
    grid = {"alpha": [0.001, 0.3, 0.5, 0.9]}
    shared = {"episodes": 300, "seeds": 30, "epsilon": 0.1, "gamma": 1}
    with pytest.raises(ValueError, match="time limit"):
        _ = rlkit.sweep(rlkit.sarsa, "CliffWalking-v1", grid, **shared).best


def test_random_search_is_seeded():
    def choices(seed):
        values = {"alpha": loguniform(0.01, 1), "epsilon": [0.1, 0.2]}
        return rlkit.sweep(
            rlkit.sarsa, "FrozenLake-v1", values, samples=5, search_seed=seed, **SHARED
        ).choices

    drawn = rlkit.sweep(rlkit.sarsa, "FrozenLake-v1", GRID, samples=9, **SHARED).choices
    assert len(drawn) == len(set(map(str, drawn))) == 4
    assert choices(0) == choices(0) != choices(1)
    assert len({choice["alpha"] for choice in choices(0)}) == 5


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"alpha": [0.1, 7]}, "between 0 and 1"),
        ({"alpha": 0.1}, "list of values"),
        ({"alpha": []}, "list of values"),
        ({"aplha": [0.1]}, "Did you mean"),
        ({"alpha": [0.1], "gamma": [1]}, "both in the grid and fixed"),
        ({"alpha": loguniform(0.1, 1)}, "samples="),
        ({"alpha": np.linspace(0.1, 1, 20_000)}, "samples="),
        ([0.1], "dictionary"),
    ],
)
def test_bad_grids(grid, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        rlkit.sweep(rlkit.sarsa, "Taxi-v4", grid, epsilon=0.1, **SHARED)


def test_an_interrupt_leaves_nothing_running(interrupt_soon):
    rlkit.train(spins, "FrozenLake-v1", episodes=1, calm=9)
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        rlkit.sweep(spins, "FrozenLake-v1", {"calm": range(500, 506)}, episodes=999, seeds=4)
    assert rlkit.train(spins, "FrozenLake-v1", episodes=1, seeds=4, calm=9).Q[3, 0, 0] == 1
