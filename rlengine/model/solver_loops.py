"""The inner loops of the exact answers, compiled. `solving` says what they are for."""

from typing import NamedTuple

import numpy as np

from rlengine.model.mdp import MDP
from rlengine.support.kernels import kernel

Array = np.ndarray
QUICK = 100
SHARED, FIRST, LAST = range(3)  # the ways to break a tie


class Rows(NamedTuple):
    """What planning needs of an `MDP`: where each row leads if it goes on, and what it pays."""

    first: Array
    after: Array
    onward: Array
    reward: Array


class Chain(NamedTuple):
    """A Markov chain: some states, the starts first, and their rewards.

    The moves that do not end the episode are the row starts, columns and values of a sparse matrix
    over positions in that list.
    """

    states: Array
    reward: Array
    begin: Array
    target: Array
    chance: Array


def rows_of(mdp: MDP) -> Rows:
    return Rows(mdp.first, mdp.next_state, mdp.onward, mdp.expected_reward)


@kernel
def backup(rows: Rows, V: Array, gamma: float, Q: Array) -> None:
    """Fill Q with the value of each action, followed by V."""
    first, after, onward, reward = rows
    flat = Q.reshape(-1)
    for row in range(len(reward)):
        ahead = 0.0
        for i in range(first[row], first[row + 1]):
            if onward[i]:  # V may be −inf
                ahead += onward[i] * V[after[i]]
        flat[row] = reward[row] + gamma * ahead


@kernel
def best_within(rows: Rows, V: Array, Q: Array, steps: int) -> None:
    """Fill V with the most that can be expected in so many steps."""
    for _ in range(steps):
        backup(rows, V, 1.0, Q)
        changed = False
        for state in range(len(V)):
            top = Q[state, 0]
            for value in Q[state]:
                top = max(top, value)
            changed |= top != V[state]
            V[state] = top
        if not changed:
            return


@kernel
def share_ties(Q: Array, policy: Array, ties: int) -> None:
    """Fill the policy with equal shares for each state's best actions, or all for one of them."""
    for state in range(len(Q)):
        top, count = -np.inf, 0
        for action in range(Q.shape[1]):
            top = max(top, Q[state, action])
        for action in range(Q.shape[1]):
            count += Q[state, action] == top
        share = 1 / count
        for action in range(Q.shape[1]):
            policy[state, action] = share * (Q[state, action] == top)
        if ties != SHARED:
            before = 0 if ties == FIRST else count - 1  # the best actions before the chosen one
            for action in range(Q.shape[1]):
                is_best = Q[state, action] == top
                policy[state, action] = is_best and before == 0
                before -= is_best


@kernel
def chain(rows: Rows, policy: Array, start: Array, steps: int) -> Chain:
    """That of a policy, on the states that it can reach from `start` in so many steps."""
    first, after, onward, reward = rows
    n_states, n_actions = policy.shape
    states = np.empty(n_states, np.uint32)
    place = np.full(n_states, -1)  # of each state in `states`
    gain = np.zeros(n_states)
    begin = np.zeros(n_states + 1, np.uint32)
    target = np.empty(len(after), np.uint32)
    chance = np.empty(len(after))
    slot = np.full(n_states, -1)  # of the latest move to each state
    found = moves = here = 0
    for state in range(n_states):
        if start[state] > 0:
            states[found], place[state] = state, found
            found += 1
    level_end = found
    while here < found:
        if here == level_end:
            steps, level_end = steps - 1, found
        for action in range(n_actions if steps > 0 else 0):
            share, row = policy[states[here], action], states[here] * n_actions + action
            if share > 0:
                gain[here] += share * reward[row]
                for i in range(first[row], first[row + 1]):
                    if onward[i]:
                        there = after[i]
                        if place[there] < 0:
                            states[found], place[there] = there, found
                            found += 1
                        if slot[there] < begin[here]:  # moves to one state are merged
                            slot[there], target[moves], chance[moves] = moves, place[there], 0.0
                            moves += 1
                        chance[slot[there]] += share * onward[i]
        here += 1
        begin[here] = moves
    return Chain(states[:found], gain[:found], begin[: found + 1], target[:moves], chance[:moves])


@kernel
def return_within(followed: Chain, start: Array, steps: int, stop: Array) -> float:
    """The expected return in so many steps of a chain, whose rewards are overwritten.

    0 steps means no limit, and gives NaN unless all rewards are over within `QUICK` steps.
    Another thread can end a long wait by setting `stop[0]`.
    """
    states, due, begin, target, chance = followed
    weights = np.empty(len(due))  # of the starts, which come first
    n_starts, negligible = 0, 0.0
    for i in range(len(due)):
        weights[i] = start[states[i]]
        n_starts += weights[i] > 0
        negligible = max(negligible, 1e-11 * abs(due[i]))
    # After t rounds, `due` holds the reward that each state can expect t steps later.
    later = np.empty(len(due))
    if negligible == np.inf:  # the policy takes an action that is not allowed
        return -np.inf
    total = 0.0
    change = np.inf
    for left in range(steps or QUICK, 0, -1):
        if stop[0]:
            raise InterruptedError
        expected = 0.0
        for i in range(n_starts):
            expected += weights[i] * due[i]
        if steps and change * left * left <= negligible:  # changes never grow, so this bounds it
            return total + left * expected
        if change == 0 and not steps:
            return np.nan if due.any() else total
        total, change = total + expected, 0.0
        for i in range(len(due)):
            value = 0.0
            for move in range(begin[i], begin[i + 1]):
                value += chance[move] * due[target[move]]
            later[i], change = value, max(change, abs(value - due[i]))
        due, later = later, due
    return total if steps else np.nan


@kernel
def greedy_within(
    rows: Rows, tables: Array, ties: int, start: Array, steps: int, stop: Array
) -> Array:
    """`return_within` for the greedy policy of each Q table."""
    returns, policy = np.empty(len(tables)), np.empty(tables.shape[1:])
    for i in range(len(tables)):
        share_ties(tables[i], policy, ties)
        followed = chain(rows, policy, start, steps or len(start))
        returns[i] = return_within(followed, start, steps, stop)
    return returns


@kernel
def outwards(rows: Rows, n_states: int) -> Array:
    """All states, by their distance from the best reward. Values spread in that order."""
    first, after, _, reward = rows
    n_actions = len(reward) // n_states
    best = reward.max()
    # The states that lead to state s are `sources[begin[s] : begin[s + 1]]`, once this is filled.
    begin = np.zeros(n_states + 2, np.int64)
    sources = np.empty(len(after), np.uint32)
    for state in after:
        begin[state + 2] += 1
    begin = np.cumsum(begin)
    order = np.empty(n_states, np.uint32)
    seen = np.zeros(n_states, np.bool_)
    found = 0
    for state in range(n_states):
        for row in range(state * n_actions, (state + 1) * n_actions):
            if reward[row] == best and not seen[state]:
                order[found], seen[state], found = state, True, found + 1
            for i in range(first[row], first[row + 1]):
                sources[begin[after[i] + 1]] = state
                begin[after[i] + 1] += 1
    here = 0
    while here < found:
        for i in range(begin[order[here]], begin[order[here] + 1]):
            if not seen[sources[i]]:
                order[found], seen[sources[i]], found = sources[i], True, found + 1
        here += 1
    for state in range(n_states):
        if not seen[state]:
            order[found], found = state, found + 1
    return order


@kernel
def renumbered(rows: Rows, order: Array) -> Rows:
    """The rows with their states in this order, so that a pass reads memory from front to back."""
    first, after, onward, reward = rows
    n_actions, number = len(reward) // len(order), np.empty_like(order)
    for k in range(len(order)):
        number[order[k]] = k
    new = Rows(
        np.zeros_like(first), np.empty_like(after), np.empty_like(onward), np.empty_like(reward)
    )
    done = moves = np.uint32(0)
    for state in order:
        for row in range(state * n_actions, (state + 1) * n_actions):
            for i in range(first[row], first[row + 1]):
                new.after[moves] = number[after[i]]
                new.onward[moves] = onward[i]
                moves += np.uint32(1)
            new.reward[done] = reward[row]
            new.first[done + 1] = moves
            done += np.uint32(1)
    return new


@kernel
def improve_values(rows: Rows, V: Array, gamma: float, tolerance: float, repeats: int) -> bool:
    """One round of modified policy iteration, in place. True if no value moved, for its size.

    A pass of best backups is followed by `repeats` cheap ones, of only the states that moved
    and only their best action. A state's moves to itself are summed as a geometric series.
    """
    first, after, onward, reward = rows
    n_actions = len(reward) // len(V)
    # The `count` states that moved, and their best actions' rewards and moves as a sparse matrix.
    count = 0
    moved = np.empty(len(V), np.uint32)
    gain = np.empty(len(V))
    begin = np.zeros(len(V) + 1, np.uint32)
    target = np.empty(len(after), np.uint32)
    weight = np.empty(len(after))
    for state in range(len(V)):
        top, best, series = -np.inf, 0, 1.0
        for row in range(state * n_actions, (state + 1) * n_actions):
            ahead = stay = 0.0
            for i in range(first[row], first[row + 1]):
                if after[i] == state:
                    stay += onward[i]
                else:
                    ahead += onward[i] * V[after[i]]
            scale = 1 / (1 - gamma * stay)
            q = scale * (reward[row] + gamma * ahead)
            if q > top:
                top, best, series = q, row, scale
        if abs(top - V[state]) > tolerance * abs(top):
            end = begin[count]
            for i in range(first[best], first[best + 1]):
                target[end] = after[i]
                weight[end] = gamma * series * onward[i] * (after[i] != state)
                end += np.uint32(1)
            moved[count] = state
            gain[count] = series * reward[best]
            begin[count + 1] = end
            count += 1
        V[state] = top
    for _ in range(repeats):
        for k in range(count):
            value = gain[k]
            for move in range(begin[k], begin[k + 1]):
                value += weight[move] * V[target[move]]
            V[moved[k]] = value
    return count == 0
