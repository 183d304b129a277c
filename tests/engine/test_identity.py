"""`train` gives, bit for bit, what a plain loop over Gymnasium gives."""

import gymnasium as gym
import numpy as np
import pytest
from identity import assert_identical, plain_loop
from worlds import SETTINGS, Line

import rlkit
from rlkit import epsilon_greedy

ENVS = [
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
    ("FrozenLake-v1", {}),
    ("FrozenLake8x8-v1", {"max_episode_steps": 7}),
    ("FrozenLake-v1", {"desc": ["SFFHS", "FSFFG"], "success_rate": 1.0}),
    ("FrozenLake-v1", {"desc": ["SF", "FH", "FG"], "reward_schedule": (0.7, -0.3, -0.01)}),
    ("CliffWalking-v1", {}),
    ("CliffWalking-v1", {"is_slippery": True}),
]


@pytest.mark.parametrize("algorithm", [rlkit.sarsa, rlkit.q_learning])
@pytest.mark.parametrize(("name", "options"), ENVS)
def test_builtin_algorithms(algorithm, name, options):
    assert_identical(algorithm, gym.make(name, **options), **SETTINGS)


def test_a_students_own_environment():
    assert_identical(rlkit.sarsa, Line(), **SETTINGS)


def test_schedules():
    alpha = rlkit.linear_decay(0.9, 0.1, episodes=33)
    epsilon = rlkit.linear_decay(1, 0.05, steps=3_001)
    assert_identical(rlkit.sarsa, "Taxi-v4", alpha=alpha, epsilon=epsilon, gamma=1)


@rlkit.memory(Q1=np.zeros, Q2=np.zeros)
def double_q(env, Q, rng, Q1, Q2, alpha, epsilon, gamma):
    state, _ = env.reset()
    while True:
        action = epsilon_greedy(Q[state], epsilon, rng)
        after, reward, terminated, truncated, _ = env.step(action)
        A, B = (Q1, Q2) if rng.random() < 0.5 else (Q2, Q1)
        target = reward if terminated else reward + gamma * B[after, np.argmax(A[after])]
        A[state, action] += alpha * (target - A[state, action])
        Q[state, action] = (Q1[state, action] + Q2[state, action]) / 2
        if terminated or truncated:
            return
        state = after


def test_memory_and_snapshots():
    assert_identical(double_q, "Taxi-v4", **SETTINGS)
    runs = rlkit.train(
        double_q, "Taxi-v4", episodes=30, seeds=2, checkpoints=[0, 10], snapshots=True, **SETTINGS
    )
    assert runs.checkpoints.tolist() == [0, 10, 30]
    assert not runs.snapshots[:, 0].any()
    assert np.array_equal(
        runs.snapshots[1, 1], plain_loop(double_q, "Taxi-v4", 1, 10, **SETTINGS)[0]
    )
    assert np.array_equal(runs.Q, (runs.memory["Q1"] + runs.memory["Q2"]) / 2)
    score = rlkit.expected_return("Taxi-v4", rlkit.greedy(runs.snapshots[1, 1]))
    assert runs.greedy_returns[1, 1] == pytest.approx(score)


ACTIONS = [0, 1, 2, 3]


def kept_apart(q, rng):
    best = np.flatnonzero(q == np.max(q))
    return best[0] if len(best) == 1 else rng.choice(best)


def changed_in_between(q, rng):
    best = np.flatnonzero(q == q.max())
    q[0] -= 0.125
    return rng.choice(best)


def by_weights(q, rng):
    weights = q - q.min() + 1
    return rng.choice(len(q), p=weights / weights.sum())


STYLES = {
    "argmax": lambda env, q, rng: np.argmax(q) if rng.random() > 0.3 else rng.integers(0, 4),
    "method": lambda env, q, rng: q.argmax() if rng.uniform(0, 1) > 0.3 else rng.choice(4),
    "sample": lambda env, q, rng: env.action_space.sample(),
    "n": lambda env, q, rng: rng.integers(env.action_space.n),
    "one line": lambda env, q, rng: rng.choice(np.flatnonzero(q == max(q))),
    "where": lambda env, q, rng: rng.choice(np.where(q == q.max())[0]),
    "list": lambda env, q, rng: rng.choice([a for a in range(len(q)) if q[a] == q.max()]),
    "global list": lambda env, q, rng: rng.choice(ACTIONS),
    "module": lambda env, q, rng: rlkit.epsilon_greedy(q, epsilon=0.3, rng=rng),
    "wide": lambda env, q, rng: rng.integers(3_000_000_000) % 4,
    "kept apart": lambda env, q, rng: kept_apart(q, rng),
    "changed": lambda env, q, rng: changed_in_between(q, rng),
    "weights": lambda env, q, rng: by_weights(q, rng),
}


def with_style(choose):
    def learn(env, Q, rng, alpha, gamma=0.9):
        s, _ = env.reset()
        done, visited = False, []
        while not done:
            a = choose(env, Q[s], rng)
            s2, r, terminated, truncated, _info = env.step(a)
            Q[s][a] += alpha * (r + gamma * np.max(Q[s2]) * (not terminated) - Q[s][a])
            visited.append((s, a))
            s, done = s2, terminated or truncated
        for s, a in visited[-2:]:
            Q[s, a] -= 0.25

    return learn


@pytest.mark.parametrize("style", STYLES)
def test_ordinary_code_compiles(style):
    env = gym.make("CliffWalkingSlippery-v1", max_episode_steps=40)
    assert_identical(with_style(STYLES[style]), env, alpha=0.5)


@pytest.mark.parametrize("arms", [1, 64, 150])
def test_ties_among_any_number_of_actions(arms):
    assert_identical(rlkit.q_learning, rlkit.envs.bandit([0.02] * arms), episodes=300, **SETTINGS)


def masked(env, Q, rng, alpha):
    state, info = env.reset()
    done = False
    while not done:
        action = rng.choice(np.flatnonzero(info["action_mask"]))
        after, reward, terminated, truncated, info = env.step(action)
        Q[state, action] += alpha * reward
        state, done = after, terminated or truncated


def samples_the_mask(env, Q, rng, alpha):
    state, info = env.reset()
    done = False
    while not done:
        values = np.where(info.get("action_mask") == 1, Q[state], -np.inf)
        explores = rng.random() < 0.3
        action = env.action_space.sample(info["action_mask"]) if explores else values.argmax()
        after, reward, terminated, truncated, info = env.step(action)
        Q[state, action] += alpha * reward
        state, done = after, terminated or truncated


@pytest.mark.parametrize("algorithm", [masked, samples_the_mask])
def test_masks_are_compiled(algorithm):
    assert_identical(algorithm, "Taxi-v4", episodes=9, alpha=0.5)


def test_what_cannot_be_compiled_still_runs(capsys):
    def reads_info(env, Q, rng):
        env.reset()
        done = False
        while not done:
            state, _, terminated, truncated, info = env.step(1)
            Q[state, 0] += info["prob"]
            done = terminated or truncated

    assert_identical(reads_info, "FrozenLake-v1", episodes=3, compiled=False)
    assert '+= info["prob"]` reads info' in capsys.readouterr().out


def test_the_note_quotes_the_line(capsys):
    def keeps_a_set(env, Q, rng):
        env.step(int(env.reset()[0] in {"a", 1}.union(ACTIONS)))

    rlkit.train(keeps_a_set, "FrozenLake-v1", episodes=1)
    assert "union(ACTIONS)" in capsys.readouterr().out


def test_a_run_depends_on_its_seed_alone():
    def run(**options):
        return rlkit.train(rlkit.sarsa, "FrozenLake-v1", episodes=300, **SETTINGS, **options)

    many, one = run(seeds=5, checkpoints=7), run(seeds=[3], checkpoints=1, compiled=False)
    assert many.Q[3].any()
    assert np.array_equal(many.Q[3], one.Q[0])
    assert many.greedy_returns[3, -1] == one.greedy_returns[0, -1]
    assert len({row.tobytes() for row in many.lengths}) == 5


def test_streams_are_independent():
    def generators():
        env, rng = rlkit.seeded("Taxi-v4", 0)
        return [rng, env.np_random, env.action_space.np_random]

    in_turn = [generator.random() for generator in generators()]
    alone = [generators()[k].random() for k in range(3)]
    assert in_turn == alone  # so none moves another on
    assert len(set(alone)) == 3
