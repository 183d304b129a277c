"""Weights of any shape, and the policy that `scored_by` names."""

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from identity import assert_same
from worlds import SETTINGS

import rlkit
from rlengine.compiler.compiled_scoring import CompiledScoring
from rlkit import plots, widgets


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    plt.close("all")


def softmax(preferences):
    weights = np.exp(preferences - preferences.max())
    return weights / weights.sum()


def by_temperature(Q, state, temperature):
    return softmax(Q[state] / temperature)


@rlkit.scored_by(by_temperature)
def warm_learner(env, Q, rng, temperature):
    rlkit.q_learning(env, Q, rng, 0.5, 0.5, 0.9)


def linear(theta, observation):
    return softmax(theta @ observation)


@rlkit.scored_by(linear)
def climber(env, theta, rng, alpha):
    observation, _ = env.reset()
    done = False
    while not done:
        action = rng.choice(len(theta), p=linear(theta, observation))
        observation, _, terminated, truncated, _ = env.step(action)
        theta[action] += alpha * observation
        done = terminated or truncated


def both_ways(algorithm, env, **job):
    fast, slow = (rlkit.train(algorithm, env, compiled=flag, **job) for flag in (True, False))
    assert fast.compiled
    assert np.array_equal(fast.Q, slow.Q)
    assert fast.greedy_returns == pytest.approx(slow.greedy_returns, rel=1e-9)
    return fast


@pytest.mark.parametrize(
    "temperature",
    [0.5, lambda episode: 10 / (1 + episode), rlkit.linear_decay(3, 0.1, steps=9_000)],
)
def test_with_a_model_the_score_is_exact(temperature):
    job = {"episodes": 60, "seeds": 2, "checkpoints": [0, 20], "snapshots": True}
    runs = both_ways(warm_learner, "Taxi-v4", temperature=temperature, **job)
    for column, episode in enumerate(np.maximum(runs.checkpoints - 1, 0)):
        now = temperature
        if callable(now):
            steps = runs.lengths[1, :episode].sum()
            now = now(episode, steps) if hasattr(now, "clock") else now(episode)
        policy = [softmax(row / now) for row in runs.snapshots[1, column]]
        assert runs.greedy_returns[1, column] == pytest.approx(
            rlkit.expected_return("Taxi-v4", policy)
        )
    assert (runs.policy, runs.test_episodes) == ("by_temperature", None)
    assert "def by_temperature" in runs.source


def test_without_one_it_is_the_mean_of_the_policys_episodes():
    theta = np.array([[0, 0, 0, 0], [0, 0, 3.0, 1]])
    job = {"episodes": 1, "checkpoints": [0], "initial_q": theta, "alpha": 0.1}
    both_ways(climber, "CartPole-v1", **job)
    score = rlkit.train(climber, "CartPole-v1", test_episodes=5_000, **job).greedy_returns[0, 0]

    env, rng = (
        gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"), 400),
        np.random.default_rng(0),
    )
    for seed in range(400):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            right = rng.random() < 1 / (1 + np.exp(-theta[1] @ observation))
            observation, _, done, _, _ = env.step(int(right))
    low, high = rlkit.stats.interval(list(env.return_queue), confidence=0.999)
    assert 30 < low < score < high


def test_a_policy_may_read_memory_and_cannot_change_the_run():
    def most_tried(Q, state, visits):
        action = np.argmax(visits[state])
        visits[state] = Q[state] = -1
        return action

    @rlkit.memory(visits=np.zeros)
    @rlkit.scored_by(most_tried)
    def steady(env, Q, rng, visits):
        rlkit.sarsa(env, Q, rng, 0.1, 0.1, 1)
        visits[:, 0] += 1
        visits[:, 1] = 1.5

    runs = both_ways(steady, "FrozenLake-v1", episodes=2)
    expected = [rlkit.expected_return("FrozenLake-v1", [action] * 16) for action in (1, 0)]
    assert runs.greedy_returns[0] == pytest.approx(expected)
    assert runs.Q.min() == 0
    assert (runs.memory["visits"][0, :, 0] == 2).all()


@pytest.mark.parametrize("shape", [(3,), (16, 4), (2, 9, 3), (1, 1, 1, 20)])
def test_weights_of_any_shape(shape):
    @rlkit.scored_by(lambda w, state: (0.25, 0.25, 0.25, 0.25))
    @rlkit.memory(counts=lambda shape: np.zeros(shape, np.int32))
    def fill(env, w, rng, counts):
        env.reset()
        env.step(0)
        w += rng.random(w.shape)
        counts[-1] += 1

    runs = both_ways(fill, "FrozenLake-v1", episodes=3, seeds=2, initial_q=np.ones(shape))
    assert runs.Q.shape == runs.memory["counts"].shape == (2, *shape)
    assert (runs.memory["counts"][:, -1] == 3).all()
    assert runs.greedy_returns == pytest.approx(0.013940, abs=1e-6)


def test_any_continuous_environment_trains_in_python(capsys):
    job = {"episodes": 1, "test_episodes": 1, "initial_q": np.zeros((3, 6)), "alpha": 0.01}
    runs = rlkit.train(climber, gym.make("Acrobot-v1", max_episode_steps=20), **job)
    assert runs.greedy_returns.tolist() == [[-20]]
    assert runs.Q.any()
    assert "only MountainCar and CartPole" in capsys.readouterr().out


def test_weights_without_a_policy_train_but_are_not_scored(capsys):
    def bare(env, theta, rng):
        climber(env, theta, rng, 0.1)

    runs = rlkit.train(bare, "CartPole-v1", episodes=2, initial_q=np.zeros((2, 4)))
    assert runs.compiled
    assert np.isnan(runs.greedy_returns).all()
    assert "scored_by" in capsys.readouterr().out


def test_weights_that_are_never_written_are_not_scored():
    @rlkit.scored_by(lambda w, observation: w @ observation > 0)
    def rebinds(env, w, rng):
        w = w + env.reset()[0]
        env.step(int(w[0] > 0))

    runs = rlkit.train(rebinds, "CartPole-v1", episodes=3, initial_q=np.zeros(4))
    assert runs.compiled
    assert "never writes" in runs.unscored


def test_the_best_function_of_a_sweep_can_be_used_again():
    def with_features(env, theta, rng, features):
        climber(env, theta, rng, features(0.1))

    job = {"episodes": 2, "initial_q": np.zeros((2, 4))}
    algorithm = rlkit.scored_by(linear)(with_features)
    sweep = rlkit.sweep(algorithm, "CartPole-v1", {"features": [doubled]}, **job)
    assert sweep.best["features"] is doubled
    assert list(sweep.curves) == ["features = doubled"]


def doubled(x):
    return 2 * x


def test_the_original_function_keeps_its_greedy_score():
    rlkit.scored_by(lambda Q, state: 0)(rlkit.sarsa)
    assert rlkit.train(rlkit.sarsa, "Taxi-v4", episodes=1, **SETTINGS).policy == ""


CELL = """
def policy(Q, state): return {}
"""
LEARNER = """
@rlkit.scored_by(policy)
def learner(env, Q, rng, alpha):
    state, _ = env.reset()
    Q[state, 0] += alpha + env.step(policy(Q, state))[1]
"""


def always(action):
    return rlkit.expected_return("FrozenLake-v1", [action] * 16)


def test_running_the_policys_cell_again_changes_the_score_too():
    cell = {"__name__": "__main__", "rlkit": rlkit}
    exec(CELL.format(0) + LEARNER, cell)
    exec(CELL.format(1), cell)
    runs = rlkit.train(cell["learner"], "FrozenLake-v1", episodes=1, alpha=0.1)
    assert runs.greedy_returns[0, 0] == pytest.approx(always(1))


def test_a_widget_keeps_a_policy_that_was_named_later():
    cell = {"__name__": "__main__", "rlkit": rlkit}
    exec(CELL.format(0) + LEARNER, cell)
    other = rlkit.scored_by(lambda Q, state: 2)(cell["learner"])
    problem = widgets.live_training.problem_of("FrozenLake-v1")
    runs, _ = widgets.live_training.train_live(other, problem, {"episodes": 1, "alpha": 0.1})
    assert runs.greedy_returns[0, 0] == pytest.approx(always(2))


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda Q, state: Q[state], "probabilities that sum to 1"),
        (lambda Q, state: np.ones(3) / 3, "4 probabilities"),
        (lambda Q, state: [1.5, -0.5, 0.0, 0.0], "probabilities"),
        (lambda Q, state: 4, "from 0 to 3"),
        (lambda Q, state: None, "got None"),
        (lambda Q, state: Q[state] * np.nan, "subtract the largest"),
        (lambda Q, state, rng: 0, "needs no rng"),
        (lambda Q: 0, r"policy\(Q, observation\)"),
        (lambda Q, state, epsilom: 0, "Did you mean 'epsilon'"),
    ],
)
def test_a_bad_policy(policy, message, compiled):
    algorithm = rlkit.scored_by(policy)(rlkit.sarsa)
    with pytest.raises((ValueError, TypeError), match=message):
        rlkit.train(algorithm, "FrozenLake-v1", episodes=2, compiled=compiled, **SETTINGS)


def test_bad_uses():
    with pytest.raises(TypeError, match=r"@rlkit.scored_by\(policy\)"):
        rlkit.scored_by(rlkit.sarsa)  # as when the brackets are left out
    with pytest.raises(ValueError, match="pass them as initial_q"):
        rlkit.train(climber, "CartPole-v1", episodes=1, alpha=0.1)
    with pytest.raises(ValueError, match="DiscretizeAction"):
        rlkit.train(climber, "Pendulum-v1", episodes=1, alpha=0.1, initial_q=np.zeros(3))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_weights_that_overflow_say_so():
    @rlkit.scored_by(lambda w, observation: 0)
    def explodes(env, w, rng):
        env.reset()
        w *= -1e60 * (1 + w.sum())
        env.step(rlkit.epsilon_greedy(w - w, 0, rng))

    with pytest.raises(ValueError, match="lower the step size"):
        rlkit.train(explodes, "CartPole-v1", episodes=50, initial_q=np.ones(2))


def test_a_compiled_score_is_audited(monkeypatch, capsys):
    real = CompiledScoring.__call__
    monkeypatch.setattr(CompiledScoring, "__call__", lambda *given: real(*given) + 1e-3)
    env = gym.make("FrozenLake-v1", max_episode_steps=97)
    assert not rlkit.train(warm_learner, env, episodes=2, temperature=1.0).compiled
    assert "otherwise than Python" in capsys.readouterr().out


def test_results_save_load_and_repeat(tmp_path):
    job = {"episodes": 5, "seeds": 2, "snapshots": True, "initial_q": np.zeros((2, 4))}
    sweep = rlkit.sweep(climber, "CartPole-v1", {"alpha": [0.1, 0.5]}, **job)
    sweep.save(tmp_path / "sweep")
    loaded = rlkit.load(tmp_path / "sweep")
    assert_same(sweep, loaded)
    saved = loaded.runs[1]
    again = rlkit.train(climber, "CartPole-v1", episodes=5, seeds=saved.seeds, **saved.settings)
    assert np.array_equal(again.Q, saved.Q)
    assert plots.learning_curves(loaded).get_ylabel() == "Return of the learned policy"


def test_a_curve_takes_an_optimum_of_ones_own():
    runs = rlkit.train(warm_learner, "FrozenLake-v1", episodes=9, seeds=2, temperature=1.0)
    ax = plots.learning_curves(runs, best={"$best$ blind": 0.25})
    (line,) = (line for line in ax.lines if line.get_linestyle() == "--")
    assert (line.get_label(), line.get_ydata()[0]) == (r"\$best\$ blind, 0.25", 0.25)
