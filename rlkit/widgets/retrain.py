"""Sliders that retrain one algorithm from many seeds."""

from rlengine import Algorithm, Env, name_of
from rlkit.plots.bands import draw_in_band
from rlkit.plots.curves import by_episodes
from rlkit.plots.style import GHOST, colours
from rlkit.results import SYMBOLS, Runs
from rlkit.widgets.live_training import SMALL, Budget, problem_of, train_live
from rlkit.widgets.parts import return_curves, setting_sliders
from rlkit.widgets.parts.panel import Panel, View

EPISODES, SEEDS = 5_000, 10


def retrain(
    algorithm: Algorithm,
    env: Env,
    *,
    episodes: int | None = None,
    seeds: int | None = None,
    sliders: setting_sliders.Wanted | None = None,
    **settings: object,
) -> Panel:
    """Retrain from every seed whenever a slider moves. The setting before stays as a grey line.

    Args:
        episodes: by default 5,000, or 200 if the algorithm has to run in plain Python.
        seeds: by default 10, or 2 in plain Python.
        sliders: the settings that get one, by name or as `{"bonus": [0, 0.1, 1]}`. By default,
            every number but `gamma` does.
        settings: as for `train`. α and ε start at 0.1, and a schedule gets no slider.

    >>> retrain(sarsa, "Taxi-v4", gamma=0.99)  # doctest: +SKIP
    """
    problem = problem_of(env)
    (colour,) = colours([name_of(algorithm)])
    settings = setting_sliders.with_defaults(algorithm, settings)
    controls = setting_sliders.sliders_for(settings, sliders)
    budget = Budget(
        seeds=SMALL.seeds if seeds is None else None,
        episodes=SMALL.episodes if episodes is None else None,
    )
    settings["seeds"] = SEEDS if seeds is None else seeds
    settings["episodes"] = EPISODES if episodes is None else episodes
    backgrounds = return_curves.Backgrounds()
    shown: tuple[str, Runs] | None = None
    before: tuple[str, Runs] | None = None

    def leaving() -> None:
        nonlocal before
        before = shown

    def draw(**chosen: float) -> View:
        nonlocal shown
        runs, note = train_live(algorithm, problem, settings | chosen, budget)
        setting_sliders.pace(controls.values(), runs)
        legend = {f"mean of {len(runs.seeds)} runs": colour, "setting before": GHOST}
        canvas = backgrounds.fitting([runs], legend)

        setting = setting_sliders.in_words(chosen)
        text = return_curves.status(setting, runs, note) + return_curves.why_no_greedy(runs)
        if before is not None:
            old_setting, old_runs = before
            text += f" Grey: {old_setting}."
            for ax, kind in zip(canvas.axes, return_curves.kinds_of(old_runs), strict=False):
                draw_in_band(ax, *by_episodes(old_runs, kind), GHOST, band=None)
        return_curves.draw_curves(canvas, [runs], [colour])
        shown = setting, runs
        return View(canvas.take(), text)

    names = " and ".join(SYMBOLS.get(name, name) for name in controls)
    return Panel(f"learning curves under sliders for {names}", draw, controls, leaving=leaving)
