"""A maze whose walls the student moves, for an algorithm that plans."""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rlengine import MDP, Algorithm, Problem
from rlkit import exact
from rlkit.envs import GridWorld
from rlkit.plots.maps import blank_map, on_map
from rlkit.plots.style import GHOST, INK, PALETTE
from rlkit.widgets.live_training import train_live
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import slider
from rlkit.widgets.parts.map_cursor import Cursor
from rlkit.widgets.parts.map_editing import HOW_TO_EDIT, NO_WAY, has_way, paint, rows_of
from rlkit.widgets.parts.panel import Panel, View

TIME_LIMIT = 5_000
PLANNING_STEPS = (0, 1, 2, 5, 10, 20, 50)


def maze(
    algorithm: Algorithm,
    rows: Sequence[str],
    *,
    episodes: int = 30,
    seeds: int = 10,
    **settings: object,
) -> Panel:
    """Edit a maze's walls and set the algorithm's `planning`; each change retrains every seed.

    >>> maze(dyna_q, ["S.#", "..G"], alpha=0.1, epsilon=0.1, gamma=0.95)  # doctest: +SKIP
    """
    tiles = GridWorld(rows).desc.astype(str)
    canvas = Canvas((10, 3.5), 2)
    left, right = canvas.axes
    blank_map(left, *tiles.shape)
    left.set_title("One run's greedy actions")
    _label_steps(right, episodes)
    canvas.freeze()

    def edit() -> None:
        if tiles[cursor.tile] != "G":
            paint(tiles, cursor.tile, "#", floor=".")

    cursor = Cursor(left, tiles.shape, start=(0, 1), action=edit)

    def draw(planning: int) -> View:
        world = GridWorld(rows_of(tiles), step_reward=0, goal_reward=1)
        env = gym.wrappers.TimeLimit(world, TIME_LIMIT)
        problem = Problem(env)
        mdp = problem.mdp
        assert mdp is not None
        if not has_way(mdp):
            on_map(env, ax=left)
            cursor.draw()
            return View(canvas.take(), NO_WAY)

        shared = settings | {"episodes": episodes, "seeds": seeds, "checkpoints": 1}
        unplanned, _ = train_live(algorithm, problem, shared | {"planning": 0})
        planned, note = train_live(algorithm, problem, shared | {"planning": planning})
        for runs, colour in (unplanned, GHOST), (planned, PALETTE[0]):
            mean_steps = runs.lengths.mean(axis=0)
            right.plot(1 + np.arange(len(mean_steps)), mean_steps, color=colour)
        shortest = _shortest_way(mdp)
        right.axhline(shortest, color=INK, linestyle="--", linewidth=1.2)

        Q = planned.Q[0]
        has_learned = Q.any(axis=1, keepdims=True)
        on_map(env, policy=(exact.greedy(Q) > 0) & has_learned, ax=left)
        cursor.draw()
        text = f"{seeds} runs; the shortest way has {shortest} steps. {HOW_TO_EDIT}"
        return View(canvas.take(), note or text)

    controls = {"planning": slider("planning steps", PLANNING_STEPS, 5)}
    alt = "a maze to edit, and the steps that each episode takes"
    return Panel(alt, draw, controls, keys=cursor.keys, click=cursor.click)


def _label_steps(ax: Axes, episodes: int) -> None:
    """Prepare the axes for the number of steps in each episode."""
    ax.set(yscale="log", ylim=(3, TIME_LIMIT), xlim=(1, episodes), xlabel="Episode", ylabel="Steps")
    ax.set_yticks([10, 100, 1000], ["10", "100", "1,000"])
    handles = [
        Line2D([], [], color=PALETTE[0], label="mean over runs"),
        Line2D([], [], color=GHOST, label="no planning"),
        Line2D([], [], color=INK, label="shortest way", linestyle="--"),
    ]
    ax.legend(handles=handles)


def _shortest_way(mdp: MDP) -> int:
    """The fewest steps to the goal. Only the last of n steps pays, so the start is worth γⁿ⁻¹."""
    gamma = 0.9
    start_value = mdp.start @ exact.solve(mdp, gamma).V
    return 1 + round(np.log(start_value) / np.log(gamma))
