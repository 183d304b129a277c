"""Making a widget's picture quickly."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from rlkit.plots.style import FINER, INK, PALETTE, PIXELS_PER_INCH, font

# The page of `beside`, in pixels.
PAGE_WIDTH = 1440
PAGE_HEIGHT = 480
SCENE_WIDTH = 624


class Canvas:
    """A figure whose axes and labels are drawn once. A redraw costs only what was added since.

    Draw the background on `axes` and `freeze` it. Then, for each picture, draw the rest and `take`.
    """

    def __init__(
        self,
        size: tuple[float, float],
        columns: int = 1,
        width_ratios: Sequence[float] | None = None,
    ) -> None:
        self.figure = Figure(size, dpi=FINER * PIXELS_PER_INCH)
        self.agg = FigureCanvasAgg(self.figure)
        grid = self.figure.subplots(1, columns, squeeze=False, width_ratios=width_ratios)
        self.axes = list(grid[0])

    def freeze(self) -> None:
        """Keep what is drawn so far as the background."""
        self.agg.draw()
        self.figure.set_layout_engine("none")
        self.background = self.agg.copy_from_bbox(self.figure.bbox)
        self.kept = {artist for ax in self.axes for artist in ax.get_children()}
        for ax in self.axes:
            ax.set_autoscale_on(False)

    def take(self) -> Image.Image:
        """The background with all that was added to it, which is then removed."""
        self.agg.restore_region(self.background)
        for ax in self.axes:
            added = [artist for artist in ax.get_children() if artist not in self.kept]
            for artist in sorted(added, key=lambda artist: artist.zorder):
                ax.draw_artist(artist)
                artist.remove()
        return Image.fromarray(np.asarray(self.agg.buffer_rgba())).convert("RGB")


def beside(scene: Image.Image, lines: Sequence[str], size: int = 28) -> Image.Image:
    """A picture with lines of text to its right. Those that are indented are coloured."""
    page = Image.new("RGB", (PAGE_WIDTH, PAGE_HEIGHT), "white")
    zoom = min(PAGE_HEIGHT / scene.height, SCENE_WIDTH / scene.width)
    if zoom != 1:
        fitted = (round(scene.width * zoom), round(scene.height * zoom))
        scene = scene.resize(fitted, Image.Resampling.BILINEAR)
    page.paste(scene, (0, (PAGE_HEIGHT - scene.height) // 2))
    pen = ImageDraw.Draw(page)
    line_height = min(49, (PAGE_HEIGHT - 20) // len(lines))
    for i, line in enumerate(lines):
        colour = PALETTE[0] if line.startswith(" ") else INK
        pen.text((scene.width + 20, 16 + line_height * i), line, colour, font(size))
    return page
