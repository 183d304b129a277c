"""Regret: how far the rewards so far fall short of what the best agent expects."""

import numpy as np
from matplotlib.axes import Axes

from rlengine import Env, environments
from rlkit import exact
from rlkit._support.number_format import brief
from rlkit.plots.bands import caption, draw_in_band
from rlkit.plots.curves import MOST_POINTS, Curves, Results, labelled
from rlkit.plots.return_axis import label_briefly
from rlkit.plots.style import axes, colours, legend_beside, literal
from rlkit.results import Runs


def regret_of(runs: Runs, env: Env) -> Curves:
    """Each run's regret so far, from the start to the last episode."""
    episodes = runs.returns.shape[1]
    ends = np.unique(np.linspace(0, episodes, MOST_POINTS + 1).round().astype(int))
    earned = np.add.reduceat(runs.returns, ends[:-1], axis=1).cumsum(axis=1)
    return Curves(ends, np.outer(_best_returns(runs, env), ends) - np.insert(earned, 0, 0, axis=1))


def _best_returns(runs: Runs, env: Env) -> np.ndarray:
    """The most that each run could expect from one episode."""
    if runs.mdp is not None:
        return np.full(len(runs.seeds), exact.best_return(runs.mdp))
    made = environments.make(env)
    if not made.has_wrapper_attr("means_for"):
        raise ValueError(
            "Regret needs the best possible return. The environment must have an exact model, or "
            "a method means_for(seed) that gives each arm's mean, as rlkit.envs.Testbed has."
        )
    means_for = made.get_wrapper_attr("means_for")
    return np.array([np.max(means_for(seed)) for seed in runs.seeds])


def label_axes(ax: Axes, runs: Runs) -> None:
    """Name the axes. Where every episode is one step, it is called a pull."""
    unit = "Pulls" if runs.lengths.max() == 1 else "Episodes"
    ax.set(xlabel=unit, ylabel="Regret so far")
    label_briefly(ax.xaxis)


def regret(runs: Results, env: Env, *, ax: Axes | None = None) -> Axes:
    """The mean regret so far, in its confidence interval. The legend gives where it ends.

    Args:
        runs: one result of `train`, several, a sweep, or a dictionary of results by label.
        env: what they were trained on: a testbed, or any environment with an exact model.

    >>> regret({"UCB": runs}, rlkit.envs.Testbed())  # doctest: +SKIP
    """
    given = labelled(runs)
    results = {label: result for label, result in given.items() if isinstance(result, Runs)}
    if not results or len(results) < len(given):
        raise TypeError("Pass what train or sweep returned. Regret needs each run's seed.")
    curves = {label: regret_of(result, env) for label, result in results.items()}

    ax = axes(ax)
    for (label, (x, regrets)), colour in zip(curves.items(), colours(curves), strict=True):
        ending = literal(f"{label}, ends at {brief(regrets[:, -1].mean())}")
        draw_in_band(ax, x, regrets, colour, band="ci", label=ending)
    label_axes(ax, next(iter(results.values())))
    run_counts = [len(result.seeds) for result in results.values()]
    ax.set_title(caption(run_counts, "ci"), loc="left", size=11)
    legend_beside(ax)
    return ax
