"""Sliders for α and ε that retrain one algorithm from many seeds."""

from rlkit import interface
from rlkit.job import model_of
from rlkit.plots.bands import draw_in_band
from rlkit.plots.curves import by_episodes
from rlkit.plots.style import GHOST, colours
from rlkit.runs import Runs
from rlkit.settings import Algorithm, name_of
from rlkit.widgets.live_training import train_live
from rlkit.widgets.parts import alpha_epsilon
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.panel import Panel, View


def retrain(
    algorithm: Algorithm,
    env: interface.Env,
    *,
    episodes: int = 5_000,
    seeds: int = 10,
    alpha: float = 0.1,
    epsilon: float = 0.1,
    **settings: object,
) -> Panel:
    """Retrain from every seed whenever α or ε moves. The setting before stays as a grey line.

    >>> retrain(sarsa, "Taxi-v4", gamma=0.99)  # doctest: +SKIP
    """
    env = interface.private_copy(env)
    model = model_of(env)
    (colour,) = colours([name_of(algorithm)])
    controls = alpha_epsilon.sliders(alpha, epsilon)
    # An edit can make the function slow, and its runs fewer and shorter. They need other axes.
    canvas_by_size: dict[tuple[int, ...], Canvas] = {}
    before: Runs | None = None

    def draw(**chosen: float) -> View:
        nonlocal before
        runs, note = train_live(
            algorithm, env, model, episodes=episodes, seeds=seeds, **settings, **chosen
        )
        alpha_epsilon.pace_sliders(controls, runs)
        size = runs.returns.shape
        if size not in canvas_by_size:
            legend = {f"mean of {len(runs.seeds)} runs": colour, "setting before": GHOST}
            canvas_by_size[size] = alpha_epsilon.background(runs, legend)
        canvas = canvas_by_size[size]

        text = alpha_epsilon.status(runs, note)
        if before is not None:
            text += f" Grey: {alpha_epsilon.setting_of(before)}."
            for ax, kind in zip(canvas.axes, alpha_epsilon.KINDS, strict=True):
                draw_in_band(ax, *by_episodes(before, kind), GHOST, band=None)
        alpha_epsilon.draw_curves(canvas, [runs], [colour])
        before = runs
        return View(canvas.take(), text)

    return Panel("learning curves under sliders for α and ε", draw, controls)
