"""How long learners take to reach a goal for the first time, as the way to it grows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import gymnasium as gym
import numpy as np
from matplotlib.lines import Line2D

from rlengine import MDP, Algorithm, Env, Problem, environments
from rlkit import exact
from rlkit._support.arguments import whole
from rlkit.plots.return_axis import label_briefly
from rlkit.plots.style import INK, colours, literal
from rlkit.widgets.live_training import train_live
from rlkit.widgets.parts import setting_sliders
from rlkit.widgets.parts.canvas import Canvas
from rlkit.widgets.parts.controls import slider
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.panel import Panel, View

Learner = tuple[Algorithm, Mapping[str, object]]  # a function, and its settings for `train`

FORM = '{"Q-learning": (q_learning, {"alpha": 1, "epsilon": 0.1, "gamma": 0.9})}'
LENGTHS = (2, 4, 6, 8, 10, 12, 14, 16, 20, 25, 30)
TIME_LIMIT = 20_000


def chain(
    make: Callable[[int], Env],
    learners: Mapping[str, Learner],
    *,
    length: int = 10,
    seeds: int = 20,
    sliders: setting_sliders.Wanted = (),
) -> Panel:
    """The share of new agents that have ended their first episode, after so many steps.

    Args:
        make: gives the environment of a length. The widget adds a time limit.
        learners: by label, a function and its settings.
        length: where that slider starts.
        sliders: further ones, as in `retrain`. Each acts on the learners that have its setting.

    >>> chain(make_chain, {"Q-learning": (q_learning, settings)})  # doctest: +SKIP
    """
    if not callable(make):
        raise TypeError(f"Pass the function that makes a chain from its length, got {make!r}.")
    if not _are_learners(learners):
        raise TypeError(f"Pass a dictionary of learners with their settings, such as {FORM}.")
    starts = {name: x for _, settings in learners.values() for name, x in settings.items()}
    controls = {"length": slider("chain length", LENGTHS, whole("length", length))}
    controls |= setting_sliders.sliders_for(starts, sliders)
    for name in controls.keys() - starts.keys() - {"length"}:
        raise TypeError(f"The slider for {name} would do nothing: no learner has that setting.")
    palette = dict(zip(learners, colours(learners), strict=True))
    canvas = _background(palette)
    (ax,) = canvas.axes

    def draw(length: int, **chosen: float) -> View:
        env = environments.make(latest(make)(length))
        problem = Problem(gym.wrappers.TimeLimit(env, TIME_LIMIT))
        limit = environments.time_limit(problem.env) or TIME_LIMIT  # its own may be shorter
        sentences = []
        notes = set()
        for label, (algorithm, settings) in learners.items():
            own = {name: chosen.get(name, value) for name, value in settings.items()}
            size = {"episodes": 1, "seeds": seeds, "checkpoints": 0}
            runs, note = train_live(algorithm, problem, own | size)
            setting_sliders.pace(controls.values(), runs)
            steps = np.sort(runs.lengths[:, 0])
            arrivals = steps[steps < limit]
            shares = np.arange(len(arrivals) + 1) / len(steps)
            x = [1, *arrivals, limit]
            ax.step(x, [*shares, shares[-1]], where="post", color=palette[label])
            sentences.append(f"{label}: {_outcome(arrivals, len(steps))}.")
            notes.add(note)
        if problem.mdp is not None:
            at_random = _steps_at_random(problem.mdp)
            if np.isfinite(at_random):
                ax.axvline(at_random, color=INK, linestyle="--", linewidth=1.2)
                sentences.append(f"A random walk expects {at_random:,.0f}.")
        return View(canvas.take(), " ".join([*sentences, *sorted(notes)]).strip())

    return Panel("how soon each learner first reaches the end of a chain", draw, controls)


def _are_learners(learners: object) -> bool:
    pairs = list(learners.values()) if isinstance(learners, Mapping) else []
    return bool(pairs) and all(
        isinstance(pair, Sequence) and len(pair) == 2 and isinstance(pair[1], Mapping)
        for pair in pairs
    )


def _outcome(arrivals: np.ndarray, runs: int) -> str:
    """The mean is given only if every run arrived, since the others would have raised it."""
    if len(arrivals) < runs:
        return f"{len(arrivals)} of {runs} runs arrive in time"
    return f"{arrivals.mean():,.0f} steps, mean of {runs} runs"


def _steps_at_random(mdp: MDP) -> float:
    """The exact mean length of a random agent's episode, with no time limit."""
    costs = np.where(np.isfinite(mdp.reward), -1.0, mdp.reward)  # a forbidden action stays so
    evenly = exact.greedy(np.zeros(mdp.allowed.shape), mdp.allowed)
    return -exact.expected_return(replace(mdp, reward=costs, time_limit=None), evenly)


def _background(palette: Mapping[str, str]) -> Canvas:
    canvas = Canvas((10, 3.2))
    (ax,) = canvas.axes
    ax.set(xscale="log", xlim=(1, TIME_LIMIT), ylim=(-0.03, 1.03))
    ax.set(xlabel="Steps", ylabel="Share of runs at the goal")
    label_briefly(ax.xaxis)
    handles = [Line2D([], [], color=x, label=literal(label)) for label, x in palette.items()]
    handles.append(Line2D([], [], color=INK, linestyle="--", label="random walk,\nexact mean"))
    ax.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5))
    canvas.freeze()
    return canvas
