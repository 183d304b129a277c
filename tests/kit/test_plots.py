import io

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from course import definitions
from matplotlib.collections import PolyCollection
from PIL import Image
from worlds import SETTINGS, Line

import rlkit
from rlkit import plots
from rlkit.plots import episodes
from rlkit.plots.bands import BANDS


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def arrows(ax):
    """Each arrow's tile and direction, as (row, column, down, right)."""
    (shapes,) = (c for c in ax.collections if isinstance(c, PolyCollection))
    tails_and_tips = [(p.vertices[[0, 6]].mean(axis=0), p.vertices[3]) for p in shapes.get_paths()]
    return {
        (int(tail[1]), int(tail[0]), *np.sign((tip - tail).round(6))[::-1])
        for tail, tip in tails_and_tips
    }


def test_ties_are_drawn_on_a_map_that_is_not_square():
    lake = gym.make("FrozenLake-v1", desc=["SFH", "FFG"], is_slippery=False)
    best = rlkit.solve(lake, 0.9)
    ax = plots.on_map(lake, best.V, best.optimal)
    assert arrows(ax) == {(0, 0, 0, 1), (0, 0, 1, 0), (0, 1, 1, 0), (1, 0, 0, 1), (1, 1, 0, 1)}
    assert "0.810" in [text.get_text() for text in ax.texts]


def test_whole_numbers_are_drawn_whole():
    assert "14" in [text.get_text() for text in plots.on_map("FrozenLake-v1", range(16)).texts]


def test_arrows_follow_each_environments_own_actions():
    assert (3, 0, -1, 0) in arrows(plots.on_map("CliffWalking-v1", policy=[0] * 48))
    taxi = plots.on_map("Taxi-v4", policy=rlkit.solve("Taxi-v4", 0.9).optimal, passenger="y")
    assert (3, 0, 1, 0) in arrows(taxi)
    assert [t.get_position() for t in taxi.texts if t.get_text() == "pick"] == [(0.5, 4.5)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((Line(),), "shape = "), (("FrozenLake-v1", np.zeros((16, 4))), "Q.max")],
)
def test_what_cannot_be_drawn(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        plots.on_map(*arguments)


def test_both_optima_are_named_where_they_differ_and_labels_stay_text():
    runs = rlkit.train(rlkit.sarsa, "FrozenLake8x8-v1", episodes=20, seeds=3, **SETTINGS)
    ax = plots.learning_curves({"_$x^$": runs})
    ax.figure.canvas.draw()
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[1:] == ["best possible, 0.913", "best at γ = 0.95, 0.739"]


@pytest.fixture(scope="module")
def grid():
    values = {"alpha": [0.1, 0.9], "epsilon": [0.0, 0.1, 0.5]}
    return rlkit.sweep(rlkit.sarsa, "Taxi-v4", values, episodes=2_000, seeds=4, gamma=0.99)


@pytest.mark.parametrize(
    ("band", "sds"), [("sd", 1), ("half sd", 0.5), ("se", 0.5), ("ci", 3.1824 / 2)]
)
def test_a_band_is_what_its_caption_says(grid, band, sds):
    ax = plots.learning_curves(grid.runs[1], band=band)
    x, y = ax.collections[0].get_paths()[0].vertices.T
    final = grid.runs[1].greedy_returns[:, -1]
    assert y[x == 2_000].max() - final.mean() == pytest.approx(sds * final.std(ddof=1), rel=1e-4)
    assert ax.get_title("left").startswith("Mean of 4 runs; band: ")


@pytest.mark.parametrize("band", BANDS)
def test_every_band_is_drawn_and_named(grid, band):
    ax = plots.learning_curves(grid.runs[1], band=band)
    assert len(ax.collections) == 1
    assert ax.get_title("left").endswith(BANDS[band].description)


def test_steps_on_the_x_axis(grid):
    ax = plots.learning_curves(grid.runs[0], "training", x="steps", singles=True)
    assert ax.lines[0].get_xdata()[-1] == grid.runs[0].lengths.sum(axis=1).min()
    assert len(ax.lines) == 4 + 1 + 1


def test_panels_share_one_scale_that_holds_them_all(grid):
    (scale,) = {(ax.get_yscale(), ax.get_ylim()) for ax in plots.panels(grid, band="range")}
    assert scale[1][0] < min(runs.greedy_returns.min() for runs in grid.runs)


def test_the_heat_map_puts_each_mean_in_its_place(grid):
    texts = {text.get_position(): text.get_text() for text in plots.heat_map(grid).texts}
    mean = grid.table.query("alpha == 0.9 and epsilon == 0.5")["mean"].item()
    assert texts[1, 2] == f"{mean:.1f}".replace("-", "−")


def test_curves_of_different_problems_get_no_common_optimum(grid):
    lake = rlkit.train(rlkit.sarsa, "FrozenLake-v1", episodes=5, **SETTINGS)
    assert len(plots.learning_curves({"taxi": grid.runs[0], "lake": lake}).lines) == 2


def test_plain_arrays_make_curves():
    table = np.arange(12.0).reshape(3, 4)
    for returns in table, table.tolist(), {"mine": table}:
        assert plots.learning_curves(returns).lines[0].get_ydata().tolist() == [4, 5, 6, 7]
    assert plots.learning_curves([1, 2, 4]).lines[0].get_ydata().tolist() == [1, 2, 4]
    long = plots.learning_curves(np.arange(1_000)).lines[0]
    assert (long.get_xdata()[-1], long.get_ydata()[-1]) == (1_000, 994.5)
    with pytest.raises(TypeError, match="equal length"):
        plots.learning_curves([[1, 2], [1]])


def test_maps_take_dictionaries_and_functions():
    best = rlkit.solve("FrozenLake-v1", 0.9)

    def drawn(values, policy):
        ax = plots.on_map("FrozenLake-v1", values, policy)
        arrows = [path.vertices.tolist() for path in ax.collections[-1].get_paths()]
        return [text.get_text() for text in ax.texts], arrows

    expected = drawn(best.V, best.policy)
    assert drawn(dict(enumerate(best.V)), dict(enumerate(best.policy))) == expected
    assert drawn(lambda state: best.V[state], lambda state: best.policy[state]) == expected
    texts, arrows = drawn({0: 0.5}, {0: 1})
    assert (sorted(set(texts) - set("SHG")), len(arrows)) == (["0.500"], 1)


def test_animations_take_dictionaries_and_functions(capsys):
    policy = rlkit.solve("CliffWalking-v1", 1).policy
    for form in dict(enumerate(policy)), lambda state: policy[state]:
        plots.animate("CliffWalking-v1", form)
        assert "terminated after 13 steps" in capsys.readouterr().out
    with pytest.raises(ValueError, match="reaches 24"):
        plots.animate("CliffWalking-v1", {36: 0})


def test_tasks_with_unequal_numbers_of_runs():
    scores = {"A": {"easy": [1, 2, 3], "hard": [0, 0.5]}}
    assert "2 or 3 runs on each of 2 tasks" in plots.intervals(scores).get_title("left")
    assert plots.profiles(scores).lines[0].get_ydata()[0] == pytest.approx(0.75)


@pytest.mark.parametrize("count", [7, 8, 30])
def test_every_curve_has_its_own_colour(count):
    ax = plots.learning_curves({"SARSA": [0, 1]} | {i: [i, i] for i in range(count)})
    assert len({line.get_color() for line in ax.lines}) == count + 1


def test_an_animation_keeps_the_colour_of_a_covered_goal(monkeypatch):
    shown = []
    monkeypatch.setattr(episodes, "publish", lambda png, alt, width: shown.append(png))
    env = definitions("04")["WindyGridworld"]()
    plots.animate(env, rlkit.solve(env, 1).policy)
    animation = Image.open(io.BytesIO(shown[0]))
    animation.seek(2)
    assert (np.asarray(animation.convert("RGB")) == (243, 201, 79)).all(axis=2).sum() > 1_000
