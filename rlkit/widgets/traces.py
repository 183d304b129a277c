"""How far back one reward travels, in a single episode."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from rlengine import Algorithm, Episode
from rlkit import exact
from rlkit.envs import GridWorld
from rlkit.plots.maps import blank_map, on_map
from rlkit.training import seeded
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import LAMBDAS, slider
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.panel import Panel, View

STEP_COUNTS = (1, 2, 3, 5, 10, 20, 50)


def traces(with_n: Algorithm, with_lam: Algorithm, rows: Sequence[str]) -> Panel:
    """The values after one walk to the goal of a maze, with α = γ = 1, under sliders for n and λ.

    >>> traces(n_step_sarsa, sarsa_lambda, ["S...G"])  # doctest: +SKIP
    """
    world = GridWorld(rows, step_reward=0, goal_reward=1)
    # Values too small to see steer both algorithms along the same shortest way.
    hint = 1e-9 * exact.solve(world, 0.9).Q
    canvas = Canvas((10, 3.2), 2)
    for ax, title in zip(canvas.axes, ("n-step SARSA", "SARSA(λ)"), strict=True):
        blank_map(ax, *world.shape)
        ax.set_title(title)
    canvas.freeze()

    def draw_walk(ax: Axes, algorithm: Algorithm, **setting: float) -> float:
        """Draw the values that one episode leaves behind, and return their sum."""
        Q = hint.copy()
        env, rng = seeded(world, 0)
        episode = Episode(env)
        episode.play(latest(algorithm), Q, rng, alpha=1.0, epsilon=0.0, gamma=1.0, **setting)
        V = Q.max(axis=1)
        on_map(world, V, Q > 0.005, limits=(0, 1), ax=ax)
        return V.sum()

    def draw(n: int, lam: float) -> View:
        left = draw_walk(canvas.axes[0], with_n, n=n)
        right = draw_walk(canvas.axes[1], with_lam, lam=lam)
        text = f"The credit sums to {left:.1f} on the left, {right:.1f} on the right."
        return View(canvas.take(), text)

    controls = {
        "n": slider("steps n", STEP_COUNTS, 5),
        "lam": slider("decay λ", LAMBDAS, 0.8),
    }
    return Panel("the trace of one reward on a map, for n and for λ", draw, controls)
