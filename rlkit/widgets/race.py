"""Several algorithms side by side, under the same sliders for α and ε."""

from collections.abc import Mapping, Sequence

from rlengine import Algorithm, Env, name_of
from rlkit.plots.maps import paths
from rlkit.plots.style import colours, title_of
from rlkit.widgets.live_training import problem_of, train_live
from rlkit.widgets.parts import return_curves, setting_sliders
from rlkit.widgets.parts.controls import menu
from rlkit.widgets.parts.panel import Panel, View

PATHS_SHOWN = 5  # for each algorithm


def race(
    algorithms: Sequence[Algorithm],
    worlds: Mapping[str, tuple[Env, int]],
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
    problems = {name: problem_of(env) for name, (env, _) in worlds.items()}
    sliders = setting_sliders.sliders_for({"alpha": alpha, "epsilon": epsilon})
    controls = sliders | {"world": menu("world", worlds)}
    backgrounds = return_curves.Backgrounds()

    def draw(world: str, **chosen: object) -> View:
        env = problems[world].env
        _, episodes = worlds[world]
        arguments = chosen | settings | {"episodes": episodes, "seeds": seeds}
        trained = [train_live(each, problems[world], arguments) for each in algorithms]
        results = [runs for runs, _ in trained]
        note = max(note for _, note in trained)  # any note, rather than none
        longest = max(results, key=lambda runs: runs.returns.size)
        setting_sliders.pace(sliders.values(), longest)
        canvas = backgrounds.fitting(results, legend, env)

        return_curves.draw_curves(canvas, results, palette)
        for runs, colour in zip(results, palette, strict=True):
            paths(env, runs.Q[:PATHS_SHOWN], colour, ax=canvas.axes[2])
        setting = setting_sliders.in_words(chosen)
        text = return_curves.status(setting, longest, note) + return_curves.why_no_greedy(*results)
        return View(canvas.take(), text)

    return Panel("two algorithms' learning curves and greedy paths", draw, controls)
