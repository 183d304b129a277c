"""The plumbing behind a course in tabular reinforcement learning.

Six modules are meant to be read, in this order: `algorithms`, `schedules`, `envs`, `exact`,
`training` and `results`. The notebooks also use `stats`, `plots`, `widgets` and `check`.
"""

import importlib
from typing import Any

from rlengine import MDP
from rlkit import envs, stats
from rlkit.algorithms import epsilon_greedy, q_learning, sarsa
from rlkit.exact import Solution, best_return, expected_return, greedy, solve
from rlkit.results import Runs, Sweep, load
from rlkit.schedules import linear_decay
from rlkit.training import evaluate, memory, scored_by, seeded, sweep, train

__all__ = [
    "MDP",
    "Runs",
    "Solution",
    "Sweep",
    "best_return",
    "envs",
    "epsilon_greedy",
    "evaluate",
    "expected_return",
    "greedy",
    "linear_decay",
    "load",
    "memory",
    "q_learning",
    "sarsa",
    "scored_by",
    "seeded",
    "solve",
    "stats",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    """Load what needs matplotlib or IPython only when it is first used."""
    if name in ("exercises", "plots", "widgets"):
        return importlib.import_module(f"rlkit.{name}")
    if name == "check":
        return importlib.import_module("rlkit.exercises").check
    raise AttributeError(f"module 'rlkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals().keys() | {"check", "exercises", "plots", "widgets"}]
