"""Confidence intervals for the mean and the IQM of one sample, and the choice among methods."""

import numpy as np
import scipy

from rlkit._support.arguments import suggest
from rlkit._support.number_format import brief
from rlkit.stats import bootstrap, proportions
from rlkit.stats.estimates import runs_cut, trim_of, trimmed_mean
from rlkit.stats.inputs import (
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

METHODS = ("t", "bootstrap")


class NoInterval(tuple[float, float]):
    """A pair of NaNs that prints as the reason."""

    runs: int
    score: float

    def __new__(cls, runs: int, score: float) -> "NoInterval":
        pair = super().__new__(cls, (np.nan, np.nan))
        pair.runs, pair.score = runs, score
        return pair

    def __getnewargs__(self) -> tuple[int, float]:
        return self.runs, self.score

    def __repr__(self) -> str:
        return (
            f"No interval: all {self.runs:,} runs score {brief(self.score)}, and that does not "
            "tell how far off another could be."
        )


def interval(
    scores: Scores,
    statistic: str = "mean",
    *,
    confidence: float = 0.95,
    method: str = "t",
    axis: int | None = None,
    resamples: int = 2_000,
    seed: int = 0,
) -> tuple[Value, Value]:
    """A confidence interval (low, high) for the "mean" or the "iqm".

    The method "t" is Student's interval for the mean, and Tukey and McLaughlin's for the IQM.
    "bootstrap" is the percentile bootstrap, which is too narrow below about 30 runs.

    >>> np.round(interval([1, 2, 3, 4, 5]), 2)
    array([1.04, 4.96])

    Both fail on scores that are all 0 or 1, so those get Clopper and Pearson's exact interval
    whatever the method. Five successes in five runs do not show that every run succeeds:

    >>> np.round(interval([1, 1, 1, 1, 1]), 2)
    array([0.48, 1.  ])

    Runs that all tie at another value give no interval, because nothing in them tells how far off
    a different run could be. Both ends are then NaN.

    >>> interval([-13, -13, -13])
    No interval: all 3 runs score −13, and that does not tell how far off another could be.
    """
    runs = sample(scores, axis)
    trim = trim_of(statistic)
    tail = tail_chance(confidence)
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. {suggest(method, METHODS)}")

    # A table is judged as a whole. Column by column, a learning curve's band would be wide while
    # every run still scores 0, and collapse as soon as one of them scores 0.001.
    if is_zero_or_one(runs):
        low, high = _success_interval(runs.round(), trim, tail)
        return as_value(low), as_value(high)

    if method == "t":
        low, high = _t_interval(runs, trim, tail)
    else:
        low, high = _bootstrap_interval(runs, trim, tail, resamples, seed)
    if runs.ndim == 1 and is_constant(runs):
        return NoInterval(len(runs), float(runs[0]))
    ends = _widen_for_two_values(runs, low, high, trim, tail)
    low, high = np.where(is_constant(runs), np.nan, ends)
    return as_value(low), as_value(high)


def _t_interval(scores: Floats, trim: float, tail: float) -> tuple[Floats, Floats]:
    """Tukey and McLaughlin's interval for a trimmed mean. With no trimming it is Student's."""
    runs = len(scores)
    cut = runs_cut(runs, trim)
    kept = runs - 2 * cut
    ordered = np.sort(scores, axis=0)
    clipped = np.clip(scores, ordered[cut], ordered[runs - 1 - cut])
    # If the middle runs all tie, their variance of 0 would claim certainty. Use that of all runs.
    variance = np.where(is_constant(clipped), scores.var(axis=0), clipped.var(axis=0))
    if cut:
        variance *= runs / (runs - 1)  # without this, 8 normal runs are covered only 93.3%
    standard_error = np.sqrt(runs * variance / (kept * (kept - 1)))
    margin = standard_error * scipy.special.stdtrit(kept - 1, 1 - tail)
    centre = trimmed_mean(scores, trim)
    return centre - margin, centre + margin


def _bootstrap_interval(
    scores: Floats, trim: float, tail: float, resamples: int, seed: int
) -> tuple[Floats, Floats]:
    """The percentile bootstrap. All columns share the same resamples of the runs."""
    runs = len(scores)
    counts = bootstrap.draw_counts([runs], resamples, np.random.default_rng(seed))
    estimates = bootstrap.trimmed_means(scores.reshape(runs, -1), counts, trim)
    low, high = bootstrap.percentiles(estimates, tail)
    return low.reshape(scores.shape[1:]), high.reshape(scores.shape[1:])


def _success_interval(successes: Floats, trim: float, tail: float) -> tuple[Floats, Floats]:
    """The exact interval for the trimmed mean of 0-or-1 scores."""
    low, high = proportions.exact_interval(successes.mean(axis=0), len(successes), tail)
    # The estimate trims a whole number of runs, which can leave it just outside.
    estimate = trimmed_mean(successes, trim)
    return (
        np.minimum(proportions.trimmed_share(low, trim), estimate),
        np.maximum(proportions.trimmed_share(high, trim), estimate),
    )


def _widen_for_two_values(
    scores: Floats, low: Floats, high: Floats, trim: float, tail: float
) -> tuple[Floats, Floats]:
    """Widen the interval of each column with two values until it holds the exact interval.

    Such scores are successes and failures on another scale. The exact interval cannot replace
    the given one, since further runs might show a third value.
    """
    two_valued = has_two_values(scores)
    if not two_valued.any():
        return low, high
    share_low, share_high = _success_interval(is_high(scores).astype(float), trim, tail)
    worst = scores.min(axis=0)
    gap = np.ptp(scores, axis=0)
    return (
        np.where(two_valued, np.minimum(low, worst + gap * share_low), low),
        np.where(two_valued, np.maximum(high, worst + gap * share_high), high),
    )
