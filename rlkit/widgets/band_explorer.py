"""The `bands` widget, which compares some of the bands that `plots/bands.py` defines."""

import numpy as np

from rlkit._support.number_format import brief
from rlkit.plots.bands import BANDS, caption, draw_in_band
from rlkit.plots.curves import by_episodes
from rlkit.plots.style import INK, PALETTE, legend_beside
from rlkit.results import Runs
from rlkit.widgets.parts.controls import menu, slider
from rlkit.widgets.parts.panel import Panel, View
from rlkit.widgets.parts.populations import SAMPLE_SIZES, population_canvas

ON_THE_MENU = ("ci", "sd", "half sd", "se", "range")


def bands(population: Runs) -> Panel:
    """A few of the population's runs under each kind of band, beside the mean of them all."""
    canvas = population_canvas(population, least=20)
    (ax,) = canvas.axes
    episodes, returns = by_episodes(population)
    n_runs = len(returns)
    label = f"mean of all {n_runs:,}"
    ax.plot(episodes, returns.mean(axis=0), color=INK, linewidth=1.2, label=label)
    legend_beside(ax)
    canvas.freeze()
    rng = np.random.default_rng(0)
    order = np.arange(n_runs)

    def draw(count: int, band: str) -> View:
        sample = returns[order[:count]]
        draw_in_band(ax, episodes, sample, PALETTE[0], band=band, singles=count <= 10)
        low, high = BANDS[band].edges(sample)
        text = f"{caption([count], band)}, {brief(high[-1] - low[-1])} wide at the end."
        return View(canvas.take(), text)

    controls = {
        "count": slider("runs", [size for size in SAMPLE_SIZES if size <= n_runs], 5),
        "band": menu("band", [(BANDS[band].description, band) for band in ON_THE_MENU]),
    }
    buttons = {"Other seeds": lambda: rng.shuffle(order)}
    return Panel("a learning curve with a choice of runs and band", draw, controls, buttons)
