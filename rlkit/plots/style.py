"""The course's look: colours, type and sizes. The rest of it is in `course.mplstyle`."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.font_manager import findfont
from PIL import ImageFont

plt.style.use(Path(__file__).with_name("course.mplstyle"))

PALETTE: list[str] = plt.rcParams["axes.prop_cycle"].by_key()["color"]
INK = "#222222"
GHOST = "#aaaaaa"  # for what is shown only for comparison
PIXELS_PER_INCH = 100  # on the page
FINER = 1.5  # pictures are drawn this much finer, which is their size on a 1920 × 1080 slide
ZERO_WIDTH_SPACE = "\u200b"

# These algorithms keep the palette's colours, in this order.
TITLES = {
    "sarsa": "SARSA",
    "q_learning": "Q-learning",
    "expected_sarsa": "Expected SARSA",
    "double_q_learning": "Double Q-learning",
    "monte_carlo": "Monte Carlo",
}
OWN_COLOURS = dict(zip(TITLES, PALETTE, strict=False))


def title_of(algorithm: str) -> str:
    """What a legend calls the function of this name."""
    return TITLES.get(algorithm, algorithm)


def colours(labels: Iterable[object]) -> list[str]:
    """A different colour for each label. An algorithm has the same one in every figure."""
    names = [str(label).lower().replace("-", "_").replace(" ", "_") for label in labels]
    own = {name: OWN_COLOURS[name] for name in names if name in OWN_COLOURS}
    free = [colour for colour in PALETTE if colour not in own.values()]
    others = [name for name in names if name not in own]
    if len(others) > len(free):  # as in a sweep, whose order a scale of colours shows well
        scale = plt.colormaps["viridis"].resampled(4096)
        free = [to_hex(scale(0.85 * i / (len(others) - 1 or 1))) for i in range(len(others))]
    unused = iter(free)
    return [own.get(name) or next(unused) for name in names]


def literal(label: object) -> str:
    """A label that matplotlib shows as it is written.

    Matplotlib reads text between two $ as mathematics, and leaves a label that starts with _ out
    of the legend.
    """
    text = str(label).replace("$", r"\$")
    return ZERO_WIDTH_SPACE + text if text.startswith("_") else text


def axes(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        _, ax = plt.subplots(figsize=size)
    return ax


def legend_beside(ax: Axes) -> None:
    """Put the legend to the right of the axes, where it hides no curve."""
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))


@cache
def font(size: int, family: str = "DejaVu Sans") -> ImageFont.FreeTypeFont:
    """One of matplotlib's fonts, for writing on a picture with Pillow."""
    return ImageFont.truetype(findfont(family), size)
