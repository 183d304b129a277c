"""How often an experiment finds a difference that is really there."""

import numpy as np
from numpy.typing import ArrayLike

from rlkit import stats
from rlkit.plots.style import GHOST, INK, PALETTE
from rlkit.stats.inputs import sample
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import slider
from rlkit.widgets.parts.panel import Panel, View
from rlkit.widgets.parts.populations import SAMPLE_SIZES

EXPERIMENTS = 200
SHOWN = 30  # the experiments whose intervals are drawn
EFFECTS = (0.0, 0.2, 0.3, 0.5, 0.8, 1.0, 1.5, 2.0)


def power(scores: ArrayLike) -> Panel:
    """Experiments on two copies of a population, one shifted by a known effect size."""
    population = sample(scores)
    population = (population - population.mean()) / (population.std() or 1)
    canvas = _background()
    left, right = canvas.axes
    sizes = np.unique(np.geomspace(2, 400, 25).round()).tolist()

    def draw(count: int, effect: float) -> View:
        pairs = np.random.default_rng(0).choice(population, (EXPERIMENTS, 2, count))
        low, high = np.transpose([stats.compare(a + effect, b).interval for a, b in pairs])
        found = (low > 0) | (high < 0)

        left.plot(sizes, [stats.power(effect, 1, size) for size in sizes], color=PALETTE[0])
        left.plot(count, found.mean(), "o", color=PALETTE[1], markersize=10, clip_on=False)
        colours = np.where(found, PALETTE[0], GHOST)
        right.hlines(range(SHOWN), low[:SHOWN], high[:SHOWN], colours[:SHOWN])
        right.axvline(effect, color=PALETTE[1], linestyle="--")

        result = f"{found.mean():.0%} of {EXPERIMENTS} experiments found a difference."
        if effect:
            advice = f"80% power needs about {stats.runs_needed(effect, 1)} runs of each."
        else:
            advice = "There is none to find."
        return View(canvas.take(), f"{result} {advice}")

    controls = {
        "count": slider("runs each", SAMPLE_SIZES, 5),
        "effect": slider("effect size", EFFECTS, 0.5),
    }
    return Panel("the power of a test against runs and effect size", draw, controls)


def _background() -> Canvas:
    """Axes for the power against the number of runs, and for single experiments' intervals."""
    canvas = Canvas((9.6, 3.6), 2)
    left, right = canvas.axes
    left.set(xscale="log", xlim=(2, 400), ylim=(0, 1.02), xlabel="Runs of each", ylabel="Power")
    ticks = (2, 5, 10, 30, 100, 400)
    left.set_xticks(ticks, [str(tick) for tick in ticks])
    left.minorticks_off()
    left.axhline(0.8, color=GHOST, linestyle="--")
    left.set_title("Line: in theory. Dot: measured")
    right.set(xlim=(-3, 4), ylim=(-1, SHOWN), yticks=[])
    right.set_xlabel("Difference, in standard deviations")
    right.axvline(0, color=INK, linewidth=1)
    right.set_title(f"{SHOWN} experiments; blue excludes 0")
    canvas.freeze()
    return canvas
