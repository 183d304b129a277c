"""MountainCar, CartPole, Blackjack and the testbed as machine code, held against the real ones."""

import math

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv
from gymnasium.envs.toy_text import blackjack
from gymnasium.spaces import Discrete, Tuple
from gymnasium.wrappers import DiscretizeObservation, TransformObservation
from identity import assert_identical
from worlds import SETTINGS

import rlkit
from rlengine.compiler import audit, compiled_scoring, simulator
from rlengine.model.classics import classic_of
from rlkit.envs import Binned, Testbed

POLE = {"low": [-2.4, -3, -0.21, -3], "high": [2.4, 3, 0.21, 3]}


@pytest.fixture
def unaudited(monkeypatch):
    """So that a wrong simulator fails here, where the audit would quietly put it right."""
    monkeypatch.setattr(audit, "check", lambda runs, runner: None)
    monkeypatch.setattr(compiled_scoring.CompiledScoring, "audit", lambda self, run: None)


def made(name, options=None, **attributes):
    env = gym.make(name, **options or {})
    vars(env.unwrapped).update(attributes)
    return env


def rocking(w, observation):
    return (n_actions_of(w) - 1) * int(observation[1] + observation[-1] + observation[-2] / 99 > 0)


def n_actions_of(w):
    return 3 if w.shape[1] == 2 else 2


@rlkit.scored_by(rocking)
def recorder(env, w, rng, epsilon):
    """Keeps every observation of the last episode, and a sum over all of them."""
    observation, _ = env.reset()
    step, done = 1, False
    while not done:
        w[step] = observation
        explores = rng.random() < epsilon
        action = env.action_space.sample() if explores else rocking(w, observation)
        observation, reward, terminated, truncated, _ = env.step(action)
        w[0] += observation * (step + reward + 2 * terminated + 4 * truncated)
        step, done = step + 1, terminated or truncated


@pytest.mark.parametrize(
    "env",
    [
        made("MountainCar-v0"),
        made("MountainCar-v0", {"goal_velocity": 0.03, "max_episode_steps": 400}),
        made("MountainCar-v0", force=0.004, max_speed=0.05, min_position=-1, goal_position=0.59),
        made("CartPole-v1"),
        made("CartPole-v1", {"sutton_barto_reward": True, "max_episode_steps": 30}),
        made("CartPole-v1", kinematics_integrator="semi-implicit", gravity=3, x_threshold=0.3),
        made("CartPole-v1", length=2.0, masspole=0.5, tau=0.05, force_mag=np.float64(7)),
    ],
)
def test_every_observation_is_gymnasiums(env, unaudited):
    w = np.zeros((502, *env.observation_space.shape))
    job = {"episodes": 25, "seeds": 2, "checkpoints": 2, "test_episodes": 2, "initial_q": w}
    job["epsilon"] = rlkit.linear_decay(1, 0, episodes=15)
    fast, slow = (rlkit.train(recorder, env, compiled=flag, **job) for flag in (True, False))
    assert fast.compiled
    assert len(np.unique(fast.lengths)) > 2
    for name in "Q", "returns", "lengths", "greedy_returns":
        assert np.array_equal(getattr(fast, name), getattr(slow, name)), name


def test_seeded_gives_the_real_observations_in_double_precision():
    env, _ = rlkit.seeded("CartPole-v1", 0)
    observation, _ = env.reset()
    assert observation.dtype == env.observation_space.low.dtype == np.float64
    assert np.array_equal(observation, env.unwrapped.state.astype(np.float32))


class ByEdges(gym.ObservationWrapper):
    def __init__(self, env, edges):
        super().__init__(env)
        self.edges = edges
        self.observation_space = Tuple([Discrete(len(x) + 1) for x in edges])

    def observation(self, observation):
        return tuple(int(np.digitize(x, e)) for x, e in zip(observation, self.edges, strict=True))


EDGES = [[], [-0.5, 0.5], [-0.1, -0.01, 0, 0.1], [0.3]]
BINNED = {
    "Discretize": DiscretizeObservation(made("MountainCar-v0"), 20),
    "multidiscrete": DiscretizeObservation(made("MountainCar-v0"), (7, 30), multidiscrete=True),
    "Binned": Binned("CartPole-v1", (1, 3, 8, 9), **POLE),
    "own edges": Binned("CartPole-v1", edges=EDGES),
    "faster car": Binned(made("MountainCar-v0", force=0.02, max_speed=0.3, min_position=-2), 9),
    "Blackjack": made("Blackjack-v1"),
    "casino": made("Blackjack-v1", {"sab": False, "natural": True}),
    "plain rules": made("Blackjack-v1", {"sab": False}),
    "testbed": Testbed(arms=5, noise=2),
}


@pytest.mark.parametrize("name", BINNED)
def test_runs_and_scores_are_those_of_python(name, unaudited):
    env = BINNED[name]
    episodes = 20 if gym.spaces.flatdim(env.unwrapped.observation_space) in (2, 4) else 1_500
    assert_identical(rlkit.q_learning, env, episodes, **SETTINGS)
    job = SETTINGS | {"episodes": episodes, "seeds": 2, "checkpoints": [0, 9], "test_episodes": 3}
    fast, slow = (rlkit.train(rlkit.sarsa, env, compiled=flag, **job) for flag in (True, False))
    assert np.array_equal(fast.greedy_returns, slow.greedy_returns)
    assert fast.mdp is None


@pytest.mark.parametrize("seed", range(5))
def test_a_value_beside_an_edge_falls_as_gymnasium_rounds_it(seed):
    rng = np.random.default_rng(seed)
    env = DiscretizeObservation(made("MountainCar-v0"), tuple(rng.integers(2, 40, 2).tolist()))
    bins = classic_of(env).bins
    cell_of = numba.njit(lambda bins, shown: simulator._seen(bins, shown))
    for _ in range(300):
        point = np.array([rng.choice(edges) for edges in env.bin_edges], float)
        point *= 1 + rng.choice([0, 3e-8, 1e-7], 2) * rng.normal(size=2)
        assert cell_of(bins, tuple(point)) == env.observation(point.astype(np.float32))


class Windy(MountainCarEnv):
    def step(self, action):
        self.state = self.state[0], self.state[1] + 0.0005
        return super().step(action)


def patched():
    env = MountainCarEnv()
    env.reset = env.reset.__func__.__get__(env)
    return gym.wrappers.TimeLimit(env, 50)


class WithASpot(Binned):
    def observation(self, observation):
        is_there = math.hypot(observation[0] + 0.43, observation[1] - 0.01) < 1e-6
        return int(np.where(is_there, 0, super().observation(observation)))


OTHERS = {
    "subclass": Binned(gym.wrappers.TimeLimit(Windy(), 50), 9),
    "reset has been replaced": Binned(patched(), 9),
    "not a float": Binned(made("MountainCar-v0", force=np.float32(0.001)), 9),
    "TransformReward": Binned(gym.wrappers.TransformReward(made("MountainCar-v0"), abs), 9),
    "StickyAction": Binned(gym.wrappers.StickyAction(made("MountainCar-v0"), 0.001), 9),
    "Binned(env, edges=...)": ByEdges(made("CartPole-v1"), EDGES),
    "WithASpot": WithASpot("MountainCar-v0", 9),
    "TransformObservation": TransformObservation(made("Blackjack-v1"), min, Discrete(32)),
}


@pytest.mark.parametrize("reason", OTHERS)
def test_another_environment_is_not_mistaken_for_it(reason, unaudited, capsys):
    runs = rlkit.train(rlkit.sarsa, OTHERS[reason], episodes=2, test_episodes=1, **SETTINGS)
    assert not runs.compiled
    assert reason in capsys.readouterr().out


def test_unpacking_a_numbered_observation_says_how():
    def unpacks(env, Q, rng):
        total, showing, soft = env.reset()[0]
        env.step(int(total < showing + soft))

    with pytest.raises(TypeError, match=r"np.unravel_index\(state, \(32, 11, 2\)\)"):
        rlkit.train(unpacks, "Blackjack-v1", episodes=1)


@pytest.mark.parametrize(
    ("owner", "name", "value", "env"),
    [
        (blackjack, "deck", [1, 2, 3], "Blackjack-v1"),
        (blackjack, "is_natural", lambda hand: False, "Blackjack-v1"),
        (CartPoleEnv, "step", lambda self, a, step=CartPoleEnv.step: step(self, 1 - a), "pole"),
    ],
)
def test_a_change_to_gymnasium_itself_is_noticed(owner, name, value, env, monkeypatch, unaudited):
    env = Binned("CartPole-v1", 3, **POLE) if env == "pole" else env
    assert rlkit.train(rlkit.sarsa, env, episodes=1, **SETTINGS).compiled
    monkeypatch.setattr(owner, name, value)
    assert not rlkit.train(rlkit.sarsa, env, episodes=1, **SETTINGS).compiled


def test_the_audit_catches_laws_that_are_slightly_off(monkeypatch, capsys):
    def heavier(*arguments, **options):
        rules = real(*arguments, **options)
        return rules._replace(world=rules.world._replace(gravity=9.81))

    real = simulator.rules_of
    monkeypatch.setattr(simulator, "rules_of", heavier)
    env = made("CartPole-v1", {"max_episode_steps": 499})
    runs = rlkit.train(recorder, env, episodes=3, epsilon=1, initial_q=np.zeros((502, 4)))
    assert not runs.compiled
    assert "other numbers than Python" in capsys.readouterr().out


def test_a_mask_of_the_agents_own_is_found_in_compiled_test_episodes():
    def hits_below_12(env, Q, rng, alpha):
        state, _ = env.reset()
        done = False
        while not done:
            action = 1 if state // 22 < 12 else rlkit.epsilon_greedy(Q[state], 0.1, rng)
            after, reward, done, _, _ = env.step(action)
            Q[state, action] += alpha * (reward + (not done) * Q[after].max() - Q[state, action])
            state = after

    for _ in range(2):  # the second is not audited
        runs = rlkit.train(hits_below_12, "Blackjack-v1", episodes=3_000, alpha=0.1)
        assert runs.compiled
        assert "does not take action 0" in runs.unscored


def test_blackjacks_score_is_that_of_the_exact_game():
    runs = rlkit.train(
        rlkit.q_learning, "Blackjack-v1", episodes=50_000, checkpoints=1, test_episodes=400_000,
        alpha=0.02, epsilon=0.3, gamma=1,
    )  # fmt: skip
    exact = rlkit.expected_return(rlkit.envs.blackjack(), rlkit.greedy(runs.Q[0]))
    assert runs.greedy_returns[0, 0] == pytest.approx(exact, abs=0.007)


def test_binning_cartpole_as_the_error_says():
    with pytest.raises(ValueError, match=r"Binned\(env, bins=10, low=") as error:
        rlkit.train(rlkit.sarsa, "CartPole-v1", episodes=1, **SETTINGS)
    bounds = str(error.value).split("For CartPole, ")[1].split(" will do")[0]
    env = eval(f"Binned('CartPole-v1', bins=10, {bounds})")
    assert rlkit.train(rlkit.sarsa, env, episodes=1, **SETTINGS).compiled


def test_bins_are_equal_and_hold_what_lies_beyond_them():
    env = Binned("MountainCar-v0", (3, 2), low=[-0.9, -1], high=[0, 1])
    points = [-1.2, -0.07], [-0.61, 0], [-0.59, -1e-9], [-0.29, 0.07], [0.6, 0.07]
    assert [env.observation(np.float32(point)) for point in points] == [0, 1, 2, 5, 5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("CartPole-v1", 5), "For CartPole, low="),
        (("MountainCar-v0", (5, 5, 5)), "1 or 2 numbers"),
        (("MountainCar-v0", 0), "at least 1"),
        (("MountainCar-v0", 5, 1, -1), "low below a finite high"),
        (("MountainCar-v0", 10**9), "Use fewer"),
        (("Taxi-v4", 5), "in a Box"),
        (("MountainCar-v0",), "either bins"),
    ],
)
def test_bad_bins(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Binned(*arguments)


@pytest.mark.parametrize("edges", [[[0]], [0, 1], [[1, 0], []], [[0, 0], []], [[np.nan], []]])
def test_bad_edges(edges):
    with pytest.raises(ValueError, match="2 lists of rising numbers"):
        Binned("MountainCar-v0", edges=edges)


def test_edges_of_ones_own_give_the_run_of_a_wrapper_written_by_hand():
    envs = Binned("CartPole-v1", edges=EDGES), ByEdges(made("CartPole-v1"), EDGES)
    ours, theirs = (rlkit.train(rlkit.sarsa, env, episodes=30, **SETTINGS) for env in envs)
    assert (ours.compiled, theirs.compiled) == (True, False)
    assert np.array_equal(ours.Q, theirs.Q)
    assert np.array_equal(ours.greedy_returns, theirs.greedy_returns)


def test_each_seed_has_a_testbed_of_its_own():
    env = Testbed()
    runs = rlkit.train(rlkit.sarsa, env, episodes=4_000, seeds=3, alpha=0.01, epsilon=1, gamma=1)
    means = np.array([env.means_for(seed) for seed in runs.seeds])
    assert np.abs(runs.Q[:, 0] - means).max() < 0.35 < np.abs(means[0] - means[1]).max()
    best = [env.means_for(seed).max() for seed in range(4_000)]
    assert np.mean(best) == pytest.approx(1.5388, abs=0.03)  # of ten standard normal numbers
