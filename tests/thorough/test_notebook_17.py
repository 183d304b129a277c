"""Notebook 17's own functions against the textbook, and its widget and map."""

from itertools import product
from types import SimpleNamespace

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from course import definitions, solutions
from panels import pictures_by_control

import rlkit
from rlkit import plots, widgets
from rlkit.widgets.tilings import _costs_to_go

SEEDS = range(100, 110)  # not those of the notebook


@pytest.fixture(scope="module")
def nb():
    names = definitions("17")
    exec(solutions()["tile_sarsa_lambda"][2], names)
    return SimpleNamespace(**names)


@pytest.fixture(scope="module")
def walk(nb):
    return nb.long_walk()


@pytest.fixture(autouse=True)
def no_figure_is_left_open():
    yield
    plt.close("all")


def drive(nb, algorithm=None, **options):
    settings = nb.CAR_TILES | nb.DRIVING | {"seeds": SEEDS, "checkpoints": 1} | options
    return rlkit.train(algorithm or nb.tile_sarsa, "MountainCar-v0", **settings)


def test_too_few_bins_level_off_and_too_many_are_slow(nb):
    few, some, many = (nb.with_bins("MountainCar-v0", nb.CAR, n, 3_000) for n in (4, 16, 48))
    assert some.compiled
    assert few.returns[:, -500:].mean() < -197
    assert some.returns[:, -500:].mean() > many.returns[:, -500:].mean() + 10


def test_the_staircase_of_figure_9_1(nb, walk):
    states = np.arange(1, 1001)
    distances = abs(states[:, None] - states)
    moves = ((distances >= 1) & (distances <= 100)) / 200
    rewards = (np.maximum(states - 900, 0) - np.maximum(101 - states, 0)) / 200
    visits_from = np.linalg.inv(np.eye(1000) - moves)
    V, mu = visits_from @ rewards, visits_from[499] / visits_from[499].sum()
    assert rlkit.solve(walk, gamma=1).V == pytest.approx(V, abs=1e-6)
    assert nb.visit_shares(walk) == pytest.approx(mu)
    assert mu[499] == pytest.approx(0.0137, abs=1e-4)  # as the book has it

    book = {"episodes": 100_000, "size": 100, "alpha": 2e-5, "initial_q": np.zeros(10)}
    runs = rlkit.train(nb.grouped_monte_carlo, walk, seeds=SEEDS[:2], checkpoints=1, **book)
    assert runs.compiled
    steps = (mu * V).reshape(10, 100).sum(axis=1) / mu.reshape(10, 100).sum(axis=1)
    assert runs.Q.mean(axis=0) == pytest.approx(steps, abs=0.035)
    assert abs(steps[[0, -1]]).max() < abs(V[:100].mean()) - 0.01


@pytest.mark.parametrize("entries", [1, 2, 4])
def test_each_tiling_keeps_to_its_own_rows(nb, entries):
    low, high = -np.arange(1.0, entries + 1), np.full(entries, 0.3)
    rows = len(nb.zero_weights(1, low, high, 8, 3))
    beyond = np.random.default_rng(0).uniform(2 * low, 2 * high, (200, entries))
    for state in [*beyond, *map(np.array, product(*zip(low, high, strict=True)))]:
        active = nb.active_tiles(state, low, high, 8, 3)
        assert (active // (rows // 8)).tolist() == list(range(8))
        assert np.array_equal(active, nb.active_tiles(state.clip(low, high), low, high, 8, 3))


@pytest.mark.parametrize("entry", range(4))
def test_each_eighth_of_a_tile_loses_one_shared_tile(nb, entry):
    tiling = nb.POLE | {"tilings": 8, "across": 4}
    width = np.eye(4)[entry] * (nb.POLE["high"] - nb.POLE["low"]) / 4
    start = np.full(4, 0.001)
    tiles = [set(nb.active_tiles(start + width * k / 8, **tiling)) for k in range(9)]
    assert [len(tiles[0] & others) for others in tiles] == list(range(8, -1, -1))


def test_the_car_gets_home_in_under_130_steps(nb):
    runs = drive(nb, episodes=500)
    assert runs.compiled
    assert -130 < runs.greedy_returns.mean() < -90
    assert runs.lengths[:, -100:].mean() < 130
    at_rest = np.array([-0.5, 0.0])
    assert 90 < np.mean([nb.cost_to_go(w)(at_rest) for w in runs.Q]) < 130
    assert np.median([len(nb.greedy_drive(w)) for w in runs.Q]) < 200


def test_what_the_sliders_are_said_to_show(nb):
    def steps(alpha=0.5, **change):
        tiling = nb.CAR_TILES | change
        zeros = nb.zero_weights(3, **tiling)
        lengths = drive(nb, episodes=200, alpha=alpha, initial_q=zeros, **tiling).lengths
        return SimpleNamespace(early=lengths[:, :50].mean(), late=lengths[:, -20:].mean())

    usual, wide = steps(), steps(across=2)
    assert steps(tilings=1).late > 190
    assert steps(across=32).late > 190
    assert wide.early < usual.early - 20
    assert usual.late < wide.late
    assert steps(alpha=0.1).late > usual.late + 20
    assert steps(alpha=1).late < usual.late + 10


def test_traces_get_it_home_sooner(nb):
    learner = rlkit.scored_by(nb.greedy_policy)(nb.tile_sarsa_lambda)
    without, traced = (drive(nb, learner, episodes=100, lam=lam) for lam in (0, 0.9))
    assert traced.compiled
    assert np.array_equal(without.Q, drive(nb, episodes=100).Q)
    assert traced.lengths.mean() < without.lengths.mean() - 20


def test_one_hot_features_give_tabular_sarsa_to_the_last_bit(nb):
    settings = {"episodes": 300, "seeds": SEEDS, "alpha": 0.3, "epsilon": 0.1, "gamma": 0.99}
    table = rlkit.train(rlkit.sarsa, "Taxi-v4", **settings)
    zeros = nb.zero_weights(6, **nb.ONE_HOT)
    tiled = rlkit.train(nb.tile_sarsa, "Taxi-v4", initial_q=zeros, **nb.ONE_HOT, **settings)
    assert tiled.compiled
    assert tiled.Q[:, :500].tobytes() == table.Q.tobytes()
    assert np.array_equal(tiled.returns, table.returns)
    assert tiled.greedy_returns == pytest.approx(table.greedy_returns)


def test_bairds_weights_diverge_as_the_expected_update_does(nb):
    X = np.zeros((7, 8))
    X[range(6), range(6)], X[:6, 7], X[6, 6:] = 2, 1, (1, 2)
    A = sum(np.outer(x, x - 0.99 * X[6]) for x in X) / 7
    assert np.linalg.eigvals(A).real.min() < -0.01  # so no step size is small enough
    exact = np.linalg.matrix_power(np.eye(8) - 0.01 * A, 1_000) @ [1, 1, 1, 1, 1, 1, 10, 1]
    history = nb.expected_weights(nb.FEATURES, nb.FIRST_WEIGHTS, nb.TO_LOWER, 0.01, 0.99, 1_000)
    assert history[-1] == pytest.approx(exact)

    settings = {"X": nb.FEATURES, "initial_q": nb.FIRST_WEIGHTS, "checkpoints": 1, **nb.STEPS}
    runs = rlkit.train(
        nb.off_policy_td, nb.baird(), episodes=1_000, seeds=range(100, 500), **settings
    )
    assert runs.compiled
    assert runs.Q[:, 7].min() > 100
    assert (abs(runs.Q.mean(axis=0) - exact) < 4 * runs.Q.std(axis=0) / np.sqrt(400)).all()


def test_any_two_of_the_triad_converge(nb):
    def error(X=nb.FEATURES, moves=nb.TO_LOWER, gamma=0.99):
        return abs(X @ nb.expected_weights(X, X[0] + 1, moves, 0.5, gamma, 10_000)[-1]).max()

    assert error(X=np.eye(7)) < 0.01
    assert error(gamma=0) < 0.01
    assert error(moves=np.full((7, 7), 1 / 7)) < 0.01


@pytest.mark.parametrize("case", ["walk", "car", "pole", "traces", "baird"])
def test_compiled_is_plain_python(nb, walk, case):
    traced = rlkit.scored_by(nb.greedy_policy)(nb.tile_sarsa_lambda)
    car = nb.CAR_TILES | nb.DRIVING
    pole = nb.POLE_TILES | {"initial_q": nb.zero_weights(2, **nb.POLE_TILES), "epsilon": 0.1}
    star = {"X": nb.FEATURES, "initial_q": nb.FIRST_WEIGHTS, "episodes": 200, **nb.STEPS}
    groups = {"size": 100, "alpha": 0.01, "initial_q": np.zeros(10)}
    algorithm, env, settings = {
        "walk": (nb.grouped_monte_carlo, walk, groups),
        "car": (nb.tile_sarsa, "MountainCar-v0", car),
        "pole": (nb.tile_sarsa, "CartPole-v1", car | pole),
        "traces": (traced, "MountainCar-v0", car | {"lam": 0.9}),
        "baird": (nb.off_policy_td, nb.baird(), star),
    }[case]
    settings = {"episodes": 8, "seeds": 2, "checkpoints": 1, "test_episodes": 2} | settings
    fast, plain = (rlkit.train(algorithm, env, compiled=x, **settings) for x in (True, False))
    assert fast.compiled
    assert np.array_equal(fast.lengths, plain.lengths)
    assert fast.Q == pytest.approx(plain.Q, abs=1e-9)
    assert fast.greedy_returns == pytest.approx(plain.greedy_returns)


def panel_of(nb, env="MountainCar-v0", **options):
    options = nb.CAR | {"epsilon": 0, "gamma": 1} | options
    return widgets.tilings(nb.tile_sarsa, nb.active_tiles, env, **options)


def test_every_setting_of_the_widget(nb):
    panel = panel_of(nb, episodes=40, seeds=2)
    assert pictures_by_control(panel) == [len(x.options) for x in panel.controls.values()]
    for ends in product((0, -1), repeat=3):
        for control, end in zip(panel.controls.values(), ends, strict=True):
            control.index = end % len(control.options)
        assert not panel.error
        assert "real environment" not in panel.text
    assert not plt.get_fignums()


def test_the_widget_reports_what_train_gives(nb):
    panel = panel_of(nb)
    steps = drive(nb, episodes=200, seeds=10).lengths[:, -10:].mean()
    assert f"1,944 weights; 10 runs end at {steps:.0f} steps" in panel.text
    panel.controls["tilings"].value = 1
    assert "1 tiling, width 1/8: 243 weights" in panel.text
    assert "Grey: α = 0.5, 8 tilings, width 1/8." in panel.text


def test_the_widgets_map_is_the_notebooks(nb):
    w = np.random.default_rng(0).normal(size=(648, 3))
    costs = _costs_to_go(w, nb.active_tiles, **nb.CAR_TILES)
    ax = plots.surface(nb.cost_to_go(w), **nb.CAR, points=len(costs))
    assert np.array_equal(ax.images[0].get_array(), costs)


def test_the_widget_follows_an_edit_of_the_coder():
    names = definitions("17")
    panel = panel_of(SimpleNamespace(**names), episodes=2, seeds=1)
    exec("def active_tiles(*arguments):\n    raise ValueError('<b>oops')", names)
    panel.controls["alpha"].value = 0.1
    assert "ValueError: &lt;b&gt;oops" in panel.status.value


def test_the_widget_on_four_entries_and_on_one(nb):
    pole = panel_of(nb, "CartPole-v1", **nb.POLE, episodes=5, seeds=2, labels=("$x", "$^$"))
    assert not pole.error
    assert [label for label, _ in pole.controls["across"].options] == ["1/8", "1/4", "1/2"]
    assert "Make them wider" in panel_of(nb, "CartPole-v1", **nb.POLE, across=50).error

    line = gym.wrappers.TransformObservation(
        gym.make("MountainCar-v0"), lambda state: state[:1], gym.spaces.Box(-1.2, 0.6, (1,))
    )
    assert not panel_of(nb, line, low=-1.2, high=0.6, episodes=2, seeds=1).error


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"env": "Taxi-v4"}, "in a Box"),
        ({"env": "CartPole-v1"}, "has 4 entries"),
        ({"env": gym.make("MountainCar-v0").unwrapped}, "time limit"),
        ({"high": [0.6, np.inf]}, "finite low below a finite high"),
        ({"tilings": 0}, "tilings must be a whole number"),
        ({"alpha": 50}, "write 0.5"),
        ({"labels": "xy"}, "two names"),
    ],
)
def test_the_widget_explains_bad_input(nb, options, says):
    with pytest.raises((TypeError, ValueError), match=says):
        panel_of(nb, **options)


def test_a_surface_has_the_first_entry_across_and_the_second_up():
    _, ax = plt.subplots()
    drawn = plots.surface(lambda s: s[0] + 10 * s[1], [0, 2], [4, 4], points=2, title="$^$", ax=ax)
    (image,) = ax.images
    assert drawn is ax
    assert image.get_array().tolist() == [[26, 28], [36, 38]]
    assert (image.origin, list(image.get_extent())) == ("lower", [0, 4, 2, 4])
    ax.figure.canvas.draw()  # the title is no formula


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"function": np.zeros((3, 3))}, "needs a function"),
        ({"function": lambda state: state}, "one number"),
        ({"function": lambda state: None}, "one number"),
        ({"low": [0] * 4, "high": [1] * 4}, "two axes"),
        ({"low": [0, 1]}, "low below"),
        ({"low": [0]}, "Each entry"),
        ({"points": 0}, "whole number"),
        ({"points": 10**6}, "at most"),
    ],
)
def test_a_surface_explains_bad_input(options, says):
    with pytest.raises((TypeError, ValueError), match=says):
        plots.surface(**{"function": sum, "low": [0, 0], "high": [1, 1]} | options)
    assert not plt.get_fignums()
