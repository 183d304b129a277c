"""Final scores side by side: interval estimates and performance profiles."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from rlkit import stats
from rlkit.plots.style import axes, colours, legend_beside, literal

Label = TypeVar("Label")
Scores = ArrayLike | Mapping[str, ArrayLike]  # (runs,), (runs, tasks), or (runs,) for each task


def intervals(
    scores: Mapping[Label, Scores], statistic: str = "mean", ax: Axes | None = None
) -> Axes:
    """For each label, its runs as dots, and their "mean" or "iqm" in its 95% interval.

    Scores are one number for each run, or a (runs, tasks) table.
    """
    tables = _tables(scores)
    ax = axes(ax, (7, 1.3 + 0.55 * len(scores)))
    for y, (tasks, colour) in enumerate(zip(tables, colours(scores), strict=True)):
        if len(tasks) > 1:
            value, low, high = stats.across_tasks(dict(enumerate(tasks)), statistic)
        else:
            (runs,) = tasks
            low, high = stats.interval(runs, statistic)
            value = stats.iqm(runs) if statistic.strip().lower() == "iqm" else stats.mean(runs)
            below_bar = np.full(len(runs), y + 0.28)
            ax.plot(runs, below_bar, "o", color=colour, markersize=4, alpha=0.5)
        ends = np.array([low, high])
        ax.plot(ends, [y, y], color=colour, linewidth=10, alpha=0.45, solid_capstyle="butt")
        ax.plot(value, y, "|", color=colour, markersize=18, markeredgewidth=3)
        if np.isnan(low):
            note = "no spread, so no interval"
            ax.annotate(
                note, (float(value), y), (0, 11), textcoords="offset points", ha="center", size=9
            )
    ax.set_yticks(range(len(scores)), [literal(label) for label in scores])
    ax.set(ylim=(len(scores) - 0.4, -0.6), xlabel="Score")
    name = "IQM" if statistic.lower() == "iqm" else "Mean"
    ax.set_title(f"{name} and 95% confidence interval; {_counts(tables)}", loc="left", size=11)
    return ax


def profiles(scores: Mapping[Label, Scores], ax: Axes | None = None) -> Axes:
    """For each label's (runs, tasks) table, the share of runs that score above each threshold."""
    tables = _tables(scores)
    ax = axes(ax)
    lowest = min(runs.min() for tasks in tables for runs in tasks)
    highest = max(runs.max() for tasks in tables for runs in tasks)
    thresholds = np.linspace(lowest, highest, 201)
    for label, tasks, colour in zip(scores, tables, colours(scores), strict=True):
        share, low, high = stats.profile(dict(enumerate(tasks)), thresholds)
        ax.fill_between(thresholds, low, high, color=colour, alpha=0.2, linewidth=0)
        ax.plot(thresholds, share, color=colour, label=literal(label))
    ax.set(xlabel="Score", ylabel="Share of runs above it", ylim=(0, 1.03))
    ax.set_title(f"Band: 95% confidence interval; {_counts(tables)}", loc="left", size=11)
    legend_beside(ax)
    return ax


def _tables(scores: Mapping[Label, Scores]) -> list[list[np.ndarray]]:
    """Each label's scores, checked and as the runs on each task."""
    if not hasattr(scores, "items"):
        raise TypeError("Pass a dictionary that labels each set of scores: {'A': a, 'B': b}.")
    return [stats.task_columns(runs, f"scores[{label!r}]") for label, runs in scores.items()]


def _counts(tables: list[list[np.ndarray]]) -> str:
    """How much data a figure rests on, such as "10 runs on each of 4 tasks"."""
    run_counts = sorted({len(runs) for tasks in tables for runs in tasks})
    runs = " or ".join(map(str, run_counts))
    n_tasks = len(tables[0])
    return f"{runs} runs on each of {n_tasks} tasks" if n_tasks > 1 else f"{runs} runs"
