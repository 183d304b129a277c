"""Learning curves, beside the exact optimum."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from rlkit.arguments import suggest
from rlkit.mdp import MDP
from rlkit.plots.bands import BANDS, caption, draw_in_band
from rlkit.plots.return_axis import label_briefly, mark_optimum
from rlkit.plots.style import axes, colours, legend_beside, literal, title_of
from rlkit.runs import Runs, Sweep

RETURNS = {"greedy": "Return of the greedy policy", "training": "Return while learning"}

Results = Runs | Sweep | Iterable[Runs] | Mapping[Any, Runs]  # anything may serve as a label


class Curves(NamedTuple):
    """Each run's `returns`, (runs, points), after `x` episodes or steps, (points,)."""

    x: np.ndarray
    returns: np.ndarray


def labelled(runs: Results) -> dict[str, Runs]:
    """Results by label: the dictionary's or the sweep's own, or else the algorithms' names."""
    if isinstance(runs, Sweep):
        runs = runs.curves
    if isinstance(runs, Mapping):
        return {str(label): result for label, result in runs.items()}
    results = [runs] if isinstance(runs, Runs) else list(runs)
    if not results or not all(isinstance(result, Runs) for result in results):
        raise TypeError("Pass what train or sweep returned, not one of its arrays.")
    named = {title_of(result.algorithm): result for result in results}
    if len(named) < len(results):
        raise ValueError("Two results share an algorithm. Pass a dictionary: {label: runs}.")
    return named


def by_episodes(runs: Runs, returns: str = "greedy") -> Curves:
    """The returns at each checkpoint. Training returns are means since the checkpoint before."""
    if isinstance(returns, Runs):
        raise TypeError("To draw several results, pass them as one list: [first, second].")
    if returns not in RETURNS:
        raise ValueError(f"There are no {returns!r} returns. {suggest(returns, RETURNS)}")
    if returns == "greedy":
        if not np.isfinite(runs.greedy_returns).all():
            raise ValueError(
                "Some greedy policies never finish, so their return is infinite. Train with a "
                "time limit, as in gym.make(..., max_episode_steps=200)."
            )
        return Curves(runs.checkpoints, runs.greedy_returns)
    edges = np.union1d(0, runs.checkpoints)
    sums = np.add.reduceat(runs.returns, edges[:-1], axis=1)
    return Curves(edges[1:], sums / np.diff(edges))


def by_steps(runs: Runs, curves: Curves) -> Curves:
    """Curves from `by_episodes` against steps, over the stretch that every run has covered."""
    steps_so_far = np.insert(runs.lengths.cumsum(axis=1), 0, 0, axis=1)
    steps = steps_so_far[:, curves.x]
    first = steps[:, 0].max()
    last = steps[:, -1].min()
    if first >= last:
        raise ValueError("The runs share no stretch of steps. Train with more checkpoints.")
    common = np.linspace(first, last, len(curves.x))
    returns = [np.interp(common, x, y) for x, y in zip(steps, curves.returns, strict=True)]
    return Curves(common, np.array(returns))


def learning_curves(
    runs: Results,
    returns: str = "greedy",
    *,
    band: str | None = "ci",
    singles: bool = False,
    x: str = "episodes",
    ax: Axes | None = None,
) -> Axes:
    """The mean over runs, in a named band, under the exact optimum.

    Args:
        runs: one result, several, a sweep, or a dictionary of results by label.
        returns: "greedy" or "training".
        band: "ci", "sd", "half sd", "se", "range", "quartiles" or None. "iqm" draws the
            interquartile mean in its confidence interval.
        singles: whether to draw each run as well.
        x: "episodes" or "steps".
    """
    if band:
        _check_option(band, BANDS)
    _check_option(x, ("episodes", "steps"))
    results = labelled(runs)
    curves = {label: by_episodes(result, returns) for label, result in results.items()}
    if x == "steps":
        curves = {label: by_steps(result, curves[label]) for label, result in results.items()}

    ax = axes(ax)
    for label, colour in zip(curves, colours(curves), strict=True):
        draw_in_band(ax, *curves[label], colour, band=band, label=literal(label), singles=singles)
    first, *others = results.values()
    if all(_same_problem(first, other) for other in others):
        gammas = {str(result.settings.get("gamma")) for result in results.values()}
        common_gamma = first.settings.get("gamma") if len(gammas) == 1 else None
        mark_optimum(ax, first.mdp, common_gamma)

    ax.set(xlabel=x.title(), ylabel=RETURNS[returns])
    label_briefly(ax.xaxis)
    ax.locator_params("x", nbins=5)
    run_counts = [len(result.seeds) for result in results.values()]
    ax.set_title(caption(run_counts, band), loc="left", size=11)
    legend_beside(ax)
    return ax


def _check_option(value: str, known: Collection[str]) -> None:
    if value not in known:
        raise ValueError(f"There is no option {value!r}. {suggest(value, known)}")


def _same_problem(a: Runs, b: Runs) -> bool:
    """Whether one optimum holds for both."""
    if a.mdp is None or b.mdp is None:
        return False
    names = [field.name for field in fields(MDP)]
    return all(np.array_equal(getattr(a.mdp, name), getattr(b.mdp, name)) for name in names)
