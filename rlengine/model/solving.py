"""How the exact answers are computed: optimal values, and a policy's values and returns."""

from dataclasses import replace

import numpy as np
import scipy

from rlengine.model import solver_loops
from rlengine.model.mdp import MDP
from rlengine.model.solver_loops import rows_of

TIE = 1e-9
NEARLY_ONE = 1 - 1e-7
UNBOUNDED = (
    "The value is unbounded: some policy collects rewards for ever, so their sum has no limit. "
    "Discount with gamma below 1, or score within a time limit."
)
NEVER = np.zeros(1, np.uint8)  # a stop flag that is never set


def optimum(mdp: MDP, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    """The optimal action values (S, A), and an optimal action for each state."""
    # At γ = 1 dawdling can tie with arriving. Starting from a slightly discounted solution,
    # and changing an action only for a better one, keeps to policies that arrive.
    discount = min(gamma, NEARLY_ONE)
    tolerance = TIE / 4 * (1 - discount)
    rows = rows_of(mdp)
    order = solver_loops.outwards(rows, mdp.n_states)
    ordered = solver_loops.renumbered(rows, order)
    V = np.zeros(mdp.n_states)
    for rounds in range(100 if gamma > 0.999 else 500):
        settled = solver_loops.improve_values(ordered, V, discount, tolerance, min(rounds**2, 50))
        if settled:
            break
    V[order] = V.copy()
    Q = _backup(rows, V, discount)
    policy = Q.argmax(axis=1)
    if not settled:
        Q, policy = _policy_iteration(mdp, policy, discount)
    if gamma > discount:
        Q, policy = _policy_iteration(mdp, policy, gamma)
    return Q, policy


def best_from_start(mdp: MDP) -> float:
    """The most that can be expected of an episode."""
    if not mdp.time_limit:
        # Rows that are never played may hold anything, even an endless reward.
        unplayed = np.repeat(~reachable(mdp), np.diff(mdp.first[:: mdp.n_actions]))
        Q, policy = optimum(replace(mdp, terminated=mdp.terminated | unplayed), 1.0)
        return _from_start(mdp, Q[np.arange(len(Q)), policy])
    V = np.zeros(mdp.n_states)
    Q = np.empty((mdp.n_states, mdp.n_actions))
    stride = max(1, 100_000_000 // len(mdp.reward))  # in rounds, to let an interrupt through
    for done in range(0, mdp.time_limit, stride):
        solver_loops.best_within(rows_of(mdp), V, Q, min(stride, mdp.time_limit - done))
    return _from_start(mdp, V)


def shared_ties(Q: np.ndarray, ties: int = solver_loops.SHARED) -> np.ndarray:
    """(S, A) probabilities, equal among the best actions of each row, or 1 for one of them."""
    policy = np.empty_like(Q)
    solver_loops.share_ties(Q, policy, ties)
    return policy


def return_of(mdp: MDP, policy: np.ndarray) -> float:
    """The return of (S, A) probabilities. With no time limit it may be ±inf, or NaN for both."""
    chain = solver_loops.chain(rows_of(mdp), policy, mdp.start, mdp.time_limit or mdp.n_states)
    value = solver_loops.return_within(chain, mdp.start, mdp.time_limit or 0, NEVER)
    return _unlimited(mdp, policy) if np.isnan(value) else value


def greedy_returns(mdp: MDP, tables: np.ndarray, ties: int, stop: np.ndarray) -> np.ndarray:
    """`return_of` the greedy policy of each of several Q tables."""
    limit = mdp.time_limit or 0
    returns = solver_loops.greedy_within(rows_of(mdp), tables, ties, mdp.start, limit, stop)
    for i in np.flatnonzero(np.isnan(returns)):
        returns[i] = _unlimited(mdp, shared_ties(tables[i], ties))
    return returns


def reachable(mdp: MDP, policy: np.ndarray | None = None) -> np.ndarray:
    """(S,) booleans: the states in which a policy, or any agent, can find itself having to act."""
    policy = np.ones((mdp.n_states, mdp.n_actions)) if policy is None else policy
    states = solver_loops.chain(rows_of(mdp), policy, mdp.start, mdp.n_states).states
    found = np.zeros(mdp.n_states, bool)
    found[states] = True
    return found


def term_sizes(mdp: MDP, V: np.ndarray, gamma: float) -> np.ndarray:
    """The size of the terms in each action's value. They may cancel, but their rounding stays."""
    rewards = mdp.probability * abs(np.nan_to_num(mdp.reward, neginf=0))
    rows = rows_of(mdp)._replace(reward=np.add.reduceat(rewards, mdp.first[:-1]))
    return _backup(rows, abs(np.nan_to_num(V, neginf=0)), gamma)


def _unlimited(mdp: MDP, policy: np.ndarray) -> float:
    """A policy's return with no time limit, where `return_within` could not tell."""
    return _from_start(mdp, _values(mdp, policy, 1.0, mdp.start))


def _from_start(mdp: MDP, V: np.ndarray) -> float:
    starts = mdp.start > 0
    with np.errstate(invalid="ignore"):
        return float((mdp.start[starts] * V[starts]).sum())


def _backup(rows: solver_loops.Rows, V: np.ndarray, gamma: float) -> np.ndarray:
    Q = np.empty((len(V), len(rows.reward) // len(V)))
    solver_loops.backup(rows, V, gamma, Q)
    return Q


def _policy_iteration(mdp: MDP, policy: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    states = np.arange(mdp.n_states)
    tried = set()
    while True:
        tried.add(hash(policy.tobytes()))
        V = _values(mdp, np.eye(mdp.n_actions)[policy], gamma, np.ones(mdp.n_states))
        if not (np.inf > V).all():
            raise ValueError(UNBOUNDED)
        Q = _backup(rows_of(mdp), V, gamma)
        size = term_sizes(mdp, V, gamma)
        better = Q.max(axis=1) > Q[states, policy] + 1e-12 * size[states, policy]
        improved = np.where(better, Q.argmax(axis=1), policy)
        if hash(improved.tobytes()) in tried:
            return Q, policy
        policy = improved


def _values(mdp: MDP, policy: np.ndarray, gamma: float, start: np.ndarray) -> np.ndarray:
    """A policy's values with no time limit, in the states that it can reach from `start`."""
    chain = solver_loops.chain(rows_of(mdp), policy, start, mdp.n_states)
    states, reward, begin, target, chance = chain
    entries = gamma * chance, target.astype(int), begin.astype(int)
    moves = scipy.sparse.csr_array(entries, shape=(len(states), len(states)))
    values = np.zeros(len(states))
    unknown = np.ones(len(states), bool)
    if gamma == 1:
        can_end = np.logical_or.reduceat(mdp.terminated, mdp.first[:-1]).reshape(policy.shape)
        values, unknown = _endless(moves, reward, (can_end * policy).any(axis=1)[states])
    if unknown.any():
        system = scipy.sparse.eye_array(unknown.sum()) - moves[unknown][:, unknown]
        values[unknown] = scipy.sparse.linalg.spsolve(system.tocsc(), reward[unknown])
    V = np.zeros(mdp.n_states)
    V[states] = values
    return V


def _endless(
    moves: "scipy.sparse.csr_array", reward: np.ndarray, can_end: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The undiscounted values that endless loops decide, and a mask of the states left over.

    A trap is a set of states that is never left. It is worth 0 if it pays nothing, and otherwise
    ±inf by the sign of its average reward, as is every state that can fall into it.
    """
    sparse = scipy.sparse
    _, group = sparse.csgraph.connected_components(moves, connection="strong")
    source, target = moves.nonzero()
    leaving = source[group[source] != group[target]]
    trapped = ~np.isin(group, [*group[can_end], *group[leaving]])
    gains = trapped & np.isin(group, group[reward > 0])
    losses = trapped & np.isin(group, group[reward < 0])
    for mixed in np.unique(group[gains & losses]):
        inside = group == mixed
        # Solve reward = average + h − moves @ h, with the first h fixed at 0.
        system = (sparse.eye_array(inside.sum()) - moves[inside][:, inside]).tolil()
        system[:, 0] = 1
        average = sparse.linalg.spsolve(system.tocsc(), reward[inside])[0]
        average /= abs(reward[inside]).max()
        gains[inside] = average > -TIE
        losses[inside] = average < TIE
    values = np.zeros(len(reward))
    for trap, value in (gains, np.inf), (losses, -np.inf):
        if trap.any():
            steps = sparse.csgraph.dijkstra(moves.T, indices=np.flatnonzero(trap), min_only=True)
            with np.errstate(invalid="ignore"):
                values[steps < np.inf] += value
    return values, ~trapped & (values == 0)
