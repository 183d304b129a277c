"""A frozen lake that the student edits, and that is solved after every change."""

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import MAPS, FrozenLakeEnv

from rlengine import MDP
from rlkit import exact
from rlkit.plots.maps import blank_map, on_map
from rlkit.widgets.parts.canvas import Canvas, beside
from rlkit.widgets.parts.controls import gamma_slider, menu, slider
from rlkit.widgets.parts.map_cursor import Cursor
from rlkit.widgets.parts.map_editing import HOW_TO_EDIT, NO_WAY, has_way, paint, rows_of
from rlkit.widgets.parts.panel import Panel, View

BRUSHES = {"hole": "H", "start": "S", "goal": "G"}
SLIPS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 2 / 3, 0.8, 1.0)


def lake(rows: str | list[str] = "4x4", gamma: float = 0.99) -> Panel:
    """Edit a lake, "4x4", "8x8" or rows of your own, and see it solved after every change.

    >>> lake(["SFF", "FHG"])  # doctest: +SKIP
    """
    tiles = _tiles(rows)
    time_limit = max(100, 25 * max(tiles.shape))
    canvas = Canvas((3.2, 3.2))
    (ax,) = canvas.axes
    blank_map(ax, *tiles.shape)
    canvas.freeze()
    controls = {
        "gamma": gamma_slider(gamma),
        "slip": slider("slip", SLIPS, 2 / 3),
        "brush": menu("place", BRUSHES),
    }

    def edit() -> None:
        paint(tiles, cursor.tile, BRUSHES[controls["brush"].value], floor="F")

    cursor = Cursor(ax, tiles.shape, start=(0, 1), action=edit)

    def draw(gamma: float, slip: float, brush: str) -> View:
        env = FrozenLakeEnv(desc=rows_of(tiles), success_rate=1 - slip)
        mdp = MDP.from_env(gym.wrappers.TimeLimit(env, time_limit))
        best = exact.solve(mdp, gamma)
        on_map(env, best.V, best.optimal, limits=(0, 1), ax=ax)
        cursor.draw()
        if has_way(mdp):
            any_arrow = best.optimal / best.optimal.sum(axis=1, keepdims=True)
            lines = [
                f"Value of the start at γ = {gamma:g}",
                f"   {mdp.start @ best.V:.3g}",
                f"Chance that the arrows arrive in {time_limit} steps",
                f"   {exact.expected_return(mdp, any_arrow):.1%}",
            ]
            text = HOW_TO_EDIT
        else:
            lines = ["There is no way to the goal,", "so every action is as good as any other."]
            text = NO_WAY
        lines += ["", f"Chance of a slip: {slip:.0%}", f"A click places: {brush}"]
        return View(beside(canvas.take(), lines), text)

    alt = "a lake to edit, with its optimal values and actions"
    return Panel(alt, draw, controls, keys=cursor.keys, click=cursor.click)


def _tiles(rows: str | list[str]) -> np.ndarray:
    """The letters of a lake that is given by its name or by its rows."""
    if isinstance(rows, str):
        rows = MAPS.get(rows, rows.split())
    letters = set("".join(rows))
    lengths = {len(row) for row in rows}
    if len(lengths) != 1 or not letters <= set("SFHG") or "S" not in letters:
        raise ValueError(f"A lake is rows of equal length, of S, F, H and G, with an S: {rows}")
    return np.array([list(row) for row in rows])
