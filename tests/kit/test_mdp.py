import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from worlds import SETTINGS, FromTable, random_table

import rlkit
from rlkit import MDP


def patched():
    env = gym.make("FrozenLake-v1")
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(0)
    return env


def test_a_patched_step_is_refused():
    with pytest.raises(ValueError, match="step was replaced"):
        MDP.from_env(patched())


@pytest.mark.parametrize("seed", range(8))
def test_honest_tables_pass(seed):
    assert MDP.from_env(FromTable(random_table(np.random.default_rng(seed)))).n_states == 5


def test_the_time_limit_is_the_one_that_cuts():
    assert MDP.from_env(gym.wrappers.TimeLimit(gym.make("Taxi-v4"), 500)).time_limit == 200
    assert MDP.from_env(gym.wrappers.TimeLimit(gym.make("Taxi-v4"), 50)).time_limit == 50
    assert MDP.from_env(gym.make("Taxi-v4").unwrapped).time_limit is None


def test_repeated_outcomes_stay_apart():
    mdp = MDP.from_env("CliffWalkingSlippery-v1")
    assert sorted(x[1:3] for x in mdp.outcomes(36, 1)) == [(24, -1), (36, -100), (36, -1)]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("options", "cause"), [({"success_rate": 1.2}, "negative"), ({"desc": ["FF", "FG"]}, "tile S")]
)
def test_broken_lakes(options, cause):
    env = gym.make("FrozenLake-v1", **options)
    with pytest.raises(ValueError, match=cause):
        MDP.from_env(env)
    with pytest.raises(ValueError, match=cause):
        rlkit.train(rlkit.sarsa, env, episodes=1, **SETTINGS)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([(0.9, 0, 0, True)], "sum to 0.9,"),
        ([], "no outcomes"),
        ([(1, 3, 0, False)], "next state"),
        ([(1, 0, np.nan, True)], "reward"),
        ([(1, 0, 0)], "probability, next_state, reward, terminated"),
    ],
)
def test_broken_rows(row, cause):
    with pytest.raises(ValueError, match=cause):
        MDP.from_env(FromTable([[row]]))


def test_an_old_id_names_the_new_one():
    with pytest.raises(gym.error.DeprecatedEnv, match="Taxi-v4"):
        MDP.from_env("Taxi-v3")


def gambler(p=0.4):
    """Only the stakes that the purse allows, and nothing at all for the two ends."""
    P = {0: {}, 100: {}}
    for purse in range(1, 100):
        P[purse] = {
            stake: [
                (p, purse + stake, purse + stake == 100, False),
                (1 - p, purse - stake, 0, False),
            ]
            for stake in range(1, min(purse, 100 - purse) + 1)
        }
    return P


def test_a_bare_table_with_only_legal_actions():
    best = rlkit.solve(gambler(), gamma=1)
    assert best.V[[0, 25, 50, 75, 100]] == pytest.approx([0, 0.16, 0.4, 0.64, 0])
    assert best.Q[10, 11] == -np.inf
    assert all(best.policy[purse] in gambler()[purse] for purse in range(1, 100))
    assert not best.optimal[10, 11:].any()


@pytest.mark.parametrize("algorithm", [rlkit.sarsa, rlkit.q_learning])
@pytest.mark.parametrize("compiled", [True, False])
def test_missing_actions_are_never_taken(algorithm, compiled):
    env = rlkit.envs.TableEnv(gambler(), start=50)  # whose step raises for any other action
    runs = rlkit.train(algorithm, env, episodes=300, compiled=compiled, **SETTINGS)
    assert runs.compiled == compiled
    assert 0 < runs.greedy_returns[0, -1] <= rlkit.best_return(env) == pytest.approx(0.4)
    assert runs.greedy_returns[0, -1] == rlkit.expected_return(env, rlkit.greedy(runs.Q[0]))


def test_taking_a_missing_action_is_an_error():
    def careless(env, Q, rng):
        state, _ = env.reset()
        Q[state, 1] += env.step(rng.integers(env.action_space.n))[1]

    env = rlkit.envs.TableEnv(gambler(), start=3)
    with pytest.raises(ValueError, match="State 3 does not allow"):
        rlkit.train(careless, env, episodes=50)
    with pytest.raises(ValueError, match="action 50 in state 3"):
        rlkit.expected_return(env, [50] * 101)


def test_tables_as_people_have_them():
    lake = gym.make("FrozenLake-v1").unwrapped.P
    right = rlkit.solve("FrozenLake-v1", 0.99).V
    forms = {
        "lists": [[[list(x) for x in lake[s][a]] for a in range(4)] for s in range(16)],
        "arrays": [[np.array(lake[s][a]) for a in range(4)] for s in range(16)],
        "single precision": {
            s: {a: [(np.float32(p), *rest) for p, *rest in lake[s][a]] for a in range(4)}
            for s in lake
        },
        "ending in -1": {
            s: {a: [(p, -1 if t else n, r, t) for p, n, r, t in lake[s][a]] for a in range(4)}
            for s in lake
        },
        "no terminal states": {s: lake[s] for s in lake if s not in (5, 7, 11, 12, 15)},
        "empty terminal rows": lake | {s: {a: [] for a in range(4)} for s in (5, 15)},
    }
    for form, P in forms.items():
        assert rlkit.solve(P, 0.99).V == pytest.approx(right, abs=1e-6), form
        score = rlkit.best_return(gym.wrappers.TimeLimit(rlkit.envs.TableEnv(P, 0), 100))
        assert score == pytest.approx(0.744190, abs=1e-6), form


def test_a_cut_tail_gets_a_short_message():
    cut = [(p, 0, k, False) for k, p in enumerate(scipy.stats.poisson(4).pmf(range(11)))]
    with pytest.raises(
        ValueError, match=r"P\[0\]\[0\] has probabilities that sum to 0\.99716"
    ) as error:
        rlkit.solve([[cut]], 0.9)
    assert len(str(error.value)) < 160


def test_a_bare_table_has_no_start():
    with pytest.raises(TypeError, match=r"TableEnv\(P, start\)"):
        rlkit.best_return(gambler())


@pytest.mark.parametrize("start", [2, -1, 0.5])
def test_a_start_that_is_no_state_is_refused(start):
    with pytest.raises(ValueError, match="from 0 to 1"):
        rlkit.envs.TableEnv({0: {0: [(1.0, 1, 0, True)]}, 1: {}}, start)
