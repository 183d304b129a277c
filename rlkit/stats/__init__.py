"""Estimates, intervals and comparisons over runs, with defaults that are honest for few runs."""

from rlkit.stats.comparing import Comparison, compare
from rlkit.stats.estimates import iqm, mean
from rlkit.stats.intervals import interval
from rlkit.stats.sample_size import power, runs_needed
from rlkit.stats.tasks import (
    Estimate,
    across_tasks,
    probability_of_improvement,
    profile,
    task_columns,
)

__all__ = [
    "Comparison",
    "Estimate",
    "across_tasks",
    "compare",
    "interval",
    "iqm",
    "mean",
    "power",
    "probability_of_improvement",
    "profile",
    "runs_needed",
    "task_columns",
]
