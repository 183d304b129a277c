"""Scores on several tasks, summarised as Agarwal et al. (2021) propose.

Scores are a (runs, tasks) table, or a dictionary with each task's runs. Tasks may have different
numbers of runs, and each task weighs the same. Put the scores on one scale first, such as 0 for a
random policy and 1 for the best.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rlkit.stats import bootstrap, proportions
from rlkit.stats.estimates import trim_of, trimmed_mean, weighted_trimmed_mean
from rlkit.stats.inputs import (
    Flags,
    Floats,
    Scores,
    Value,
    as_value,
    has_two_values,
    is_constant,
    is_high,
    is_zero_or_one,
    sample,
    tail_chance,
)

Task = TypeVar("Task")
TaskScores: TypeAlias = Scores | Mapping[Task, Scores]
Ends: TypeAlias = tuple[Floats, Floats]


class Estimate(NamedTuple):
    """A value, and the ends of its confidence interval."""

    value: Value
    low: Value
    high: Value


def task_columns(scores: TaskScores[Task], name: str = "scores") -> list[Floats]:
    """The checked scores of each task, as one array a task. A flat list of scores is one task.

    >>> task_columns({"lake": [0.5, 0.7], "taxi": [0.9, 1.0, 0.8]})
    [array([0.5, 0.7]), array([0.9, 1. , 0.8])]
    """
    if isinstance(scores, Mapping):
        columns = [sample(runs, name=f"{name}[{task!r}]") for task, runs in scores.items()]
    else:
        table = sample(scores, axis=0, name=name)
        if table.ndim > 2:
            raise ValueError(f"{name} must have shape (runs, tasks), got {table.shape}.")
        columns = list(table.T) if table.ndim == 2 else [table]
    if not columns:
        raise ValueError(f"{name} has no tasks. Give the scores of at least one.")
    return columns


def across_tasks(
    scores: TaskScores[Task],
    statistic: str = "iqm",
    confidence: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> Estimate:
    """The "iqm" or "mean" of all runs on all tasks, with a stratified bootstrap interval.

    Each resample draws runs within every task, so the interval speaks of these tasks only. If the
    scores are 0 or 1, or fall on two other values, it is widened as a share of successes needs.

    >>> across_tasks({"lake": [0.25, 0.75], "taxi": [1, 1, 1, 1]}, "mean").value
    0.75
    """
    columns = task_columns(scores)
    trim = trim_of(statistic)
    tail = tail_chance(confidence)
    sizes = _sizes(columns)
    pooled = np.concatenate(columns)
    counts = bootstrap.draw_counts(sizes, resamples, np.random.default_rng(seed))

    if len(set(sizes)) == 1:
        value = trimmed_mean(pooled, trim)
        estimates = bootstrap.trimmed_means(pooled[:, None], counts, trim)[0]
    else:
        weights = _run_weights(sizes)
        value = weighted_trimmed_mean(pooled, weights, trim)
        estimates = weighted_trimmed_mean(pooled, weights[:, None] * counts, trim)
    ends = _bootstrap_ends(estimates, min(sizes), tail)

    if is_zero_or_one(pooled):
        low, high = _share_ends(pooled > 0.5, sizes, tail)
        exact = proportions.trimmed_share(low, trim), proportions.trimmed_share(high, trim)
        return _share_estimate(value, ends, exact)
    if has_two_values(pooled):
        shares = np.array(_share_ends(is_high(pooled), sizes, tail))
        low, high = pooled.min() + np.ptp(pooled) * proportions.trimmed_share(shares, trim)
        ends = _widest(ends, (low, high))
    elif is_constant(np.array(ends)):  # no spread, so no interval
        return Estimate(as_value(value), np.nan, np.nan)
    return Estimate(as_value(value), as_value(ends[0]), as_value(ends[1]))


def profile(
    scores: TaskScores[Task],
    thresholds: ArrayLike,
    confidence: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> Estimate:
    """The performance profile: for each threshold, the share of a task's runs that score above it.

    The shares are averaged over the tasks. Each threshold has an interval of its own.

    >>> profile([[0.2, 0.9], [0.4, 1.0]], [0.3, 0.95]).value
    array([0.75, 0.25])
    """
    columns = task_columns(scores)
    tail = tail_chance(confidence)
    levels = np.asarray(thresholds, float)
    if np.isnan(levels).any():
        raise ValueError("thresholds holds NaN. Give the scores that the runs should exceed.")
    sizes = _sizes(columns)
    counts = bootstrap.draw_counts(sizes, resamples, np.random.default_rng(seed))

    above = np.less.outer(levels, np.concatenate(columns))  # (thresholds, runs)
    weighted = above * _run_weights(sizes)
    return _share_estimate(
        weighted.sum(axis=-1),
        _bootstrap_ends(weighted @ counts, min(sizes), tail),
        _share_ends(above, sizes, tail),
    )


def probability_of_improvement(
    a: TaskScores[Task],
    b: TaskScores[Task],
    confidence: float = 0.95,
    resamples: int = 2_000,
    seed: int = 0,
) -> Estimate:
    """The chance that a run of `a` beats a run of `b` on a random task. Ties count half.

    >>> probability_of_improvement([1, 3], [1, 2]).value
    0.625

    Two runs that beat two others are little evidence, and the interval says so:

    >>> np.round(probability_of_improvement([4, 5], [1, 2]), 2)
    array([1.  , 0.16, 1.  ])
    """
    pairs = _paired_tasks(a, b)
    tail = tail_chance(confidence)
    rng = np.random.default_rng(seed)

    chances = []
    variances = []
    sizes = []
    resampled_chances = []
    for ours, theirs in pairs:
        wins = _share_beaten(ours, theirs)
        losses = _share_beaten(theirs, ours)
        chances.append(wins.mean())
        variances.append(wins.var(ddof=1) / len(ours) + losses.var(ddof=1) / len(theirs))
        # At worst one side is steady, and each run of the other simply wins or loses.
        sizes.append(min(len(ours), len(theirs)))
        resampled_chances.append(_resampled_chances(ours, theirs, resamples, rng))

    return _share_estimate(
        np.mean(chances, axis=0),
        _bootstrap_ends(np.mean(resampled_chances, axis=0), min(sizes), tail),
        proportions.interval_over_tasks(chances, variances, sizes, tail),
    )


def _paired_tasks(a: TaskScores[Task], b: TaskScores[Task]) -> list[tuple[Floats, Floats]]:
    """The runs of a and of b on each task, matched by name if both name their tasks."""
    ours = task_columns(a, "a")
    theirs = task_columns(b, "b")
    our_names = _task_names(a)
    their_names = _task_names(b)
    if our_names and their_names and our_names != their_names:
        if set(our_names) != set(their_names):
            raise ValueError(f"a and b need the same tasks, got {our_names} and {their_names}.")
        theirs = [theirs[their_names.index(task)] for task in our_names]
    if len(ours) != len(theirs):
        raise ValueError(
            f"a and b must be (runs, tasks) on the same tasks, but a has {len(ours)} tasks "
            f"and b has {len(theirs)}."
        )
    return list(zip(ours, theirs, strict=True))


def _task_names(scores: TaskScores[Task]) -> list[Task]:
    """The keys of a dictionary or the columns of a pandas table. Other scores have no names."""
    if isinstance(scores, Mapping):
        return list(scores)
    return list(getattr(scores, "columns", []))


def _share_beaten(ours: Floats, theirs: Floats) -> Floats:
    """For each of our runs, the share of their runs that it beats. Ties count half."""
    ordered = np.sort(theirs)
    below = np.searchsorted(ordered, ours, "left")
    below_or_tied = np.searchsorted(ordered, ours, "right")
    return (below + below_or_tied) / (2 * len(theirs))


def _resampled_chances(
    ours: Floats, theirs: Floats, resamples: int, rng: np.random.Generator
) -> Floats:
    """For each resample of one task, the chance that our run beats theirs."""
    ordered = np.sort(theirs)
    our_counts = bootstrap.draw_counts([len(ours)], resamples, rng)
    their_counts = bootstrap.draw_counts([len(theirs)], resamples, rng)
    # Row k tells how many draws each resample made among their k worst runs.
    among_worst = np.insert(their_counts.cumsum(axis=0), 0, 0, axis=0)
    below = among_worst[np.searchsorted(ordered, ours, "left")]
    below_or_tied = among_worst[np.searchsorted(ordered, ours, "right")]
    beaten = (below + below_or_tied) / 2
    return (our_counts * beaten).sum(axis=0) / (len(ours) * len(theirs))


def _sizes(columns: list[Floats]) -> list[int]:
    return [len(column) for column in columns]


def _run_weights(sizes: list[int]) -> Floats:
    """A weight for each run, such that the tasks weigh the same and the total is 1."""
    return 1 / (len(sizes) * np.repeat(sizes, sizes))


def _bootstrap_ends(estimates: Floats, runs: int, tail: float) -> Ends:
    """The percentile interval, widened for few runs as the t interval is (Hesterberg, 2015)."""
    deviations = np.sqrt(runs / (runs - 1)) * scipy.special.stdtrit(runs - 1, tail)
    return bootstrap.percentiles(estimates, scipy.special.ndtr(deviations))


def _share_ends(succeeded: Flags, sizes: list[int], tail: float) -> Ends:
    """An interval for the mean success rate of the tasks, whose runs are on the last axis."""
    shares = []
    variances = []
    for task in np.split(succeeded, np.cumsum(sizes)[:-1], axis=-1):
        shares.append(task.mean(axis=-1))
        variances.append(task.var(axis=-1, ddof=1) / task.shape[-1])
    return proportions.interval_over_tasks(shares, variances, sizes, tail)


def _widest(first: Ends, second: Ends) -> Ends:
    """The shortest interval that holds both."""
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _share_estimate(value: Floats, bootstrap_ends: Ends, share_ends: Ends) -> Estimate:
    """The estimate of a quantity from 0 to 1, with the more cautious end on each side.

    The bootstrap alone would not do: it can only redraw the outcomes that the runs showed.
    """
    low, high = _widest(bootstrap_ends, share_ends)
    # Rounding in a sum of weights can land just outside the bounds.
    value = np.clip(value, 0, 1)
    low = np.clip(low, 0, value)
    high = np.clip(high, value, 1)
    return Estimate(as_value(value), as_value(low), as_value(high))
