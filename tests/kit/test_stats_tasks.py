"""Statistics over tasks that have different numbers of runs."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from rlkit import stats


@pytest.fixture
def tasks():
    rng = np.random.default_rng(0)
    return {"few": rng.normal(0, 1, 4), "some": rng.normal(1, 1, 6), "many": rng.normal(2, 1, 12)}


def test_each_task_weighs_the_same(tasks):
    repeated = np.concatenate([np.repeat(runs, 12 // len(runs)) for runs in tasks.values()])
    assert stats.across_tasks(tasks, "mean").value == pytest.approx(repeated.mean())
    assert stats.across_tasks(tasks).value == pytest.approx(scipy.stats.trim_mean(repeated, 0.25))
    shares = [np.mean(repeated > 0), np.mean(repeated > 1.5)]
    assert stats.profile(tasks, [0, 1.5]).value == pytest.approx(shares)


def test_improvement_against_scipy(tasks):
    rival = {"many": [1, 2, 3], "few": [-1, 0, 0.2, 1, 2], "some": [0.5, 1.5]}
    chances = [
        scipy.stats.mannwhitneyu(runs, rival[task]).statistic / (len(runs) * len(rival[task]))
        for task, runs in tasks.items()
    ]
    assert stats.probability_of_improvement(tasks, rival).value == pytest.approx(np.mean(chances))


@pytest.mark.parametrize("statistic", ["mean", "iqm"])
def test_unequal_tasks_are_covered(statistic):
    rng = np.random.default_rng(0)
    held = []
    for _ in range(500):
        scores = {"hard": rng.normal(-1, 1, 5), "easy": rng.normal(1, 1, 20)}
        _, low, high = stats.across_tasks(scores, statistic, resamples=1_000)
        held.append(low <= 0 <= high)
    assert 0.93 <= np.mean(held) < 0.995


def test_the_columns_of_tasks():
    columns = stats.task_columns({"x": [1, 2], "y": (3, 4, 5)})
    assert [list(column) for column in columns] == [[1, 2], [3, 4, 5]]
    columns = stats.task_columns(pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6]}))
    assert [list(column) for column in columns] == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ({}, "no tasks"),
        (np.zeros((3, 0)), "no tasks"),
        ({"x": [1, 2], "y": [1]}, r"scores\['y'\] needs at least 2"),
        (np.zeros((2, 2, 2)), r"\(runs, tasks\)"),
    ],
)
def test_what_is_not_a_set_of_tasks(scores, cause):
    with pytest.raises(ValueError, match=cause):
        stats.task_columns(scores)


def test_a_threshold_must_be_a_number():
    with pytest.raises(ValueError, match="thresholds"):
        stats.profile([1, 2, 3], [1, np.nan])
