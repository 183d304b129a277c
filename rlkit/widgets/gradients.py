"""Policy-gradient methods side by side, under sliders for their step sizes."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from rlengine import Algorithm, Env, Observation, name_of, policies, spaces
from rlkit._support.arguments import fraction, number, suggest, whole
from rlkit._support.number_format import brief
from rlkit._support.scored_policy import policy_of
from rlkit._support.settings import OF_TRAIN
from rlkit.plots.style import INK, colours, literal
from rlkit.results import Runs
from rlkit.training import seeded
from rlkit.widgets.live_training import problem_of, train_live
from rlkit.widgets.parts import return_curves, setting_sliders
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import Control
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.panel import Panel, View

TITLES = {"alpha": "policy's α", "alpha_w": "values' α_w"}
# Each slider's stops, as multiples of its first value. Values can be left unlearned, at 0.
FACTORS = {"alpha": (0.05, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10), "alpha_w": (0, 0.01, 0.1, 1, 10, 100)}
TRAINING = {"episodes": 400, "seeds": 10, "checkpoints": 40, "test_episodes": 5}


def gradients(
    algorithms: Mapping[str, Algorithm],
    env: Env,
    *,
    action: int = 1,
    best_chance: float | None = None,
    **settings: Any,
) -> Panel:
    """Each run's chance of one action in its first state, as it learns, for each algorithm.

    Args:
        algorithms: by title. Each names its policy with `scored_by`.
        action: the one whose chance is drawn.
        best_chance: where to draw a dashed line.
        settings: as for `train`, and each algorithm gets those that it takes. `alpha` and
            `alpha_w` get sliders. By default there are 10 runs of 400 episodes.

    >>> gradients({"REINFORCE": reinforce}, corridor, alpha=0.001, gamma=1)  # doctest: +SKIP
    """
    _check(algorithms, settings)
    problem = problem_of(env)
    n_actions = spaces.numbering(problem.env.action_space, "action").size
    if whole("action", action, least=0) >= n_actions:
        raise ValueError(f"action must be from 0 to {n_actions - 1}, got {action}.")
    if best_chance is not None:
        best_chance = fraction("best_chance", best_chance)
    start, _ = seeded(env, 0)[0].reset()
    controls = _sliders(settings)
    titles = [str(title) for title in algorithms]
    canvases: dict[int, Canvas] = {}  # by the number of episodes, which an edit can cut down

    def draw(**chosen: float) -> View:
        trained = []
        _check({title: latest(each) for title, each in algorithms.items()}, settings)
        for algorithm in map(latest, algorithms.values()):
            arguments = _taken_by(algorithm, TRAINING | settings | chosen) | {"snapshots": True}
            runs, note = train_live(algorithm, problem, arguments)
            trained.append((runs, note, _chances(algorithm, runs, arguments, start, n_actions)))
        smallest, note, _ = min(trained, key=lambda each: (each[0].returns.size, not each[1]))
        setting_sliders.pace(controls.values(), smallest)

        episodes = max(int(runs.checkpoints[-1]) for runs, _, _ in trained)
        if episodes not in canvases:
            canvases[episodes] = _background(titles, episodes, action, best_chance)
        canvas = canvases[episodes]
        for ax, colour, (runs, _, chances) in zip(
            canvas.axes, colours(titles), trained, strict=True
        ):
            ax.plot(runs.checkpoints, chances[..., action].T, color=colour, lw=1, alpha=0.7)
            text = f"mean return at the end: {brief(runs.greedy_returns[:, -1].mean())}"
            ax.text(0.5, 1.02, text, transform=ax.transAxes, ha="center", color=colour, size=12)
        setting = setting_sliders.in_words(chosen).replace("alpha_w", "α_w")
        return View(canvas.take(), return_curves.status(setting, smallest, note))

    return Panel("each run's chance of one action, under sliders for step sizes", draw, controls)


def _check(algorithms: Mapping[str, Algorithm], settings: Mapping[str, object]) -> None:
    if not isinstance(algorithms, Mapping) or not algorithms:
        raise TypeError('Give the algorithms by title, as in {"REINFORCE": reinforce}.')
    for algorithm in algorithms.values():
        if not hasattr(algorithm, "scored_by"):
            raise TypeError(
                f"{name_of(algorithm)} names no policy. Write @rlkit.scored_by(policy) above it."
            )
    taken = {name for each in algorithms.values() for name in _taken_by(each, settings)}
    for name in settings.keys() - taken:
        known = [x for each in algorithms.values() for x in inspect.signature(each).parameters]
        raise TypeError(f"No algorithm here takes {name!r}. {suggest(name, [*known, *OF_TRAIN])}")


def _taken_by(algorithm: Algorithm, settings: Mapping[str, object]) -> dict[str, object]:
    """Those of the settings that are the algorithm's, or `train`'s own."""
    parameters = inspect.signature(algorithm).parameters
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return dict(settings)
    return {name: x for name, x in settings.items() if name in parameters or name in OF_TRAIN}


def _sliders(settings: Mapping[str, Any]) -> dict[str, Control]:
    """A slider for each step size that is given as a number, and not as a schedule."""
    stops = {}
    for name, factors in FACTORS.items():
        if name in settings and not callable(settings[name]):
            first = number(name, settings[name]) or 0.01
            stops[name] = [min(float(f"{first * factor:.3g}"), 1.0) for factor in factors]
    if not stops:
        raise TypeError("The sliders need a step size to start from: add alpha=0.001.")
    controls = setting_sliders.sliders_for(settings, stops)
    for name, control in controls.items():
        control.description = TITLES[name]
    return controls


def _chances(
    algorithm: Algorithm,
    runs: Runs,
    arguments: Mapping[str, object],
    observation: Observation,
    n_actions: int,
) -> np.ndarray:
    """(runs, checkpoints, actions): what the policy does on this observation."""
    parameters = inspect.signature(algorithm).parameters
    declared = policy_of(algorithm, list(parameters))
    assert declared
    assert runs.snapshots is not None
    policy = declared.function
    named = {name: arguments.get(name, parameters[name].default) for name in declared.names}
    for name, value in named.items():
        is_schedule = callable(value) and "episode" in inspect.signature(value).parameters
        if is_schedule or name in runs.memory:
            raise TypeError(
                f"{name_of(policy)} takes {name}, which changes during a run. This widget needs "
                "a policy that depends only on its weights and on fixed settings."
            )
    return np.array(
        [
            [policies.shares_of(policy(theta, observation, **named), n_actions) for theta in run]
            for run in runs.snapshots
        ]
    )


def _background(
    titles: Sequence[str], episodes: int, action: int, best_chance: float | None
) -> Canvas:
    canvas = Canvas((9.6, 3.7), len(titles))
    for ax, title in zip(canvas.axes, titles, strict=True):
        ax.set_title(literal(title), pad=22)  # room for the final mean
        ax.set(xlabel="Episodes", xlim=(0, episodes), ylim=(-0.03, 1.03))
        ax.locator_params("x", nbins=4)
        if best_chance is not None:
            label = f"best chance, {best_chance:.3g}"
            ax.axhline(best_chance, color=INK, linestyle="--", linewidth=1.2, label=label)
    canvas.axes[0].set_ylabel(f"Chance of action {action}\nin the first state")
    handles = [Line2D([], [], color=INK, linewidth=1, label="one run"), *canvas.axes[0].lines]
    canvas.figure.legend(handles=handles, loc="outside lower center", ncols=2)
    canvas.freeze()
    return canvas
