"""For the widgets that draw small experiments from a large population of real runs."""

from rlkit.plots.curves import RETURNS, by_episodes
from rlkit.plots.return_axis import mark_optimum
from rlkit.results import Runs
from rlkit.widgets.parts.canvas import Canvas

SAMPLE_SIZES = (2, 3, 5, 10, 20, 30, 50, 100, 200, 400)


def population_canvas(population: Runs, least: int) -> Canvas:
    """Axes with room for any of the population's curves. It must have `least` runs or more."""
    n_runs = len(population.seeds)
    if n_runs < least:
        raise ValueError(f"This needs a population of {least} runs or more, got {n_runs}.")
    canvas = Canvas((9, 3.6))
    (ax,) = canvas.axes
    returns = by_episodes(population).returns
    ax.update_datalim([(0, returns.min()), (0, returns.max())])
    mark_optimum(ax, population.mdp, fixed=True)
    ax.set(xlabel="Episodes", ylabel=RETURNS["greedy"], xlim=(0, population.checkpoints[-1]))
    return canvas
