"""Intervals for quantities that have bounds. Coverage is summed over every outcome if it can be."""

import itertools

import numpy as np
import pytest
import scipy.stats
from scipy.stats import binom

from rlkit import stats

CHANCES = np.linspace(0, 1, 101)


def outcomes(successes, runs):
    return (np.arange(runs) < successes).astype(float)


def true_value(statistic, chance):
    """The mean or the IQM of a 0-or-1 population, whose top `chance` share is 1."""
    if statistic == "mean":
        return chance
    return (0.75 - np.clip(1 - chance, 0.25, 0.75)) / 0.5


def coverage(ends, sizes, chances, truth):
    """The chance that an interval holds the truth. `ends` has a row for each outcome."""
    probability = np.ones(1)
    for size, chance in zip(sizes, chances, strict=True):
        probability = np.outer(probability, binom.pmf(np.arange(size + 1), size, chance)).ravel()
    low, high = np.transpose(ends)
    return probability[(low <= truth + 1e-12) & (truth - 1e-12 <= high)].sum()


def every_outcome(sizes):
    for counts in itertools.product(*(range(size + 1) for size in sizes)):
        yield [outcomes(count, size) for count, size in zip(counts, sizes, strict=True)]


@pytest.mark.parametrize("method", ["t", "bootstrap"])
@pytest.mark.parametrize("statistic", ["mean", "iqm"])
@pytest.mark.parametrize("runs", [2, 3, 5, 10, 30, 100])
def test_success_rates_are_covered(runs, statistic, method):
    samples = [scores for (scores,) in every_outcome([runs])]
    ends = np.array([stats.interval(scores, statistic, method=method) for scores in samples])
    assert min(coverage(ends, [runs], [p], true_value(statistic, p)) for p in CHANCES) >= 0.95
    values = [getattr(stats, statistic)(scores) for scores in samples]
    assert (np.diff([np.zeros(runs + 1), ends[:, 0], values, ends[:, 1]], axis=0) >= 0).all()
    assert ends.max() <= 1


@pytest.mark.parametrize("confidence", [0.8, 0.99])
@pytest.mark.parametrize(("successes", "runs"), [(0, 4), (5, 5), (3, 10), (655, 1_000)])
def test_a_success_rate_against_scipy(successes, runs, confidence):
    expected = scipy.stats.binomtest(successes, runs).proportion_ci(confidence)
    scores = outcomes(successes, runs).astype(bool)
    assert stats.interval(scores, confidence=confidence) == pytest.approx(expected)


def test_a_success_that_is_off_by_rounding_counts():
    assert stats.interval([1, 1 - 1e-15, 1]) == pytest.approx((0.025 ** (1 / 3), 1))
    assert stats.interval([1e-15, 2e-15, 4e-15])[1] < 1e-14


def test_a_table_is_0_or_1_as_a_whole():
    successes = np.column_stack([outcomes(0, 10), outcomes(10, 10)])
    low, high = stats.interval(successes, axis=0)
    assert (high[0], low[1]) == pytest.approx((1 - 0.025**0.1, 0.025**0.1))
    curves = np.column_stack([np.zeros(10), np.linspace(0, 0.01, 10), np.full(10, 0.7)])
    low, high = stats.interval(curves, axis=0)
    assert [low[0], high[0], low[2], high[2]] == pytest.approx([np.nan] * 4, nan_ok=True)


@pytest.mark.parametrize("method", ["t", "bootstrap"])
@pytest.mark.parametrize("statistic", ["mean", "iqm"])
@pytest.mark.parametrize("runs", [5, 10, 30, 100])
def test_two_values_mislead_only_if_one_is_never_seen(runs, statistic, method):
    table = np.column_stack([-17 + 4 * outcomes(count, runs) for count in range(runs + 1)])
    ends = np.transpose(stats.interval(table, statistic, method=method, axis=0))
    ends[[0, -1]] = -np.inf, np.inf
    for p in CHANCES:
        assert coverage(ends, [runs], [p], -17 + 4 * true_value(statistic, p)) >= 0.95


@pytest.mark.parametrize("sizes", [(2, 2), (5, 5), (10, 10), (3, 30), (20, 20)])
def test_a_difference_of_success_rates_is_covered(sizes):
    results = [stats.compare(a, b) for a, b in every_outcome(sizes)]
    ends = np.array([result.interval for result in results])
    for p, q in itertools.product(CHANCES[::5], repeat=2):
        assert coverage(ends, sizes, [p, q], p - q) >= 0.95
    assert np.abs(ends).max() <= 1
    for result in results:
        low, high = result.interval
        assert low <= result.difference <= high
        assert (result.p_value < 0.05) == (low > 0 or high < 0)


@pytest.mark.parametrize(("ours", "theirs"), [(9, 3), (1, 12), (10, 0)])
def test_success_rates_get_fishers_test(ours, theirs):
    table = [[ours, 10 - ours], [theirs, 15 - theirs]]
    one_sided = min(scipy.stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    result = stats.compare(outcomes(ours, 10), outcomes(theirs, 15))
    assert result.p_value == pytest.approx(2 * one_sided)


def test_the_ends_of_a_difference_against_simulation():
    beta = np.random.default_rng(0).beta
    low = np.quantile(beta(9, 2, 400_000) - beta(31, 120, 400_000), 0.025)
    high = np.quantile(beta(10, 1, 400_000) - beta(30, 121, 400_000), 0.975)
    result = stats.compare(outcomes(9, 10), outcomes(30, 150))
    assert result.interval == pytest.approx((low, high), abs=0.004)


def test_two_constants_do_not_fix_their_difference():
    low, high = stats.compare([-13] * 3, [-17] * 3).interval
    assert low < 0 < 4 <= high
    low, high = stats.compare([-17] * 30, [-13] * 30).interval
    assert low <= -4 < high < -3


@pytest.mark.parametrize("sizes", [(5,), (30,), (5, 5), (20, 20), (2, 30), (3, 3, 3), (3, 6, 10)])
@pytest.mark.parametrize("statistic", ["mean", "iqm", "profile"])
def test_shares_over_tasks_are_covered(sizes, statistic):
    def ends_of(columns):
        tasks = dict(enumerate(columns))
        if statistic == "profile":
            return stats.profile(tasks, 0.5, resamples=200)[1:]
        return stats.across_tasks(tasks, statistic, resamples=200)[1:]

    ends = np.array([ends_of(columns) for columns in every_outcome(sizes)])
    grid = CHANCES[:: {1: 1, 2: 5, 3: 20}[len(sizes)]]
    for chances in itertools.product(grid, repeat=len(sizes)):
        truth = true_value("iqm" if statistic == "iqm" else "mean", np.mean(chances))
        assert coverage(ends, sizes, chances, truth) >= 0.93
    assert 0 <= ends.min() <= ends.max() <= 1


def test_a_clean_sweep_of_few_runs_is_not_certainty():
    assert stats.probability_of_improvement([4, 5], [1, 2]) == pytest.approx((1, 0.025**0.5, 1))
    assert stats.profile([[4, 5], [6, 7]], 0) == pytest.approx((1, 0.025**0.25, 1))


@pytest.mark.parametrize("sizes", [(2, 2), (5, 5), (3, 20), (20, 20)])
def test_improvement_is_covered_when_runs_succeed_or_fail(sizes):
    samples = every_outcome(sizes)
    ends = [stats.probability_of_improvement(a, b, resamples=200)[1:] for a, b in samples]
    for p, q in itertools.product(CHANCES[::5], repeat=2):
        assert coverage(ends, sizes, [p, q], (1 + p - q) / 2) >= 0.93


@pytest.mark.parametrize("runs", [2, 5, 30])
def test_improvement_is_covered_against_a_steady_rival(runs):
    rival = np.full(runs, 0.5)
    ends = [stats.probability_of_improvement(a, rival)[1:] for (a,) in every_outcome([runs])]
    assert min(coverage(ends, [runs], [p], p) for p in CHANCES) >= 0.93


@pytest.mark.parametrize("truth", [0.5, 0.8, 0.97])
@pytest.mark.parametrize("shape", [(3, 1), (10, 1), (5, 4)])
def test_improvement_is_covered_for_normal_scores(shape, truth):
    shift = np.sqrt(2) * scipy.stats.norm.ppf(truth)
    pairs = np.random.default_rng(0).normal(size=(300, 2, *shape))
    results = [stats.probability_of_improvement(a + shift, b, resamples=200) for a, b in pairs]
    assert np.mean([low <= truth <= high for _, low, high in results]) >= 0.93


def test_many_runs_give_nearly_the_normal_width():
    def excess(ends, variance):
        return (ends[1] - ends[0]) / (2 * 1.96 * np.sqrt(variance))

    runs = 1_000
    rare, common = outcomes(100, runs), outcomes(900, runs)
    tasks = {"hard": rare, "easy": common}
    evenly = np.linspace(0, 1, runs)
    ratios = [
        excess(stats.interval(rare), 0.09 / runs),
        excess(stats.compare(rare, common).interval, 0.18 / runs),
        excess(stats.across_tasks(tasks, "mean")[1:], 0.045 / runs),
        excess(stats.profile(tasks, 0.5)[1:], 0.045 / runs),
        excess(stats.probability_of_improvement(evenly, evenly)[1:], 1 / (6 * runs)),
    ]
    assert ratios == pytest.approx([1.04] * 5, abs=0.06)
