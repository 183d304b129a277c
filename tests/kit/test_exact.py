import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from worlds import FromTable, random_table

import rlkit
from rlkit import MDP, best_return, expected_return, solve

# Computed independently: v* at γ 0.9, 0.99 and 1; best return; the γ 0.99 policy's; random.
KNOWN = [
    ("FrozenLake-v1", {}, 100, [0.068891, 0.542026, 14 / 17, 0.744190, 0.740165, 0.013940]),
    ("FrozenLake8x8-v1", {}, 200, [0.006411, 0.414640, 1, 0.913220, 0.862955, 0.001901]),
    ("Taxi-v4", {}, 200, [-1.263323, 6.327464, 7.93, 7.93, 7.93, -771.090999]),
    ("Taxi-v4", {"is_rainy": True}, 200, [-3.763147, 2.247629, *[3.954575] * 3, -772.516509]),
    ("CliffWalking-v1", {}, None, [-7.458134, -12.247898, -13, -13, -13, -65375.13]),
]


@pytest.mark.parametrize(("name", "options", "limit", "known"), KNOWN)
def test_known_values(name, options, limit, known):
    mdp = MDP.from_env(gym.make(name, **options))
    uniform = np.full((mdp.n_states, mdp.n_actions), 1 / mdp.n_actions)
    got = [mdp.start @ solve(mdp, gamma).V for gamma in (0.9, 0.99, 1)]
    got += [best_return(mdp), expected_return(mdp, solve(mdp, 0.99).policy)]
    assert mdp.time_limit == limit
    assert got == pytest.approx(known[:5], abs=1e-6)
    assert expected_return(mdp, uniform) == pytest.approx(known[5], abs=1e-6 if limit else 0.005)


def dense(P, policy):
    moves, rewards = np.zeros((len(P), len(P))), np.zeros(len(P))
    for state, action in enumerate(policy):
        for p, after, reward, terminated in P[state][action]:
            rewards[state] += p * reward
            moves[state, after] += p * (not terminated)
    return moves, rewards


@pytest.mark.parametrize("seed", range(25))
def test_random_tables_against_trying_every_policy(seed):
    P = random_table(np.random.default_rng(seed), ending=0.1 * (seed % 4))
    mdp = unverified(P, 7)
    chains = [dense(P, policy) for policy in itertools.product(range(2), repeat=5)]
    for gamma in 0, 0.5, 0.99, 0.99999:
        values = [np.linalg.solve(np.eye(5) - gamma * m, r) for m, r in chains]
        assert pytest.approx(np.max(values, axis=0), rel=1e-8, abs=1e-8) == solve(mdp, gamma).V
    moves, rewards = chains[0]
    within = sum(np.linalg.matrix_power(moves, t) @ rewards for t in range(7))[0]
    assert expected_return(mdp, [0] * 5) == pytest.approx(within)
    assert best_return(mdp) >= within - 1e-9


@pytest.mark.parametrize("seed", range(40))
def test_undiscounted_random_tables_against_a_long_horizon(seed):
    P = random_table(np.random.default_rng(seed), ending=0.06 * (seed % 4))
    horizon, twice = (best_return(unverified(P, steps)) for steps in (20_000, 40_000))
    try:
        value = solve(unverified(P), 1).V[0]
    except ValueError:
        starts = [unverified(P, 40_000, start) for start in range(5)]
        assert max(map(best_return, starts)) > 100
        return
    if value == -np.inf:
        assert twice < horizon - 1
    else:  # an agent that knows when time ends can take a last gamble, so it may do better
        assert twice == pytest.approx(horizon, abs=1e-6)
        assert value <= horizon + 1e-6
        assert value == pytest.approx(solve(unverified(P), 1 - 1e-9).V[0], abs=1e-3)


def unverified(P, limit=None, start=0):
    lake = gym.make("FrozenLake-v1").unwrapped
    lake.P, lake.initial_state_distrib = P, np.eye(len(P))[start]
    lake.observation_space, lake.action_space = map(gym.spaces.Discrete, (len(P), len(P[0])))
    return MDP.from_env(gym.wrappers.TimeLimit(lake, limit) if limit else lake)


def test_taxi_has_160_tied_states():
    best = solve("Taxi-v4", 0.99)
    live = [s for s in range(500) if s // 4 % 5 != s % 4]
    assert (best.optimal[live].sum(axis=1) > 1).sum() == 160
    assert expected_return("Taxi-v4", solve("Taxi-v4", 1).policy) == pytest.approx(7.93)


@pytest.mark.parametrize("slippery", [False, True])
def test_undiscounted_policy_arrives(slippery):
    lake = gym.make("FrozenLake8x8-v1", is_slippery=slippery).unwrapped
    assert expected_return(lake, solve(lake, 1).policy) == pytest.approx(1)


def test_tiny_values_are_not_ties():
    lake = gym.make("FrozenLake-v1", desc=generate_random_map(40, 0.9, seed=1), is_slippery=False)
    best = solve(lake, 0.1)
    assert 0 < best.V[0] < 1e-70
    assert not best.optimal[0, 0]
    assert expected_return(lake, best.policy) == 1


def test_endless_policies():
    assert expected_return("CliffWalking-v1", np.full(48, 2)) == -np.inf
    lake = gym.make("FrozenLake-v1", reward_schedule=(1, 0, 0.1)).unwrapped
    with pytest.raises(ValueError, match="unbounded"):
        solve(lake, 1)
    with pytest.raises(ValueError, match="unbounded"):
        expected_return(lake, np.full(16, 3))


@pytest.mark.parametrize(("there", "back", "value"), [(1, -2, -np.inf), (0, 0, 0)])
def test_a_loop_is_worth_the_sign_of_its_average(there, back, value):
    assert best_return(FromTable([[[(1, 1, there, False)]], [[(1, 0, back, False)]]])) == value


def test_resting_for_ever_can_beat_ending():
    assert solve(FromTable([[[(1, 0, -1, True)], [(1, 0, 0, False)]]]), 1).policy[0] == 1


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (np.zeros(15), "16 actions"),
        (np.full(16, 4), "from 0 to 3"),
        (np.full(16, 0.5), "integers"),
        (np.zeros((16, 4)), "rlkit.greedy"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(ValueError, match=message):
        expected_return("FrozenLake-v1", policy)


def test_greedy_refuses_nan():
    with pytest.raises(ValueError, match="NaN"):
        rlkit.greedy([[0, np.nan]])


def test_a_lake_of_100_000_states():
    lake = gym.make(
        "FrozenLake-v1",
        desc=["S" + "F" * 315, *["F" * 316] * 314, "F" * 315 + "G"],
        is_slippery=False,
    )
    assert solve(lake, 0.99).V[0] == pytest.approx(0.99**629, rel=1e-9)
    runs = rlkit.train(rlkit.sarsa, lake, episodes=9, checkpoints=1, alpha=1, epsilon=0, gamma=1)
    assert (runs.compiled, runs.Q.shape, runs.greedy_returns[0, 0]) == (True, (1, 316**2, 4), 0)


@pytest.mark.parametrize(("limit", "value"), [(5, 0), (6, 1)])
def test_the_last_step_counts_and_the_next_does_not(limit, value):
    lake = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=limit)
    assert expected_return(lake, solve(lake, 0.9).policy) == best_return(lake) == value


def test_rows_that_are_never_played_do_not_matter():
    assert (
        best_return(rlkit.envs.TableEnv([[[(1, 1, 1, True)]], [[(1, 1, 1, False)]]], [1, 0], 1))
        == 1
    )


def test_a_fair_bet_ties_with_nothing():
    bet = [(0.1, 0, 3, True), (0.3, 0, -1, True), (0.6, 0, 0, True)]
    assert solve(rlkit.envs.TableEnv([[bet, [(1, 0, 0, True)]]], [1], 2), 0.9).optimal.all()
