"""Intervals and tests for a share of successes, which lies between 0 and 1.

The t interval and the bootstrap judge by the spread of the sample. Five successes in five runs
have no spread, yet a success rate of 60% gives them one time in thirteen. The methods here ask
instead which rates could have given the sample.
"""

from typing import NamedTuple

import numpy as np
import scipy

from rlkit.stats.inputs import Floats, Value


class Record(NamedTuple):
    """How many of a sample's runs succeeded, and how many failed."""

    successes: int
    failures: int

    def reversed(self) -> "Record":
        return Record(successes=self.failures, failures=self.successes)


def exact_interval(share: Value, runs: Value, tail: float) -> tuple[Floats, Floats]:
    """Clopper and Pearson's interval for a success rate, when this share of the runs succeeded.

    >>> np.round(exact_interval(0.8, 5, tail=0.025), 2)
    array([0.28, 0.99])
    """
    successes = share * runs
    failures = runs - successes
    low = scipy.special.betaincinv(successes, failures + 1, tail)
    high = scipy.special.betaincinv(successes + 1, failures, 1 - tail)
    return np.where(successes > 0, low, 0.0), np.where(failures > 0, high, 1.0)


def trimmed_share(rate: Floats, trim: float) -> Floats:
    """The trimmed mean of a population of 0-or-1 scores that has this success rate.

    It never falls as the rate rises, so it turns the ends of an interval for the rate into those
    of an interval for the trimmed mean.

    >>> trimmed_share(np.array([0.2, 0.5, 0.625, 0.9]), trim=0.25)
    array([0.  , 0.5 , 0.75, 1.  ])
    """
    return np.clip((rate - trim) / (1 - 2 * trim), 0, 1)


def interval_over_tasks(
    shares: list[Floats], variances: list[Floats], sizes: list[int], tail: float
) -> tuple[Floats, Floats]:
    """An interval for the mean of several tasks' shares. Each list has an entry for each task.

    `variances` estimate how much each task's share varies from sample to sample, and `sizes` are
    the numbers of runs. This is the exact interval for an effective number of runs: as many as
    would make a single success rate equally precise. With one task of 0-or-1 scores, it is
    `exact_interval` itself.
    """
    tasks = len(sizes)
    share = np.mean(shares, axis=0)
    # A run of the smallest task moves the mean most, so start as if every task were that small.
    runs = tasks * min(sizes)

    # The mean varies less than one rate over so many runs would, if some tasks have more runs, or
    # if some are easy and others hard.
    pooled_variance = share * (1 - share) / (runs - 1)
    variance = np.sum(variances, axis=0) / tasks**2
    # A task whose runs all agree shows no variance, but may have a rare outcome that they missed.
    # So allow for some unseen runs, about 8 at 95% confidence, each moving the mean by 1 / runs.
    unseen_runs = 2 * scipy.special.ndtri(tail) ** 2
    allowance = unseen_runs / runs**2
    gain = (pooled_variance + allowance) / (variance + allowance)
    return exact_interval(share, runs * np.maximum(gain, 1), tail)


def fisher_p_value(a: Record, b: Record) -> float:
    """Fisher's exact test of whether two success rates differ: twice the smaller tail."""
    # The successes that would land in a, if the runs were dealt to a and b at random.
    everything = (sum(a) + sum(b), a.successes + b.successes, sum(a))
    as_few = scipy.stats.hypergeom.cdf(a.successes, *everything)
    as_many = scipy.stats.hypergeom.sf(a.successes - 1, *everything)
    return float(min(1, 2 * as_few, 2 * as_many))


def difference_interval(a: Record, b: Record, tail: float) -> tuple[float, float]:
    """The melded interval for a's success rate minus b's.

    It joins the two exact intervals, and leaves out 0 when Fisher's test finds a difference.
    """
    return _lowest_difference(a, b, tail), 0.0 - _lowest_difference(b, a, tail)


def _lowest_difference(a: Record, b: Record, tail: float) -> float:
    """The lower end of `difference_interval`.

    The lower end of an exact interval is a quantile of Beta(successes, failures + 1). Take such a
    variable for a's success rate, and another for b's failure rate. Their sum, less 1, is a's
    success rate minus b's, and we want the same quantile of that.
    """
    # We average over the narrower variable, so that the other changes smoothly between points.
    narrow, wide = sorted([a, b.reversed()], key=_beta_variance)
    if wide.successes == 0:
        return -1.0
    deviations = np.linspace(-6, 6, 121)
    weights = np.exp(-(deviations**2) / 2)
    weights /= weights.sum()
    if narrow.successes == 0:
        points = np.zeros_like(deviations)
    else:
        levels = scipy.special.ndtr(deviations)
        points = scipy.special.betaincinv(narrow.successes, narrow.failures + 1, levels)

    def excess_chance_below(difference: float) -> float:
        rest = np.clip(difference + 1 - points, 0, 1)
        return weights @ scipy.special.betainc(wide.successes, wide.failures + 1, rest) - tail

    return scipy.optimize.brentq(excess_chance_below, -1, 1)


def _beta_variance(record: Record) -> float:
    """The variance of Beta(successes, failures + 1)."""
    total = sum(record) + 1
    return record.successes * (record.failures + 1) / (total**2 * (total + 1))
