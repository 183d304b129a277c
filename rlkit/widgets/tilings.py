"""Sliders for a tile-coded learner: its step size, and the number and width of its tilings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from ipywidgets import SelectionSlider
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from rlengine import Algorithm, Env, environments, spaces
from rlkit._support.arguments import fraction, number, whole
from rlkit._support.number_format import brief
from rlkit.plots import surfaces
from rlkit.plots.bands import draw_in_band
from rlkit.plots.curves import Curves
from rlkit.plots.style import GHOST, PALETTE
from rlkit.widgets.live_training import Budget, problem_of, train_live
from rlkit.widgets.parts import setting_sliders
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import slider
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.panel import Panel, View

Coder = Callable[[np.ndarray, np.ndarray, np.ndarray, int, int], ArrayLike]

TILINGS = 1, 2, 4, 8, 16, 32
ACROSS = 2, 4, 8, 16, 32
MOST_TILES = 1_000_000
STRETCHES = 20  # each point of the curve is the mean over one stretch of episodes
MAP_POINTS = 32
IN_PYTHON = Budget(seeds=2, episodes=50)


class Shown(NamedTuple):
    """A setting in words, and the steps that its episodes took."""

    setting: str
    steps: Curves


def tilings(
    algorithm: Algorithm,
    coder: Coder,
    env: Env,
    *,
    low: ArrayLike,
    high: ArrayLike,
    labels: Sequence[str] = surfaces.ENTRIES,
    tilings: int = 8,
    across: int = 8,
    alpha: float = 0.5,
    episodes: int = 200,
    seeds: int = 10,
    initial_q: float = 0.0,
    **settings: object,
) -> Panel:
    """Retrain a tile-coded learner whenever a slider moves, and map one run's cost-to-go.

    Args:
        algorithm: takes `low`, `high`, `tilings`, `across` and `alpha` by name. Its weights have
            `tilings * (across + 1) ** len(low)` rows, and a column for each action.
        coder: `coder(state, low, high, tilings, across)` gives the rows of a state's tiles.
        env: has a time limit, and observations in a Box.
        labels: names for the observation's first two entries, which the map shows. Any others
            are held at the middle of their range. With only one entry there is no map.
        across: how many tile widths span each range.
        initial_q: the number that every weight starts from.
        settings: the algorithm's others, as for `train`.

    >>> tilings(tile_sarsa, active_tiles, "MountainCar-v0", **CAR, epsilon=0, gamma=1)
    ... # doctest: +SKIP
    """
    if not callable(coder):
        raise TypeError(f"The second argument is the tile coder, a function; got {coder!r}.")
    env = environments.make(env)
    lows, highs = _bounds_for(env, low, high)
    surfaces.check_labels(labels)
    initial_q = number("initial_q", initial_q)
    n_actions = spaces.numbering(env.action_space, "action").size
    problem = problem_of(env)
    shared = {"checkpoints": 1, "test_episodes": 1} | settings
    shared |= {"low": lows, "high": highs, "episodes": episodes, "seeds": seeds}

    has_map = len(lows) > 1
    canvas = Canvas((10, 3.4), 3, (6, 4.5, 1)) if has_map else Canvas((10, 3.4))
    _label_steps(canvas.axes[0], whole("episodes", episodes), _time_limit_of(env))
    if has_map:
        _label_map(canvas.axes[1:], lows, highs, labels)
    canvas.freeze()
    shown: Shown | None = None
    before: Shown | None = None

    def leaving() -> None:
        nonlocal before
        before = shown

    def draw(alpha: float, tilings: int, across: int) -> View:
        nonlocal shown
        n_tiles = _count_tiles(tilings, across, len(lows))
        if n_tiles > MOST_TILES:
            raise ValueError(f"{n_tiles:,} tiles are over {MOST_TILES:,}. Make them wider.")
        chosen = {"alpha": alpha, "tilings": tilings, "across": across}
        weights = {"initial_q": np.full((n_tiles, n_actions), initial_q)}
        runs, note = train_live(algorithm, problem, shared | chosen | weights, IN_PYTHON)
        setting_sliders.pace(controls.values(), runs)
        if has_map:
            costs = _costs_to_go(runs.Q[0], latest(coder), lows, highs, tilings, across)
            _draw_map(canvas.axes[1:], costs, lows, highs)

        steps = _in_stretches(runs.lengths)
        setting = f"α = {alpha:g}, {tilings} tiling{'s' * (tilings > 1)}, width 1/{across}"
        text = (
            f"{setting}: {n_tiles * n_actions:,} weights; {len(runs.seeds)} runs end at "
            f"{steps.returns[:, -1].mean():.0f} steps."
        )
        if before is not None:
            draw_in_band(canvas.axes[0], *before.steps, GHOST, band=None)
            text += f" Grey: {before.setting}."
        draw_in_band(canvas.axes[0], *steps, PALETTE[0], band="ci")
        shown = Shown(setting, steps)
        return View(canvas.take(), f"{text} {note}".strip())

    controls = {
        "alpha": slider("step size α", setting_sliders.NOTCHES["alpha"], fraction("alpha", alpha)),
        "tilings": slider("tilings", TILINGS, whole("tilings", tilings)),
        "across": _width_slider(whole("across", across), len(lows)),
    }
    alt = "steps in each episode, and a map of the cost-to-go, under sliders for α and the tilings"
    return Panel(alt, draw, controls, leaving=leaving)


def _bounds_for(env: gym.Env, low: ArrayLike, high: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    space = env.observation_space
    if not isinstance(space, gym.spaces.Box):
        raise TypeError(f"Tilings need observations in a Box, got {space}.")
    lows, highs = surfaces.checked_bounds(low, high)
    if len(lows) != space.low.size:
        raise ValueError(
            f"The observation has {space.low.size} entries, so low and high need as many. "
            f"They have {len(lows)}."
        )
    return lows, highs


def _time_limit_of(env: gym.Env) -> int:
    limit = environments.time_limit(env)
    if limit is None:
        raise ValueError(
            "With poor tiles an episode may never end. Give the environment a time limit, as in "
            "gym.wrappers.TimeLimit(env, 200)."
        )
    return limit


def _count_tiles(tilings: int, across: int, entries: int) -> int:
    return tilings * (across + 1) ** entries


def _width_slider(across: int, entries: int) -> SelectionSlider:
    """From narrow to wide, without the widths whose weights could be too many to train live."""
    fitting = [n for n in ACROSS if _count_tiles(max(TILINGS), n, entries) <= MOST_TILES]
    options = [(f"1/{n}", n) for n in sorted({*fitting, ACROSS[0], across}, reverse=True)]
    return SelectionSlider(description="tile width", options=options, value=across)


def _in_stretches(lengths: np.ndarray) -> Curves:
    stretches = np.array_split(lengths, min(STRETCHES, lengths.shape[1]), axis=1)
    ends = np.cumsum([stretch.shape[1] for stretch in stretches])
    return Curves(ends, np.column_stack([stretch.mean(axis=1) for stretch in stretches]))


def _costs_to_go(
    w: np.ndarray, coder: Coder, low: np.ndarray, high: np.ndarray, tilings: int, across: int
) -> np.ndarray:
    """Minus the best action's value, over the first two entries."""
    state = (low + high) / 2

    def cost(first_two: np.ndarray) -> float:
        state[:2] = first_two
        return -w[np.asarray(coder(state, low, high, tilings, across))].sum(axis=0).max()

    return surfaces.heights_of(cost, low[:2], high[:2], MAP_POINTS)


def _label_steps(ax: Axes, episodes: int, time_limit: int) -> None:
    ax.set(xlim=(0, episodes), ylim=(0, 1.05 * time_limit), xlabel="Episode", ylabel="Steps")
    ax.locator_params(nbins=5)
    handles = [
        Line2D([], [], color=PALETTE[0], label="mean, in its 95% interval"),
        Line2D([], [], color=GHOST, label="setting before"),
    ]
    ax.legend(handles=handles, loc="lower right")


def _label_map(
    axes: Sequence[Axes], low: np.ndarray, high: np.ndarray, labels: Sequence[str]
) -> None:
    """Prepare the map and its colour scale, which leaves room for the numbers at its ends."""
    ax, scale = axes
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    surfaces.label_map(ax, labels, "One run's cost-to-go")
    surfaces.draw_heights(scale, np.arange(64)[:, np.newaxis], np.zeros(2), np.ones(2))
    scale.set_xlim(0, 4)
    scale.set_axis_off()


def _draw_map(axes: Sequence[Axes], costs: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    ax, scale = axes
    least, most = surfaces.draw_heights(ax, costs, low, high).get_clim()
    decimals = 0 if most - least >= 10 else 2
    for cost, height, side in (least, 0, "bottom"), (most, 1, "top"):
        scale.text(1.3, height, brief(round(cost, decimals)), va=side, size=11)
