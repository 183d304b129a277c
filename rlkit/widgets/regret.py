"""Several ways to explore side by side, each under a slider for its own dial."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rlengine import Algorithm, Env, dependencies
from rlkit._support.arguments import suggest
from rlkit._support.number_format import brief
from rlkit.plots.bands import caption, draw_in_band
from rlkit.plots.curves import Curves
from rlkit.plots.regret_curves import label_axes, regret_of
from rlkit.plots.style import colours, literal
from rlkit.results import SYMBOLS, Runs
from rlkit.widgets.live_training import Budget, problem_of, train_live
from rlkit.widgets.parts import setting_sliders
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import Control
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.panel import Panel, View

Method = tuple[Algorithm, str, Sequence[float]]  # a learner, its dial's name, and the dial's stops

FORM = '{"UCB": (ucb_learner, "c", [0.5, 1, 2])}'
HEADROOM = 2  # the axis reaches this multiple of the highest regret in the first picture
IN_PYTHON = Budget(seeds=5, episodes=None)  # a shorter run's regret could not be compared


class _Trained(NamedTuple):
    """A method's result, which holds for as long as its code and its dial stay the same."""

    code: str
    value: float
    runs: Runs
    curves: Curves
    note: str


def regret(
    methods: Mapping[str, Method],
    env: Env,
    *,
    start: Mapping[str, float] | None = None,
    episodes: int = 1_000,
    seeds: int = 200,
    **settings: object,
) -> Panel:
    """Each method's mean regret. Moving a slider retrains that method alone.

    Args:
        methods: by label, a learner, the name of its dial, and the values to offer.
        env: a testbed, or any environment with an exact model.
        start: by label, where a slider starts. By default it starts in the middle.
        settings: as for `train`, shared by all the methods.

    >>> regret({"UCB": (ucb_learner, "c", [0.5, 1, 2])}, Testbed())  # doctest: +SKIP
    """
    controls = _sliders(methods, start or {})
    problem = problem_of(env)
    shared = {"episodes": episodes, "seeds": seeds, "checkpoints": 0} | settings
    palette = dict(zip(methods, colours(methods), strict=True))
    trained: dict[str, _Trained] = {}
    canvas: Canvas | None = None

    def bring_up_to_date(label: str, value: float) -> None:
        algorithm, dial, _ = methods[label]
        code = dependencies.fingerprint(dependencies.as_helper(latest(algorithm)))
        if label in trained and (trained[label].code, trained[label].value) == (code, value):
            return
        runs, note = train_live(algorithm, problem, shared | {dial: value}, IN_PYTHON)
        setting_sliders.pace([controls[str(label)]], runs)
        trained[label] = _Trained(code, value, runs, regret_of(runs, problem.env), note)

    def draw(**chosen: float) -> View:
        nonlocal canvas
        for label in methods:
            bring_up_to_date(label, chosen[str(label)])
        canvas = canvas or _background(list(trained.values()), palette)
        curves, bars = canvas.axes
        _, top = curves.get_ylim()
        for row, (label, colour) in enumerate(palette.items()):
            x, regrets = trained[label].curves
            draw_in_band(curves, x, regrets, colour, band=None)
            final = regrets[:, -1].mean()
            bars.barh(row, final, color=colour, height=0.6)
            bars.text(min(max(final, 0), top), row, f" {brief(final)}", va="center")
        size = caption([len(each.runs.seeds) for each in trained.values()], None)
        note = max(each.note for each in trained.values())  # any note, rather than none
        return View(canvas.take(), f"{size}. {note}".strip())

    return Panel("each method's regret, under a slider for its own dial", draw, controls)


def _sliders(methods: Mapping[str, Method], start: Mapping[str, float]) -> dict[str, Control]:
    if not isinstance(methods, Mapping) or not methods:
        raise TypeError(f"Pass a dictionary of methods, such as {FORM}.")
    for label in start.keys() - methods.keys():
        raise ValueError(f"There is no method {label!r}. {suggest(label, map(str, methods))}")
    controls = {}
    for label, method in methods.items():
        if not (isinstance(method, Sequence) and len(method) == 3 and np.ndim(method[2]) == 1):
            raise TypeError(f"{label!r} needs a learner, a dial and its values, as in {FORM}.")
        _, dial, values = method
        first = {dial: start[label]} if label in start else {}
        (control,) = setting_sliders.sliders_for(first, {dial: values}).values()
        control.description = f"{label}: {SYMBOLS.get(dial, dial)}"
        controls[str(label)] = control
    return controls


def _background(trained: Sequence[_Trained], palette: Mapping[str, str]) -> Canvas:
    """Axes for the curves and for where they end. They never move, so that changes show."""
    highest = max(each.curves.returns.mean(axis=0).max() for each in trained)
    top = HEADROOM * highest if highest > 0 else 1
    canvas = Canvas((10, 3.2), 2, width_ratios=(3, 2))
    curves, bars = canvas.axes
    label_axes(curves, trained[0].runs)
    curves.set(xlim=(0, trained[0].curves.x[-1]), ylim=(0, top))
    bars.set(xlabel="Regret at the end", xlim=(0, top), ylim=(len(palette) - 0.5, -0.5))
    bars.set_yticks(range(len(palette)), [literal(label) for label in palette])
    bars.grid(False, axis="y")
    bars.text(top, 0, " 00,000", alpha=0)  # keeps room for the number of a bar that is too long
    canvas.freeze()
    return canvas
