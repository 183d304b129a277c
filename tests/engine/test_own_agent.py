"""The agent that is scored is the student's, and so is the world in which it is scored."""

import random
import sys
import types

import gymnasium as gym
import numpy as np
import pytest
from identity import assert_identical
from worlds import SETTINGS, Line

import rlkit
from rlkit import epsilon_greedy

DRY = gym.make("FrozenLake-v1", desc=["SFFF", "FFFF", "FFFF", "FFFG"], is_slippery=False)
CLIFF = gym.make("CliffWalking-v1", max_episode_steps=200)
both_ways = pytest.mark.parametrize("compiled", [True, False])


def by_argmax(env, Q, rng, alpha, epsilon):
    state, _ = env.reset()
    while True:
        explores = rng.random() < epsilon
        action = env.action_space.sample() if explores else np.argmax(Q[state])
        after, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + 0.99 * Q[after].max()
        Q[state, action] += alpha * (target - Q[state, action])
        if terminated or truncated:
            return
        state = after


@both_ways
@pytest.mark.parametrize("epsilon", [0.1, 0.6, 1.0])
def test_argmax_is_scored_with_its_own_ties(epsilon, compiled):
    job = {"episodes": 60, "seeds": 2, "checkpoints": [0, 9], "snapshots": True}
    runs = rlkit.train(by_argmax, DRY, alpha=0.1, epsilon=epsilon, compiled=compiled, **job)
    played = [[rlkit.evaluate(DRY, Q.argmax(1), episodes=1)[0] for Q in x] for x in runs.snapshots]
    assert runs.greedy_returns.tolist() == played
    assert (runs.greedy_returns[0, 0], runs.policy, runs.compiled) == (0, "argmax", compiled)


@both_ways
def test_argmax_keeps_its_ties_in_test_episodes(compiled):
    env = rlkit.envs.Binned(gym.make("CartPole-v1"), 3, -1, 1)
    job = {"episodes": 1, "checkpoints": [0], "alpha": 0.1, "epsilon": 0.1}
    score = rlkit.train(by_argmax, env, compiled=compiled, **job).greedy_returns[0, 0]
    assert 8 < score < 11  # always to the left. At random it would be 22.


@rlkit.memory(N=np.zeros)
def exploring_starts(env, Q, rng, N, sums):
    state, _ = env.reset()
    action, steps, done = rng.integers(4), [], False
    while not done:
        after, reward, terminated, truncated, _ = env.step(action)
        steps.append((state, action, reward))
        state, done = after, terminated or truncated
        action = np.argmax(Q[state] / np.maximum(N[state], 1) if sums else Q[state])
    G = 0.0
    for state, action, reward in steps[::-1]:
        G += reward
        N[state, action] += 1
        Q[state, action] += G if sums else (G - Q[state, action]) / N[state, action]


def test_a_random_first_action_hides_nothing():
    assert rlkit.train(exploring_starts, DRY, episodes=9, sums=0).policy == "argmax"
    assert "scored_by" in rlkit.train(exploring_starts, CLIFF, episodes=900, sums=1).unscored


@rlkit.memory(Q2=np.zeros)
def two_tables(env, Q, rng, Q2, alpha, epsilon):
    state, _ = env.reset()
    while True:
        action = epsilon_greedy(Q[state] + Q2[state], epsilon, rng)
        after, reward, terminated, truncated, _ = env.step(action)
        A, B = (Q, Q2) if rng.random() < 0.5 else (Q2, Q)
        target = reward if terminated else reward + 0.99 * B[after, A[after].argmax()]
        A[state, action] += alpha * (target - A[state, action])
        if terminated or truncated:
            return
        state = after


def by_both(Q, state, Q2):
    q = Q[state] + Q2[state]
    return (q == q.max()) / (q == q.max()).sum()


def by_means(Q, state, N):
    return np.argmax(Q[state] / np.maximum(N[state], 1))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("epsilon", [0.1, 0.6, 1.0])
def test_a_second_table_gives_no_score(epsilon, seed, capsys):
    env = gym.make("Taxi-v4", max_episode_steps=190 + seed + int(100 * epsilon))  # to ask anew
    runs = rlkit.train(two_tables, env, episodes=3_000, seeds=[seed], alpha=0.3, epsilon=epsilon)
    assert np.isnan(runs.greedy_returns).all()
    assert "@rlkit.scored_by(policy)" in capsys.readouterr().out


def test_scored_by_is_the_cure():
    job = {"episodes": 3_000, "alpha": 0.3, "epsilon": 0.1}
    runs = rlkit.train(rlkit.scored_by(by_both)(two_tables), "Taxi-v4", **job)
    policy = rlkit.greedy(runs.Q[0] + runs.memory["Q2"][0])
    assert runs.compiled
    assert runs.greedy_returns[0, -1] == pytest.approx(rlkit.expected_return("Taxi-v4", policy))

    runs = rlkit.train(rlkit.scored_by(by_means)(exploring_starts), CLIFF, episodes=900, sums=1)
    policy = (runs.Q[0] / np.maximum(runs.memory["N"][0], 1)).argmax(axis=1)
    assert runs.compiled
    assert runs.greedy_returns[0, -1] == pytest.approx(rlkit.expected_return(CLIFF, policy))


def costs(env, Q, rng, explore):
    state, _ = env.reset()
    while True:
        action = epsilon_greedy(-Q[state], explore, rng)
        after, reward, terminated, truncated, _ = env.step(action)
        Q[state, action] += 0.5 * (-reward + (not terminated) * Q[after].min() - Q[state, action])
        if terminated or truncated:
            return
        state = after


@both_ways
@pytest.mark.parametrize(
    "explore",
    [rlkit.linear_decay(1, 0.1, episodes=150), rlkit.linear_decay(1, 0.1, steps=5_000), 0.5],
)
def test_costs_give_no_score_whatever_exploring_is_called(explore, compiled):
    runs = rlkit.train(costs, CLIFF, episodes=200, explore=explore, compiled=compiled)
    assert "lowest value" in runs.unscored


def test_exploring_alone_never_withholds_a_score():
    for seed, epsilon in enumerate(np.linspace(0, 1, 12)):
        job = {"episodes": 9, "seeds": [seed], "checkpoints": 1, "compiled": False}
        for env in "FrozenLake-v1", rlkit.envs.bandit([0.1] * 30):
            runs = rlkit.train(rlkit.sarsa, env, alpha=0.1, epsilon=epsilon, gamma=1, **job)
            assert (runs.unscored, runs.policy) == ("", "")


def test_no_checkpoints_means_no_scores_and_no_note(capsys):
    runs = rlkit.train(costs, CLIFF, episodes=9, explore=0.1, checkpoints=0)
    assert np.isnan(runs.greedy_returns).all()
    assert (runs.checkpoints.tolist(), capsys.readouterr().out) == ([9], "")


def test_a_declared_policy_that_draws_is_refused():
    rng = np.random.default_rng(0)
    drawing = rlkit.scored_by(lambda Q, state: epsilon_greedy(Q[state], 0.1, rng))(rlkit.sarsa)
    with pytest.raises(ValueError, match=r"probability.*rlkit\.evaluate"):
        rlkit.train(drawing, "FrozenLake-v1", episodes=9, **SETTINGS)


class MovingWall(gym.Wrapper):
    def __init__(self):
        super().__init__(rlkit.envs.GridWorld(["S.G", ".#.", "..."]))
        self.later, self.episodes = rlkit.envs.GridWorld(["S#G", ".#.", "..."]).P, 0

    def reset(self, **options):
        self.episodes += 1
        if self.episodes > 100:
            self.unwrapped.P = self.later
        return self.env.reset(**options)


def test_the_world_is_scored_as_it_stands(capsys):
    job = {"episodes": 300, "checkpoints": [95], "alpha": 1, "epsilon": 0.1, "gamma": 1}
    runs = rlkit.train(rlkit.q_learning, gym.wrappers.TimeLimit(MovingWall(), 100), **job)
    assert runs.greedy_returns.tolist() == [[-2, -6]]
    note = capsys.readouterr().out
    assert "changes from one episode to the next" in note
    assert "observation" not in note


class Day(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, truncates):
        self.truncates = truncates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.minute = 0
        return 0, {}

    def step(self, action):
        self.minute += 1
        over = self.minute == 1_440
        reward = self.np_random.normal(1, 1e-6)
        return 0, reward, over and not self.truncates, over and self.truncates, {}


@pytest.mark.parametrize("truncates", [True, False])
def test_a_long_day_is_scored_whole(truncates):
    job = {"episodes": 2, "checkpoints": [0, 1], "test_episodes": 2}
    runs = rlkit.train(rlkit.sarsa, Day(truncates), **job, **SETTINGS)
    assert runs.greedy_returns[0] == pytest.approx(1_440, abs=0.1)


class OwnSeeds(Line):
    """Seeds the global generators, as many tutorials do."""

    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        return super().reset()

    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + np.random.normal() + random.gauss(0, 1), *rest  # noqa: NPY002


def test_an_environment_may_seed_the_global_generators():
    job = {"episodes": 9, "seeds": 2, "test_episodes": 2} | SETTINGS
    first = rlkit.train(rlkit.sarsa, OwnSeeds(), checkpoints=3, **job)
    again = rlkit.train(rlkit.sarsa, OwnSeeds(), checkpoints=1, **job)
    assert np.array_equal(first.returns, again.returns)
    assert len(np.unique(first.returns)) == 18


@both_ways
def test_an_algorithm_may_too(compiled):
    def reseeds(env, Q, rng):
        np.random.seed(7)  # noqa: NPY002
        env.reset()
        Q[0, 0] = env.step(0)[1] + np.random.rand()  # noqa: NPY002

    runs = rlkit.train(reseeds, "FrozenLake-v1", episodes=2, compiled=compiled)
    assert runs.Q[0, 0, 0] == np.random.RandomState(7).rand()


@pytest.fixture
def torch(monkeypatch):
    try:
        import torch
    except ImportError:  # it is no dependency, so here is all that is used of it
        source = random.Random()
        torch = types.ModuleType("torch")
        torch.__file__ = "site-packages/torch"
        torch.rand = lambda size: source.random()
        torch.default_generator = types.SimpleNamespace(
            manual_seed=source.seed,
            get_state=lambda: source.getstate()[1],
            set_state=lambda state: source.setstate((3, state, None)),
        )
        monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


def test_pytorch_is_seeded_and_put_back(torch):
    def draws(env, Q, rng):
        env.reset()
        Q[0, 0] += env.step(0)[1] + float(torch.rand(1))

    before = np.asarray(torch.default_generator.get_state()).tolist()
    first, again = (rlkit.train(draws, "FrozenLake-v1", episodes=3, seeds=2) for _ in range(2))
    assert first.Q[0, 0, 0] == again.Q[0, 0, 0] != again.Q[1, 0, 0]
    assert np.asarray(torch.default_generator.get_state()).tolist() == before


def test_a_rare_draw_from_pytorch_rules_out_exact_answers(torch):
    with pytest.raises(ValueError, match="chooses at random"):
        rlkit.expected_return("FrozenLake-v1", lambda state: int(torch.rand(1) < 1e-6))
    env = gym.wrappers.TransformReward(Line(), lambda reward: reward - int(torch.rand(1) < 1e-6))
    with pytest.raises(ValueError, match="PyTorch"):
        rlkit.best_return(env)


@both_ways
def test_an_array_setting_that_is_changed_comes_back(compiled):
    def counts(env, Q, rng, visits, prices):
        visits[env.reset()[0]] += prices[0]
        rlkit.epsilon_greedy(Q[0], 0, rng)
        Q[0, 0] += env.step(0)[1]

    given = {"visits": np.zeros(16), "prices": np.ones(1)}
    runs = rlkit.train(counts, "FrozenLake-v1", episodes=5, seeds=3, compiled=compiled, **given)
    assert list(runs.memory) == ["visits"]
    assert runs.memory["visits"][:, 0].tolist() == [5, 5, 5]
    assert not given["visits"].any()


@both_ways
def test_a_log_that_stays_empty_gets_a_note(compiled, capsys):
    log, table = [], {"reward": 1}

    def logs(env, Q, rng, history):
        rlkit.sarsa(env, Q, rng, 0.1, 0.1, table["reward"])
        log.append(1)
        history.append(1)

    rlkit.train(logs, "FrozenLake-v1", episodes=2, history=[], compiled=compiled)
    assert capsys.readouterr().out.count("its own copy of history and log, and yours") == 1


class SameEachTime(Line):
    def reset(self, seed=42, options=None):
        super().reset(seed=seed)
        return 0, {}


class SameDraws(SameEachTime):
    def __init__(self):
        super().__init__()
        self.P, self.observation_space = None, gym.spaces.Discrete(7, start=-1)

    def step(self, action):
        return 0, int(self.np_random.integers(1_000)), True, False, {}


def test_a_default_seed_in_reset_holds(capsys):
    runs = rlkit.train(rlkit.sarsa, SameDraws(), episodes=3, **SETTINGS)
    reward = np.random.default_rng(42).integers(1_000)
    assert {*runs.returns.flat, *runs.greedy_returns.flat} == {reward}
    assert "seeds its random numbers anew" in capsys.readouterr().out
    assert_identical(rlkit.sarsa, SameEachTime(), **SETTINGS)  # which draws nothing


def test_advice_uses_the_functions_own_name_for_its_weights():
    def rebinds(env, theta, rng, step):
        env.reset()
        env.step(0)
        if step:
            theta[0] = np.nan

    job = {"episodes": 2, "initial_q": np.zeros(4)}
    assert "theta is no table" in rlkit.train(rebinds, "CartPole-v1", step=0, **job).unscored
    rebinds = rlkit.scored_by(lambda theta, observation: 0)(rebinds)
    advice = rlkit.train(rebinds, "CartPole-v1", step=0, **job).unscored
    assert "Change theta in place" in advice
    assert "Q" not in advice
    with pytest.raises(ValueError, match="theta holds NaN"):
        rlkit.train(rebinds, "CartPole-v1", step=1, **job)


def test_a_test_episode_that_is_cut_gets_a_note(capsys):
    noisy = gym.wrappers.TransformReward(Line(), lambda reward: reward + random.gauss(0, 1e-6))
    job = {"episodes": 1, "test_episodes": 1, "initial_q": [[1e9, 0]] * 6}
    runs = rlkit.train(rlkit.sarsa, noisy, alpha=1e-9, epsilon=1, gamma=1, **job)
    assert runs.greedy_returns[0, 0] == pytest.approx(-1_000, abs=0.1)
    assert "Some test episodes did not end" in capsys.readouterr().out


def only_on_success(env, Q, rng):
    state, _ = env.reset()
    done = False
    while not done:
        before, action = state, epsilon_greedy(Q[state], 0.5, rng)
        state, reward, terminated, truncated, _ = env.step(action)
        done = terminated or truncated
    if reward:
        Q[before, action] = reward


@both_ways
def test_one_run_that_learned_nothing_costs_the_others_no_score(compiled):
    job = {"compiled": compiled, "checkpoints": 1}
    rlkit.train(only_on_success, "FrozenLake8x8-v1", episodes=1, **job)
    runs = rlkit.train(only_on_success, "FrozenLake8x8-v1", episodes=100, seeds=20, **job)
    assert 0 < runs.Q.any(axis=(1, 2)).sum() < 20
    assert not runs.unscored


class Advises(Line):
    def __init__(self, mask):
        super().__init__()
        self.mask = np.array(mask, np.int8)

    def reset(self, **options):
        return super().reset(**options)[0], {"legal_mask": self.mask}

    def step(self, action):
        return *super().step(action)[:4], {"legal_mask": self.mask}


def test_worlds_that_differ_only_in_their_masks_are_scored_apart():
    def heeds(env, Q, rng):
        state, info = env.reset()
        Q[state, 0] += 0 * env.step(rng.choice(np.flatnonzero(info["legal_mask"])))[1]

    envs = (gym.wrappers.TimeLimit(Advises(mask), 9) for mask in ([0, 1], [1, 0]))
    scores = [rlkit.train(heeds, env, episodes=1).greedy_returns[0, 0] for env in envs]
    assert scores == [-5, -9]


class Decays:
    def __init__(self, decay):
        self.epsilon, self.decay = 1.0, decay

    def play(self, env, Q, rng):
        by_argmax(env, Q, rng, 0.5, self.epsilon)
        self.epsilon *= self.decay


@rlkit.memory(played=lambda shape: np.zeros(1))
def counts_episodes(env, Q, rng, played):
    played[0] += 1
    by_argmax(env, Q, rng, 0.5, 1 / played[0])


def starts_at_random(env, Q, rng):
    state, _ = env.reset()
    action, done = rng.integers(4), False
    while not done:
        after, reward, terminated, truncated, _ = env.step(action)
        Q[state, action] += 0.5 * (reward + (not terminated) * Q[after].max() - Q[state, action])
        state, action, done = after, np.argmax(Q[after]), terminated or truncated


@pytest.mark.parametrize(
    "algorithm", [Decays(0.99).play, Decays(0.999).play, counts_episodes, starts_at_random]
)
def test_argmax_is_seen_behind_an_agents_own_exploring(algorithm):
    runs = rlkit.train(algorithm, "FrozenLake-v1", episodes=200, seeds=3)
    exact = [rlkit.expected_return("FrozenLake-v1", Q.argmax(axis=1)) for Q in runs.Q]
    assert (runs.policy, runs.greedy_returns[:, -1].tolist()) == ("argmax", exact)


@both_ways
def test_ties_may_go_to_the_last_action(compiled):
    def by_pairs(env, Q, rng):
        state, _ = env.reset()
        action = max([(Q[state, a], a) for a in range(Q.shape[1])])[1]
        Q[state, action] += 0 * env.step(action)[1]

    job = {"episodes": 1, "compiled": compiled}
    assert rlkit.train(by_pairs, CLIFF, **job).greedy_returns.tolist() == [[-200]]  # always left
    assert rlkit.train(by_pairs, "Blackjack-v1", **job).greedy_returns.tolist() == [[-1]]  # hits


@pytest.mark.parametrize("first_seed", range(0, 80, 10))
def test_a_second_table_is_seen_where_few_walks_lead(first_seed):
    env = gym.make("FrozenLake-v1", max_episode_steps=101 + first_seed)  # to ask anew
    job = {"episodes": 300, "seeds": range(first_seed, first_seed + 4), "checkpoints": 1}
    runs = rlkit.train(two_tables, env, alpha=0.1, epsilon=0.1, **job)
    pairs = zip(runs.Q, runs.memory["Q2"], strict=True)
    differ = any((rlkit.greedy(Q) != rlkit.greedy(Q + Q2)).any() for Q, Q2 in pairs)
    assert ("scored_by" in runs.unscored) == differ


def test_playing_repeats_in_an_environment_that_seeds_the_global_generators():
    first, again = (rlkit.evaluate(OwnSeeds(), [1] * 6, episodes=3).tolist() for _ in range(2))
    assert first == again
