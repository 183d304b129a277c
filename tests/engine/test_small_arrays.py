"""Random draws and the idioms of function approximation, as machine code and in Python."""

import itertools

import gymnasium as gym
import numpy as np
import psutil
import pytest

import rlkit
from rlengine.compiler import audit, building
from rlengine.compiler.respelling import respelled
from rlkit.widgets import live_training

LAST_DIGITS = 1e-11
LOW, HIGH = (getattr(gym.make("MountainCar-v0").observation_space, x) for x in ("low", "high"))
EDGES = [np.linspace(LOW[i], HIGH[i], 9) for i in range(2)]


def assert_as_python(algorithm, shape, episodes=30, compiled=True, rtol=0):
    algorithm = rlkit.scored_by(lambda w, observation: 0)(algorithm)
    job = {"episodes": episodes, "checkpoints": 1, "test_episodes": 1, "initial_q": np.zeros(shape)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audit, "check", lambda runs, runner: None)
        fast = rlkit.train(algorithm, "MountainCar-v0", **job)
    assert fast.compiled == compiled
    assert fast.Q.any()
    slow = rlkit.train(algorithm, "MountainCar-v0", compiled=False, **job)
    np.testing.assert_allclose(fast.Q, slow.Q, rtol=rtol, atol=rtol)


def test_draws_are_numpys():
    def draws(env, w, rng):
        env.reset()
        env.step(0)
        a, b = rng.uniform(0.05, 3, 2)
        w[0, :4] += np.array([rng.normal(), rng.normal(a, b), rng.beta(a, b), rng.beta(1, 1)])
        w[1] += rng.normal(size=5) + rng.standard_normal(5) + rng.random(5)
        w[2] += (
            rng.normal(w[1], b)
            + rng.normal(scale=np.abs(w[1]))
            + rng.uniform(high=w[2] ** 2 + 1) / 1e9
        )
        w[3] += rng.beta(np.arange(1, 6), np.abs(w[1]) + 1) + rng.beta(a + 1, 40, size=5)
        w[4:] += rng.normal(2, 0.5, (2, 5)) + rng.integers(9)

    assert_as_python(draws, (6, 5), episodes=3_000, rtol=LAST_DIGITS)


def test_a_bad_draw_gives_numpys_error():
    def draws(env, Q, rng, scale, a):
        env.reset()
        Q[0, 0] = rng.normal(0, scale) + rng.beta(a, 1) + env.step(0)[1]

    for settings, message in ({"scale": -1, "a": 1}, "scale < 0"), ({"scale": 1, "a": 0}, "a <= 0"):
        with pytest.raises(ValueError, match=message):
            rlkit.train(draws, "Taxi-v4", episodes=1, **settings)


@pytest.mark.parametrize("n", [1, 7, 8, 19, 200])
def test_sums_and_products(n):
    def sums(env, w, rng):
        env.reset()
        env.step(0)
        tall, x = rng.normal(size=(w.shape[1], 3)), rng.normal(size=w.shape[1])
        wide, tiles = tall.T.copy(), (rng.random(len(x)) * len(x)).astype(int)
        w[0, 0] = tall[tiles].sum(axis=0)[1] + np.sum(tall, axis=-1)[0]
        w[1, 0] = wide.sum(axis=1)[2]
        w[2, 0] = wide[:, tiles].sum(axis=1)[0]
        w[3, 0] = wide[1, tiles].sum() + tall[tiles, 2].sum()
        w[4, 0] = tall.T.sum(axis=1)[0] + tall[:, :1].copy().sum(axis=0)[0]
        w[5, 0] = (wide @ x)[1] + x @ x + np.dot(x, tall)[0]
        w[6] += np.outer(x, x)[0] + np.clip(x, -0.5, x * x) + np.clip(x[0], 0, 1)
        w[7, tiles] += x  # a tile that comes twice counts once
        w[8] += w[8][::-1] + float(x[0] > 0)
        w[9, 0] = x.std() + np.var(x)

    assert_as_python(sums, (10, n), rtol=LAST_DIGITS)


@pytest.mark.parametrize("n", [1, 7, 8, 19, 200])
def test_the_sum_of_a_row_is_numpys_to_the_last_bit(n):
    def sums(env, w, rng):
        env.reset()
        env.step(0)
        w[0] = rng.random(w.shape[1])
        w[1, 0] += w[0].sum() + np.mean(w[0]) + w.sum() / 9

    assert_as_python(sums, (2, n))


def test_exp_and_its_relatives():
    def digits(env, w, rng):
        env.reset()
        env.step(0)
        x = rng.uniform(0.01, 0.99, w.shape[1])
        w[0], w[1], w[2], w[3] = np.exp(-9 * x), np.log(x), np.tanh(x), np.cos(50 * x)
        w[4], w[5], w[6] = np.log1p(x), np.arctan(x), np.exp(w[:2].T)[:, 1]
        for i in range(len(x)):
            w[7, i] = np.exp(x[i]) + np.log(i + 1)

    assert_as_python(digits, (8, 2_003), episodes=1, rtol=LAST_DIGITS)


def test_short_products():
    def products(env, w, rng):
        env.reset()
        env.step(0)
        for rows in range(1, 11):
            for columns in range(1, 11):
                matrix, x = rng.normal(size=(rows, columns)), rng.normal(size=columns)
                w[rows, columns, :rows] = matrix @ x
                w[0, columns, rows] = np.matmul(matrix[0], x)

    assert_as_python(products, (11, 11, 11), episodes=1, rtol=LAST_DIGITS)


def test_lists_and_other_habits():
    def habits(env, w, rng):
        x, *_ = env.reset()
        for step in itertools.count():
            x, reward, *_ = env.step(rng.integers(3))
            if step == 5:
                break
        tiles = [rng.integers(9) for _ in range(3)]
        w[0, tiles] += x[0] * reward
        w[1][tiles] = w[0][tiles] * 2
        w[2, :2] += x / [2.4, 3] + [1, 2] * x - np.clip(x, [-0.5, 0], [0.0, 1])
        w[3, :3] += np.concatenate(([1.0], x)) + np.cumsum(tiles[::-1]) + np.mean(tiles)
        for i in reversed(range(2, 9, 3)):
            for tile in reversed(tiles):
                w[4, i] = w[4, i] / 2 + tile
        places = np.zeros(2, dtype=int) + np.array(tiles[:2], int)
        row, column = np.unravel_index(np.ravel_multi_index(places, (9, 11)) + 1, (10, 10))
        w[5, :2] += np.array([row, column]) + np.array(tuple(map(int, x * 9)))
        w[6] += np.linalg.norm(w[:4], axis=0) / 9 + w[:5].mean(axis=0) + np.mean(w, axis=1)[0] / 9

    assert_as_python(habits, (7, 9), rtol=LAST_DIGITS)


@pytest.mark.parametrize("line", ["1 / n", "7 // n", "7 % n", "1.5 / float(n)", "divmod(7, n)[0]"])
def test_a_late_division_by_zero_is_pythons_error(line):
    cell = {"__name__": "__main__"}
    exec(
        "def divides(env, Q, rng):\n"
        "    env.reset(); env.step(0); Q[0, 0] += 1\n"
        "    n = 500 - int(Q[0, 0])\n"
        f"    Q[0, 1] = {line}",
        cell,
    )
    with pytest.raises(ZeroDivisionError):
        rlkit.train(cell["divides"], "Taxi-v4", episodes=3_000)


def by_digitize(observation):
    return tuple(np.digitize(observation[i], EDGES[i]) for i in range(2))


def by_zip(observation):
    return tuple(int(np.digitize(x, edges)) for x, edges in zip(observation, EDGES))  # noqa: B905


def by_division(observation):
    return tuple(((observation - LOW) / (HIGH - LOW) * 9).astype(int))


FLOATS = [1.2, 0.07]


def beside_a_list(observation):
    return tuple([int(4 * (observation[i] / FLOATS[i] + 1)) for i in range(2)])


def by_entry(observation):
    position, speed = observation
    return int(9 * (position - LOW[0]) / (HIGH[0] - LOW[0])), int(np.clip(speed * 70 + 5, 0, 9))


@pytest.mark.parametrize("binning", [by_digitize, by_zip, by_division, beside_a_list, by_entry])
def test_binning_inside_the_algorithm(binning):
    def learner(env, Q, rng):
        state = binning(env.reset()[0])
        done = False
        while not done:
            action = rlkit.epsilon_greedy(Q[state], 0.1, rng)
            observation, reward, terminated, truncated, _ = env.step(action)
            after = binning(observation)
            best = max(Q[after][a] for a in range(env.action_space.n))
            Q[state + (action,)] += 0.1 * (reward + best - Q[state][action])  # noqa: RUF005
            state, done = after, terminated or truncated
        Q[0, 0, :2] = env.observation_space.high - env.observation_space.low

    assert_as_python(learner, (10, 10, 3), episodes=5)


def test_a_tuple_of_another_length_runs_in_python():
    def three(env, Q, rng):
        env.reset()
        Q[tuple(np.arange(3))] += env.step(0)[1]

    assert_as_python(three, (3, 3, 3), compiled=False)


def test_a_tile_that_is_not_there_is_an_error():
    def beyond(env, Q, rng, writes):
        env.reset()
        tiles = np.array([0, 500 + env.step(0)[0]])
        if writes:
            Q[tiles, 0] = 1.0
        else:
            Q[0] = Q[tiles].sum(axis=0)

    for writes in 0, 1:
        with pytest.raises(IndexError):
            rlkit.train(beyond, "Taxi-v4", episodes=1, writes=writes)


def test_source_that_has_changed_since_is_not_used(tmp_path):
    path = tmp_path / "edited.py"
    source = "def f(n):\n    return sum(i + 1 for i in range(n))\n"
    path.write_text(source.replace("+", "-"))
    code = compile(source, str(path), "exec").co_consts[0]
    assert respelled(code) is code


def test_arrays_that_are_kept_for_long_stay_whole():
    def keeps(env, w, rng):
        env.reset()
        env.step(0)
        kept = [np.zeros(1)]
        named = {0: np.zeros(2)}
        for i in range(20_000):
            kept.append(rng.random(1 + i % 40))
            named[i % 50] = kept[-1][:1] * 2
            if i % 3 == 0:
                kept[i // 2] = kept[i // 2] + 1
        for values in kept:
            w[len(values) % 3] += values[0] + values[-1]
        for values in named.values():
            w[0] += values[0]

    assert_as_python(keeps, 3, episodes=2)


def test_no_memory_is_lost():
    @rlkit.scored_by(lambda w, observation: 0)
    def churns(env, w, rng):
        kept = [env.reset()[0] * 2]
        kept.append(np.zeros(500) + env.step(0)[0][0])
        w[0] += kept[1].sum()

    def train():
        job = {"episodes": 100_000, "checkpoints": 500, "test_episodes": 1}
        assert rlkit.train(churns, "CartPole-v1", initial_q=np.zeros(10**5), **job).compiled
        return psutil.Process().memory_info().rss

    before = train()
    assert train() - before < 50e6  # where the arrays come to 800 MB


def test_negative_indices_count_from_the_end():
    def indexes(env, w, rng):
        env.reset()
        env.step(0)
        i, j = rng.integers(-5, 5), rng.integers(-3, 3)
        rows = np.array([i, rng.integers(-5, 5), j])
        w[i, j] += rng.random()
        w[rows, j] += w[j][-1] / 9
        w[j] = w[rows].sum(axis=0) / 4

    assert_as_python(indexes, (5, 3), episodes=300)


@pytest.mark.parametrize("index", [-501, 500, -(2**40)])
def test_an_index_beyond_either_end_is_an_error(index):
    def beyond(env, Q, rng, index):
        env.reset()
        Q[index, 0] = env.step(0)[1]

    assert rlkit.train(beyond, "Taxi-v4", episodes=1, index=-500).Q[0, 0, 0] == -1
    with pytest.raises(IndexError):
        rlkit.train(beyond, "Taxi-v4", episodes=1, index=index)


def test_arrays_that_overlap_are_added_as_numpy_adds_them():
    def with_reverse(a, b):
        a += b
        made = -b
        made[1:] += made[:-1]
        pair = (a, a) + (b,)  # noqa: RUF005
        pair[0][1:] += b[1:]
        return made

    def overlaps(env, w, rng):
        env.reset()
        env.step(0)
        w[0] = rng.random(5)
        fresh = w[0] * 2
        fresh += fresh[::-1]
        w[1] += fresh + with_reverse(w[0], w[0][::-1])
        w[2] += 0.5 * w[0]

    assert_as_python(overlaps, (3, 5))


@pytest.mark.skipif(not np.signbit(np.clip([-0.0], 0, 1)), reason="This NumPy drops the sign.")
def test_clipping_keeps_nan_and_the_sign_of_zero():
    def clips(env, w, rng):
        env.reset()
        env.step(0)
        x = np.clip(np.array([-0.0, np.nan, rng.normal(), rng.normal(), np.inf]), 0, 1)
        w[0] += np.where(np.isnan(x), 7.0, x)
        w[1, 0] = 1 / x[0] < 0
        w[2] += np.clip(rng.normal(size=5), 0.5, -0.5)

    with np.errstate(divide="ignore"):
        assert_as_python(clips, (3, 5))


@pytest.mark.parametrize(("scale", "compiled"), [(2.0**52, True), (2.0**64, False)])
def test_a_float_may_round_to_a_large_integer(scale, compiled):
    def rounds(env, w, rng):
        env.reset()
        env.step(0)
        w[0] += (int(rng.uniform(-1, 1) * scale) * 1_000 + round(rng.random() * scale)) % 11

    assert_as_python(rounds, (1,), compiled=compiled)


def test_whole_settings_compile_once_and_change_no_result():
    @rlkit.scored_by(lambda w, observation, parts: parts % 3)
    def counts(env, w, rng, parts, stride):
        env.reset()
        env.step(0)
        for k in range(parts):
            w[k * stride % len(w)] += rng.random() / parts

    job = {"episodes": 9, "test_episodes": 1, "initial_q": np.zeros(7)}
    before = len(building._loops)
    for parts, stride in (4, 2), (5, 2), (4, lambda episode: 2 + episode), (40, 1), (4, 2):
        fast = rlkit.train(counts, "MountainCar-v0", parts=parts, stride=stride, **job)
        slow = rlkit.train(
            counts, "MountainCar-v0", parts=parts, stride=stride, compiled=False, **job
        )
        assert fast.compiled
        np.testing.assert_array_equal(fast.Q, slow.Q)
    assert len(building._loops) - before == 2  # a loop that trains, and one that scores


def test_a_slider_for_a_whole_setting_never_waits_for_the_compiler():
    @rlkit.scored_by(lambda w, observation: 0)
    def adds(env, w, rng, parts):
        env.reset()
        w[0] += parts + env.step(0)[1]

    problem = live_training.problem_of("MountainCar-v0")
    job = {"episodes": 1, "test_episodes": 1, "initial_q": np.zeros(1)}
    live_training.train_live(adds, problem, job | {"parts": 3})
    before = len(building._loops)
    runs, _ = live_training.train_live(adds, problem, job | {"parts": 5})
    assert (runs.compiled, runs.Q.item(), len(building._loops)) == (True, 4, before)
