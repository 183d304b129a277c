"""Checking the scores and the confidence that people pass in, and telling what kind they are."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlkit._support.arguments import fraction

Scores: TypeAlias = ArrayLike | Iterator[float]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
# One number for a list of scores, and an array with one for each column for a table.
Value: TypeAlias = float | Floats

# Scores that differ by less than this share of their size count as equal.
ROUNDING = 1e-12


def sample(scores: Scores, axis: int | None = None, name: str = "scores") -> Floats:
    """The scores as an array of finite numbers, with at least two runs on its first axis.

    A table needs `axis` to say where its runs are. Errors call the scores by `name`.
    """
    example = "such as runs.greedy_returns[:, -1]"
    if isinstance(scores, Iterator):
        scores = list(scores)
    try:
        array = np.asarray(scores, float)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be numbers, one for each run, {example}.") from None
    if np.ma.is_masked(scores) or not np.isfinite(array).all():
        raise ValueError(
            f"{name} holds NaN, infinity or missing values. Find out what happened to those runs; "
            "a return of −inf calls for a time limit."
        )
    if axis is None and array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if axis is None and array.ndim > 1:
        raise ValueError(
            f"{name} has shape {array.shape}, but needs one number for each run, {example}."
        )
    array = np.moveaxis(np.atleast_1d(array), axis or 0, 0)
    if len(array) < 2:
        raise ValueError(f"{name} needs at least 2 runs, got {len(array)}. Train with more seeds.")
    return array


def tail_chance(confidence: float) -> float:
    """The chance that an interval may miss on each side: 0.025 for a confidence of 0.95."""
    if not 0 < fraction("confidence", confidence) < 1:
        raise ValueError(f"confidence must be above 0 and below 1, got {confidence}. Try 0.95.")
    return (1 - confidence) / 2


def as_value(result: ArrayLike) -> Value:
    """A single number as Python's float, which prints plainly. An array stays an array."""
    array = np.asarray(result, float)
    return array if array.ndim else float(array)


def is_constant(scores: Floats) -> Flags:
    """For each column, whether its runs differ by no more than rounding."""
    return np.ptp(scores, axis=0) <= ROUNDING * np.abs(scores).max(axis=0)


def is_zero_or_one(scores: Floats) -> bool:
    """Whether every score, in all columns, is a failure (0) or a success (1)."""
    return bool(((scores == 0) | (np.abs(scores - 1) <= ROUNDING)).all())


def has_two_values(scores: Floats) -> Flags:
    """For each column, whether its runs fall on just two values, such as −13 and −17.

    Two runs never count, as even continuous scores would then have only two values.
    """
    above_worst = scores - scores.min(axis=0)
    below_best = scores.max(axis=0) - scores
    rounding = ROUNDING * np.abs(scores).max(axis=0)
    at_an_end = np.minimum(above_worst, below_best) <= rounding
    varies = above_worst.max(axis=0) > rounding
    return at_an_end.all(axis=0) & varies & (len(scores) > 2)


def is_high(scores: Floats) -> Flags:
    """For each run of a column with two values, whether it has the higher one."""
    return scores > (scores.min(axis=0) + scores.max(axis=0)) / 2
