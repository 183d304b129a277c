"""The right answers, computed from a model: optimal values, and what any policy will earn."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlengine import MDP, Env, Source, as_mdp, policies, solving
from rlkit._support.arguments import fraction


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal values `V` (S,) and `Q` (S, A), and an optimal `policy` (S,) of actions.

    A state that exploring the environment never reached has the value NaN, and any action.
    """

    V: np.ndarray
    Q: np.ndarray
    policy: np.ndarray
    mdp: MDP
    gamma: float

    @cached_property
    def optimal(self) -> np.ndarray:
        """(S, A) booleans: the actions that are best up to rounding, however tiny the values."""
        chosen = self.policy - self.mdp.first_action
        sizes = solving.term_sizes(self.mdp, self.V, self.gamma)
        sizes = np.maximum(sizes, np.take_along_axis(sizes, chosen[:, None], axis=1))
        return (self.Q >= self.V[:, None] - solving.TIE * sizes) & self.mdp.allowed


def solve(mdp: Source, gamma: float) -> Solution:
    """The optimal values and policy of an environment, a model or a bare table `P`.

    The time limit plays no part. γ may be anything from 0 to 1. An action that is not allowed is
    worth −inf.

    >>> round(float(solve("FrozenLake-v1", gamma=0.99).V[0]), 3)
    0.542
    """
    gamma = fraction("gamma", gamma)
    model = as_mdp(mdp, needs_start=False)
    Q, policy = solving.optimum(model, gamma)
    Q[model.unreached] = np.nan
    return Solution(Q[np.arange(len(Q)), policy], Q, model.first_action + policy, model, gamma)


def greedy(Q: ArrayLike | Mapping[Any, Any], allowed: ArrayLike | None = None) -> Any:
    """The greedy policy, with ties shared equally, among the `allowed` actions if those are given.

    An (S, A) table gives (S, A) probabilities. A dictionary, with a row for each state or with
    keys (state, action), gives a dictionary of probabilities. A row that is all NaN stays so.

    >>> greedy([[1, 3, 3]])
    array([[0. , 0.5, 0.5]])
    >>> greedy({("full", 0): 2.0, ("full", 1): 5.0})
    {'full': array([0., 1.])}
    """
    if isinstance(Q, Mapping):
        rows = policies.rows_by_state(Q)
        flags = None if allowed is None else np.asarray(allowed)[list(rows)]
        return policies.ActionShares(zip(rows, greedy(list(rows.values()), flags), strict=True))
    table = np.ascontiguousarray(Q, float)
    if table.ndim != 2:
        raise ValueError(f"Q must have shape (states, actions), got {table.shape}. Try runs.Q[0].")
    unknown = policies.unknown_rows(table)
    if np.isnan(table[~unknown]).any():
        raise ValueError("Q holds NaN, so no action is best. Check the update that wrote it.")
    if allowed is not None:
        table = np.where(allowed, table, -np.inf)
    shares = solving.shared_ties(np.where(unknown[:, None], 0, table))
    shares[unknown] = np.nan
    return shares


def expected_return(mdp: MDP | Env, policy: policies.ByState) -> float:
    """A policy's exact undiscounted return, within the time limit.

    The policy gives each state an action, or each action's probability. It may be an array, a
    dictionary or a function that draws nothing. With no time limit, one that can go on losing for
    ever gets −inf.

    >>> round(expected_return("Taxi-v4", solve("Taxi-v4", 0.99).policy), 2)
    7.93
    >>> round(expected_return("FrozenLake-v1", lambda state: 1), 3)
    0.049
    """
    model = as_mdp(mdp)
    states = np.flatnonzero(solving.reachable(model)).tolist() if callable(policy) else None
    shares = policies.as_probabilities(
        policy, model.observation_space, model.allowed, states, model.first_action
    )

    visited = solving.reachable(model, shares)
    stuck = visited & ~shares.any(axis=1)
    if stuck.any():
        raise ValueError(f"The policy reaches state {stuck.argmax()}, and has no action for it.")
    forbidden = visited[:, None] & (shares > 0) & ~model.allowed
    if forbidden.any():
        state, action = np.argwhere(forbidden)[0] + (0, model.first_action)
        raise ValueError(f"The policy takes action {action} in state {state}, which forbids it.")

    value = solving.return_of(model, shares)
    if np.isnan(value) or value == np.inf:
        raise ValueError(solving.UNBOUNDED)
    return value


def best_return(mdp: MDP | Env) -> float:
    """The most that any agent can expect within the time limit, even one that watches the clock.

    >>> round(best_return("FrozenLake8x8-v1"), 3)
    0.913
    """
    return solving.best_from_start(as_mdp(mdp))
