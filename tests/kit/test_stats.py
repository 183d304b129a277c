import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import rlkit
from rlkit import stats


@pytest.fixture(scope="module")
def runs():
    settings = {"alpha": 0.1, "epsilon": 0.1, "gamma": 0.99, "checkpoints": 4}
    return rlkit.train(rlkit.q_learning, "FrozenLake-v1", episodes=2_000, seeds=1_000, **settings)


def test_the_skewed_population(runs):
    scores = runs.greedy_returns[:, -1]
    assert (scores.mean(), np.median(scores)) == pytest.approx((0.655, 0.728), abs=0.015)


@pytest.mark.parametrize("n", [2, 5, 8, 31])
def test_against_scipy(n):
    a, b = np.random.default_rng(n).exponential(size=(2, n))
    assert stats.iqm(a) == pytest.approx(scipy.stats.trim_mean(a, 0.25))
    assert stats.interval(a) == pytest.approx(scipy.stats.ttest_1samp(a, 0).confidence_interval())
    ours, welch = stats.compare(a, b), scipy.stats.ttest_ind(a, b, equal_var=False)
    assert ours.difference == pytest.approx(a.mean() - b.mean())
    assert (ours.p_value, *ours.interval) == pytest.approx(
        (welch.pvalue, *welch.confidence_interval())
    )
    wins = scipy.stats.mannwhitneyu(a.round(), b.round()).statistic / n**2
    assert stats.probability_of_improvement(a.round(), b.round()).value == pytest.approx(wins)


@pytest.mark.parametrize(("statistic", "cut"), [("mean", 0), ("iqm", 0.25)])
def test_the_bootstrap_against_scipy(statistic, cut):
    x = np.random.default_rng(0).exponential(size=(30, 3))
    theirs = scipy.stats.bootstrap(
        (x,), lambda x, axis: scipy.stats.trim_mean(x, cut, axis), n_resamples=50_000,
        method="percentile", rng=1,
    ).confidence_interval  # fmt: skip
    ours = stats.interval(x, statistic, method="bootstrap", axis=0, resamples=50_000)
    assert np.allclose(ours, theirs, atol=0.015)


@pytest.mark.parametrize("statistic", ["mean", "iqm"])
@pytest.mark.parametrize("n", [*range(5, 14), 16, 20, 30, 100])
def test_default_intervals_cover(statistic, n):
    low, high = stats.interval(np.random.default_rng(n).normal(size=(n, 20_000)), statistic, axis=0)
    assert 0.93 <= np.mean((low <= 0) & (high >= 0)) <= 0.975


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("sizes", [(3, 3), (5, 5), (10, 10), (30, 30), (5, 30), (10, 100)])
def test_few_false_alarms(runs, skewed, sizes):
    rng = np.random.default_rng(sizes)
    population = runs.greedy_returns[:, -1] if skewed else rng.normal(size=10_000)
    pairs = zip(*(rng.choice(population, (4_000, n)) for n in sizes), strict=True)
    assert np.mean([stats.compare(a, b).p_value < 0.05 for a, b in pairs]) <= 0.065


def test_intervals_over_tasks_cover():
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        a, b = rng.normal(size=(2, 5, 4)) + np.array([-3, -1, 1, 3])
        pooled, wins = stats.across_tasks(a), stats.probability_of_improvement(a, b)
        held.append([pooled.low <= 0 <= pooled.high, wins.low <= 0.5 <= wins.high])
    assert (np.mean(held, axis=0) > 0.93).all()


def test_resampling_stays_within_tasks():
    assert stats.across_tasks(
        {"easy": [9, 9], "fair": [2, 2], "hard": [1, 1]}, "mean"
    ) == pytest.approx((4, np.nan, np.nan), nan_ok=True)
    a, b = pd.DataFrame({"x": [1, 2], "y": [11, 12]}), pd.DataFrame({"y": [10, 10], "x": [0, 0]})
    assert stats.probability_of_improvement(a, b).value == 1


def test_runs_needed_matches_cohens_table():
    assert [stats.runs_needed(d, 1) for d in (0.2, 0.5, -0.8, 50)] == [394, 64, 26, 2]
    assert stats.runs_needed(1, 2, power=0.9) == 86
    assert stats.power(0, 1, 10) == pytest.approx(0.05)


@pytest.mark.parametrize("arguments", [(0, 1), (1, 0), (1, 1, 80), (1, 1, 1), (math.nan, 1)])
def test_impossible_plans(arguments):
    with pytest.raises(ValueError, match=r"difference|sd|power"):
        stats.runs_needed(*arguments)


def test_scores_from_any_source():
    values = [0, 1, 2, 3, 10, 100]
    column = pd.Series(values, index=[9, 3, 7, 1, 0, 2])
    sources = tuple(values), iter(values), column, column.astype("Int64"), column.to_frame()
    assert [stats.iqm(source) for source in sources] == [4] * 5


@pytest.mark.parametrize(
    "function", [stats.iqm, stats.interval, lambda x: stats.compare(x, [1, 2])]
)
def test_what_is_not_a_sample_of_runs(runs, function):
    faults = {
        "at least 2": [[1.0], [], 3.0],
        "NaN": [[1, np.nan], [1, -np.inf], [1, None]],
        "shape": [runs.returns, [[1, 2, 3]]],
        "must be numbers": [runs, ["a", "b"]],
    }
    for cause, inputs in faults.items():
        for scores in inputs:
            with pytest.raises((TypeError, ValueError), match=cause):
                function(scores)


def test_the_episodes_of_one_run_can_be_averaged(runs):
    last = runs.returns[0, -100:]
    assert stats.mean(last) == pytest.approx(last.sum() / 100)


def test_importing_leaves_scipys_submodules_unloaded():
    code = "import sys, rlkit.stats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.special", "scipy.stats", "scipy.optimize"} & set(loaded)


def test_constant_scores():
    assert np.isnan(stats.interval([7.93] * 5, "iqm")).all()
    assert stats.compare([0.3] * 5, [0.1 + 0.2] * 5).p_value == 1
    assert "no variation" in str(stats.compare([-13] * 5, [-13] * 5))
    apart = stats.compare([-13] * 5, [-17] * 5)
    assert (apart.difference, apart.p_value) == (4, pytest.approx(2 / 252))
    low, high = stats.interval([8, 8, 8, 8, -200], "iqm")
    assert high - low > 10


def test_a_comparison_is_a_sentence():
    assert str(stats.compare([1, 2, 3], [5, 6, 7], names=("old", "new"))) == (
        "old scored lower than new: the mean difference is −4 "
        "(95% confidence interval −6.27 to −1.73, p = 0.008, 3 and 3 runs)."
    )
    assert "do not show whether" in str(stats.compare([1, 2, 3], [1, 2, 4]))
