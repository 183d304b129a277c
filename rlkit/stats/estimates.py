"""The mean and the interquartile mean (IQM) of a sample of runs."""

import numpy as np

from rlkit.stats.inputs import Floats, Scores, Value, as_value, sample

# The share of the runs that each statistic leaves out at each end.
TRIMS = {"mean": 0.0, "iqm": 0.25}


def mean(scores: Scores, axis: int | None = None) -> Value:
    """The mean over runs. For a table of scores, `axis` says where the runs are."""
    return as_value(sample(scores, axis).mean(axis=0))


def iqm(scores: Scores, axis: int | None = None) -> Value:
    """The interquartile mean: the mean without the lowest and the highest quarter of the runs.

    >>> iqm([0, 1, 2, 3, 10, 100])
    4.0
    """
    return as_value(trimmed_mean(sample(scores, axis), TRIMS["iqm"]))


def trim_of(statistic: str) -> float:
    """The share of the runs that the named statistic leaves out at each end."""
    name = str(statistic).strip().lower()
    if name not in TRIMS:
        raise ValueError(f"There is no statistic {statistic!r}. Choose 'mean' or 'iqm'.")
    return TRIMS[name]


def runs_cut(runs: int, trim: float) -> int:
    """How many runs are left out at each end. A quarter of 7 runs is rounded down to 1."""
    return int(trim * runs)


def trimmed_mean(scores: Floats, trim: float) -> Floats:
    """The mean of each column, without the share `trim` of its runs at each end."""
    runs = len(scores)
    cut = runs_cut(runs, trim)
    return np.sort(scores, axis=0)[cut : runs - cut].mean(axis=0)


def weighted_trimmed_mean(scores: Floats, weights: Floats, trim: float) -> Floats:
    """The mean of a list of scores, without the share `trim` of their weight at each end.

    `weights` is (runs,), or (runs, resamples) for one result a resample, and sums to 1 over the
    runs. A run that straddles a cut counts with the part of its weight that lies inside.
    """
    order = np.argsort(scores)
    weight_so_far = np.clip(weights[order].cumsum(axis=0), trim, 1 - trim)
    kept = np.diff(weight_so_far, axis=0, prepend=trim)
    return scores[order] @ kept / (1 - 2 * trim)
