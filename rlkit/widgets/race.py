"""Several algorithms side by side, under the same sliders for α and ε."""

from collections.abc import Mapping, Sequence

from rlkit import interface
from rlkit.job import model_of
from rlkit.plots.maps import paths
from rlkit.plots.style import colours, title_of
from rlkit.settings import Algorithm, name_of
from rlkit.widgets.live_training import train_live
from rlkit.widgets.parts import alpha_epsilon
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import menu
from rlkit.widgets.parts.panel import Panel, View

PATHS_SHOWN = 5  # for each algorithm


def race(
    algorithms: Sequence[Algorithm],
    worlds: Mapping[str, tuple[interface.Env, int]],
    *,
    seeds: int = 10,
    alpha: float = 0.5,
    epsilon: float = 0.1,
    **settings: object,
) -> Panel:
    """Several algorithms under the same α and ε. `worlds` gives each an environment and episodes.

    >>> race([sarsa, q_learning], {"Taxi": ("Taxi-v4", 3_000)}, gamma=0.99)  # doctest: +SKIP
    """
    titles = [title_of(name_of(algorithm)) for algorithm in algorithms]
    palette = colours(titles)
    legend = dict(zip(titles, palette, strict=True))
    envs = {name: interface.private_copy(env) for name, (env, _) in worlds.items()}
    models = {name: model_of(env) for name, env in envs.items()}
    controls = alpha_epsilon.sliders(alpha, epsilon)
    controls["world"] = menu("world", worlds)
    canvas_by_world_and_size: dict[tuple[str, tuple[int, ...]], Canvas] = {}

    def draw(world: str, **chosen: object) -> View:
        env = envs[world]
        _, episodes = worlds[world]
        arguments = chosen | settings | {"episodes": episodes, "seeds": seeds}
        trained = [train_live(each, env, models[world], **arguments) for each in algorithms]
        results = [runs for runs, _ in trained]
        note = max(note for _, note in trained)  # any note, rather than none
        # A slow algorithm gets fewer and shorter runs. The axes must hold the longest.
        longest = max(results, key=lambda runs: runs.returns.size)
        alpha_epsilon.pace_sliders(controls, longest)
        key = (world, longest.returns.shape)
        if key not in canvas_by_world_and_size:
            canvas_by_world_and_size[key] = alpha_epsilon.background(longest, legend, env)
        canvas = canvas_by_world_and_size[key]

        alpha_epsilon.draw_curves(canvas, results, palette)
        for runs, colour in zip(results, palette, strict=True):
            paths(env, runs.Q[:PATHS_SHOWN], colour, ax=canvas.axes[2])
        return View(canvas.take(), alpha_epsilon.status(longest, note))

    return Panel("two algorithms' learning curves and greedy paths", draw, controls)
