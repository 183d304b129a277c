"""Whether two sets of runs differ."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from rlkit._support.number_format import with_minus
from rlkit.stats import proportions
from rlkit.stats.inputs import (
    Flags,
    Floats,
    Scores,
    has_two_values,
    is_constant,
    is_high,
    is_zero_or_one,
    sample,
    tail_chance,
)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The mean of the first scores minus that of the second. It prints as a sentence."""

    difference: float
    interval: tuple[float, float]
    p_value: float
    names: tuple[str, str]
    runs: tuple[int, int]
    confidence: float

    def __repr__(self) -> str:
        a, b = self.names
        if self.p_value < 1 - self.confidence:
            side = "higher" if self.difference > 0 else "lower"
            return f"{a} scored {side} than {b}: {self._facts()}."
        return (
            f"These runs do not show whether {a} or {b} scores higher: {self._facts()}. "
            "That does not make them equally good."
        )

    def _facts(self) -> str:
        low, high = self.interval
        if low < high:
            span = f"{100 * self.confidence:g}% confidence interval {_text(low)} to {_text(high)}"
        else:
            span = "no variation between runs, so no interval"
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.2g}"
        runs = f"{self.runs[0]} and {self.runs[1]} runs"
        return f"the mean difference is {_text(self.difference)} ({span}, {p_value}, {runs})"


def _text(value: float) -> str:
    """The number to three significant digits, without an exponent."""
    return with_minus(np.format_float_positional(value, 3, fractional=False, trim="-"))


class _Verdict(NamedTuple):
    """What one test says: the ends of its interval for the difference, and its p-value."""

    low: float
    high: float
    p_value: float


def compare(
    a: Scores, b: Scores, names: tuple[str, str] = ("A", "B"), confidence: float = 0.95
) -> Comparison:
    """Welch's two-sided t test on two independent sets of runs, one score for each run.

    With unequal numbers of skewed runs Welch's test raises too many false alarms, so the result
    is the more cautious of it and Student's test. With equal numbers that is always Welch's.
    Scores that are all 0 or 1 get Fisher's exact test instead, and an interval that agrees with
    it. If the runs fall on two other values, Fisher's test is used where it is more cautious.

    >>> round(compare([5, 6, 7], [1, 2, 3]).p_value, 3)
    0.008
    """
    first = sample(a, name="a")
    second = sample(b, name="b")
    tail = tail_chance(confidence)
    both = np.concatenate([first, second])
    difference = 0.0 if is_constant(both) else float(first.mean() - second.mean())

    verdicts = []
    if is_zero_or_one(both):
        verdicts.append(_fisher_test(both > 0.5, len(first), 1.0, tail))
    elif is_constant(both):
        verdicts.append(_Verdict(low=np.nan, high=np.nan, p_value=1.0))
    elif is_constant(first) and is_constant(second):  # no spread for a t test to judge by
        verdicts.append(_fisher_test(is_high(both), len(first), abs(difference), tail))
    else:
        verdicts.extend(_t_tests(first, second, tail))
        if has_two_values(both):
            verdicts.append(_fisher_test(is_high(both), len(first), np.ptp(both), tail))

    low = min(verdict.low for verdict in verdicts)
    high = max(verdict.high for verdict in verdicts)
    return Comparison(
        difference=difference,
        interval=(float(low), float(high)),
        p_value=float(max(verdict.p_value for verdict in verdicts)),
        names=names,
        runs=(len(first), len(second)),
        confidence=confidence,
    )


def _t_tests(a: Floats, b: Floats, tail: float) -> list[_Verdict]:
    """Welch's test, which lets the two spreads differ, and Student's, which pools them."""
    difference = a.mean() - b.mean()
    variance_a = a.var(ddof=1)
    variance_b = b.var(ddof=1)
    freedom_a = len(a) - 1
    freedom_b = len(b) - 1

    welch_variance = variance_a / len(a) + variance_b / len(b)
    share_a = variance_a / len(a) / welch_variance
    welch_freedom = 1 / (share_a**2 / freedom_a + (1 - share_a) ** 2 / freedom_b)

    student_freedom = freedom_a + freedom_b
    pooled = (freedom_a * variance_a + freedom_b * variance_b) / student_freedom
    student_variance = pooled / len(a) + pooled / len(b)

    return [
        _t_test(difference, welch_variance, welch_freedom, tail),
        _t_test(difference, student_variance, student_freedom, tail),
    ]


def _t_test(difference: float, variance: float, freedom: float, tail: float) -> _Verdict:
    """Test a difference, given its variance and the degrees of freedom of that estimate."""
    standard_error = np.sqrt(variance)
    margin = standard_error * scipy.special.stdtrit(freedom, 1 - tail)
    p_value = 2 * scipy.special.stdtr(freedom, -abs(difference) / standard_error)
    return _Verdict(difference - margin, difference + margin, p_value)


def _fisher_test(succeeded: Flags, runs_of_a: int, gap: float, tail: float) -> _Verdict:
    """Compare success rates. The runs of a come first, and a success is worth `gap` more."""
    a = _record(succeeded[:runs_of_a])
    b = _record(succeeded[runs_of_a:])
    low, high = proportions.difference_interval(a, b, tail)
    return _Verdict(gap * low, gap * high, proportions.fisher_p_value(a, b))


def _record(succeeded: Flags) -> proportions.Record:
    successes = int(succeeded.sum())
    return proportions.Record(successes, failures=len(succeeded) - successes)
