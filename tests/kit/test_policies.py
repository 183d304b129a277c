"""What a policy earns, played or exact, and what is said where that is not known."""

import pickle
import random
from collections import defaultdict

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy

import rlkit
from rlkit import epsilon_greedy, evaluate, expected_return, plots, stats

TAXI = gym.make("Taxi-v4")
LAKE = gym.make("FrozenLake-v1")
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "policy",
    [
        lambda state: epsilon_greedy(np.arange(4), 0.1, RNG),
        lambda state: epsilon_greedy(np.arange(4), 1e-9, RNG),
        lambda state: epsilon_greedy(np.arange(4) * (state != 14), 0, RNG),
        lambda state: LAKE.action_space.sample(),
        lambda state: int(random.random() < 1e-6),
        lambda state: np.argmax(np.random.randn(4)),  # noqa: NPY002
        lambda state: scipy.stats.randint.rvs(0, 4),
    ],
)
def test_a_policy_that_draws_has_no_exact_return(policy):
    with pytest.raises(ValueError, match=r"each action's probability.*rlkit\.evaluate"):
        expected_return(LAKE, policy)


def test_a_draw_that_cannot_matter_is_no_reason_to_refuse():
    earned = expected_return(LAKE, lambda state: epsilon_greedy(np.array([0, 1, 0, 0]), 0, RNG))
    assert earned == expected_return(LAKE, [1] * 16)


def test_a_dictionarys_default_is_its_action_elsewhere():
    assert expected_return(LAKE, defaultdict(lambda: 1)) == expected_return(LAKE, [1] * 16)


def test_playing_agrees_with_the_exact_return():
    Q, rng = rlkit.solve(TAXI, 0.99).Q, np.random.default_rng(1)
    shares = 0.1 / 6 + 0.9 * rlkit.greedy(Q)
    for policy in lambda state: epsilon_greedy(Q[state], 0.1, rng), shares:
        low, high = stats.interval(evaluate(TAXI, policy, episodes=600), confidence=0.999)
        assert low < expected_return(TAXI, shares) < high < low + 3


def test_a_seed_repeats_the_episodes_and_leaves_the_callers_alone():
    def play(seed):
        return evaluate("CartPole-v1", lambda seen: random.randrange(2), episodes=9, seed=seed)

    before = random.getstate()
    assert play(3).tolist() == play(3).tolist() != play(4).tolist()
    assert len(set(play(3))) > 3
    assert random.getstate() == before


def test_continuous_actions_are_played():
    env = gym.make("MountainCarContinuous-v0", max_episode_steps=10)
    returns = evaluate(env, lambda seen: np.array([0.5], np.float32), episodes=2)
    assert returns == pytest.approx([-0.1 * 0.5**2 * 10] * 2)


def test_an_episode_that_never_ends_has_no_return(monkeypatch):
    monkeypatch.setattr("rlengine.interface.environments.LONGEST_EPISODE", 500)
    with pytest.raises(RuntimeError, match="time limit"):
        evaluate("CliffWalking-v1", lambda state: 2, episodes=1)


class Corridor(gym.Env):
    """It starts at 3, and can never get below that. Its actions are −1, 0 and 1."""

    shape = 1, 7
    action_names = "left", "stay", "right"
    observation_space = gym.spaces.Discrete(7)
    action_space = gym.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.tile = 3
        return 3, {}

    def step(self, action):
        self.tile = max(self.tile + action, 3)
        return self.tile, -1, self.tile == 6, False, {}


CORRIDOR = gym.wrappers.TimeLimit(Corridor(), 10)


def test_a_state_that_was_never_reached_has_no_value():
    best = rlkit.solve(CORRIDOR, 1)
    np.testing.assert_array_equal(best.V, [np.nan] * 3 + [-3, -2, -1, 0])
    assert np.isnan(best.Q[:3]).all()
    assert not best.optimal[:3].any()
    for policy in best.policy, rlkit.greedy(best.Q):
        assert expected_return(CORRIDOR, policy) == evaluate(CORRIDOR, policy, episodes=1) == -3
        ax = plots.on_map(CORRIDOR, best.V, policy)
        assert [float(text.get_text().replace("−", "-")) for text in ax.texts] == [-3, -2, -1]
    with pytest.raises(ValueError, match="holds NaN"):
        rlkit.greedy(np.full((7, 3), np.nan))


@pytest.mark.parametrize(("action", "earned"), [(-1, -10), (0, -10), (1, -3)])
def test_a_policys_action_is_the_environments_own(action, earned):
    forms = (
        lambda state: action,
        [action] * 7,
        dict.fromkeys(range(7), action),
        lambda s: {action: 1},
    )
    for policy in forms:
        assert expected_return(CORRIDOR, policy) == evaluate(CORRIDOR, policy, episodes=1) == earned
    with pytest.raises(ValueError, match="from -1 to 1"):
        expected_return(CORRIDOR, [2] * 7)


@pytest.mark.parametrize("method", ["t", "bootstrap"])
@pytest.mark.parametrize("statistic", ["mean", "iqm"])
def test_with_no_spread_there_is_no_interval(statistic, method):
    result = stats.interval([-13, -13, -13 + 1e-14, -13, -13], statistic, method=method)
    assert np.isnan(result).all()
    assert "No interval: all 5 runs score −13" in repr(pickle.loads(pickle.dumps(result)))
    low, high = stats.interval([[-13, 2], [-13, 3], [-13, 5]], statistic, method=method, axis=0)
    assert np.isnan([low, high]).tolist() == [[True, False]] * 2


def test_runs_that_are_all_optimal_still_read_well():
    assert "no variation between runs, so no interval" in repr(stats.compare([-13] * 5, [-13] * 5))
    assert np.isnan(stats.across_tasks({"a": [2, 2], "b": [3, 3], "c": [5, 5]}, "mean")[1:]).all()
    ax = plots.intervals({"optimal": [-13] * 5})
    assert [text.get_text() for text in ax.texts] == ["no spread, so no interval"]
    ax = plots.learning_curves(np.array([[-90, -13, -13], [-70, -13, -13], [-75, -13, -13]]))
    assert np.isfinite(ax.collections[0].get_paths()[0].vertices).all()
