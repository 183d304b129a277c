"""Choosing a tile on a map, by clicks and arrow keys."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from rlkit.envs import MOVES
from rlkit.plots.style import PALETTE
from rlkit.widgets.parts.controls import Action

ARROW_KEYS = {move: f"Arrow{name.title()}" for name, move in MOVES.items()}


class Cursor:
    """The chosen tile, as (row, column), of the map on some axes.

    Hand its `keys` and `click` to the `Panel`. If there is an action, a click or Enter does it.
    """

    def __init__(
        self,
        ax: Axes,
        shape: tuple[int, ...],
        start: tuple[int, int],
        action: Action | None = None,
    ) -> None:
        self.ax = ax
        self.height, self.width = shape
        self.tile = self._nearest_tile(*start)
        self.action = action
        self.keys: dict[str, Action] = {
            key: partial(self._move, down, right) for (down, right), key in ARROW_KEYS.items()
        }
        if action:
            self.keys["Enter"] = action

    def draw(self) -> None:
        """Put a frame round the tile."""
        row, column = self.tile
        frame = Rectangle((column, row), 1, 1, fill=False, color=PALETTE[1], lw=3, clip_on=False)
        self.ax.add_patch(frame)

    def click(self, x: float, y: float) -> None:
        """Move to the tile under this pixel, if there is one, and do the action."""
        column, row = np.floor(self.ax.transData.inverted().transform((x, y)))
        if 0 <= row < self.height and 0 <= column < self.width:
            self.tile = (int(row), int(column))
            if self.action:
                self.action()

    def _move(self, down: int, right: int) -> None:
        row, column = self.tile
        self.tile = self._nearest_tile(row + down, column + right)

    def _nearest_tile(self, row: int, column: int) -> tuple[int, int]:
        row = min(max(row, 0), self.height - 1)
        column = min(max(column, 0), self.width - 1)
        return row, column
