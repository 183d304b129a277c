"""Reading a transition table `P`, as people write them, into checked arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

# P[state][action] = [(probability, next_state, reward, terminated), ...], in lists or dictionaries.
P = Mapping[int, Any] | Sequence[Any]
Entry = tuple[float, int, float, bool]
ENTRY = np.dtype([("p", float), ("next", float), ("reward", float), ("terminated", bool)])
SINGLE_PRECISION = 2e-6  # how far from 1 the sum of probabilities in float32 may be


class NotATable(ValueError):
    """The value does not have the form of a table."""


class Table(NamedTuple):
    """The last five fields of an `MDP`, which explains them."""

    first: np.ndarray
    probability: np.ndarray
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray

    def entries(self, row: int) -> list[Entry]:
        part = slice(self.first[row], self.first[row + 1])
        columns = self.probability, self.next_state, self.reward, self.terminated
        found = list(zip(*(column[part].tolist() for column in columns), strict=True))
        return [] if found[0][2] == -np.inf else found


def _items(listing: P) -> list[tuple[int, Any]]:
    return list(listing.items() if isinstance(listing, Mapping) else enumerate(listing))


def rows_of(table: P) -> dict[tuple[int, int], Sequence[Entry]]:
    """The outcomes of each state and action that has any."""
    try:
        return {
            (state, action): outcomes
            for state, actions in _items(table)
            for action, outcomes in _items(() if actions is None else actions)
            if len(outcomes)
        }
    except TypeError as error:
        raise _not_a_table(error) from error


def _not_a_table(error: Exception) -> NotATable:
    return NotATable(
        "P[state][action] must be a list of (probability, next_state, reward, terminated), with "
        f"states and actions numbered from 0, but reading it gave {error!r}."
    )


def shape_of(table: P) -> tuple[int, int]:
    """The number of states and of actions of a table that comes without an environment."""
    rows = rows_of(table)
    try:
        states = [state for state, _ in _items(table)]
        states += [outcome[1] for outcomes in rows.values() for outcome in outcomes]
        return int(max(states)) + 1, int(max(action for _, action in rows)) + 1
    except (LookupError, TypeError, ValueError) as error:
        raise _not_a_table(error) from error


def read(table: P, n_states: int, n_actions: int) -> Table:
    """Check a table. A state without actions ends the episode; a missing action is forbidden."""
    try:  # a full table, which is the common case and may be large
        listed = [table[state][action] for state in range(n_states) for action in range(n_actions)]
        return _arrays(np.arange(len(listed)), listed, n_states, n_actions)
    except (LookupError, TypeError):
        return from_rows(rows_of(table), n_states, n_actions)


def from_rows(
    rows: Mapping[tuple[int, int], Sequence[Entry]], n_states: int, n_actions: int
) -> Table:
    """`read`, for the outcomes of each state and action that has any."""
    try:
        pairs = sorted(rows)
        numbers = np.ravel_multi_index(tuple(np.array(pairs).T), (n_states, n_actions))
    except (TypeError, ValueError) as error:
        raise _not_a_table(error) from error
    return _arrays(numbers, [rows[pair] for pair in pairs], n_states, n_actions)


def _arrays(
    numbers: np.ndarray, rows: list[Sequence[Entry]], n_states: int, n_actions: int
) -> Table:
    try:
        flat = np.array([tuple(outcome) for row in rows for outcome in row], ENTRY)
        row_of = np.repeat(numbers, [len(row) for row in rows])
    except (TypeError, ValueError) as error:
        raise _not_a_table(error) from error
    if flat.ndim != 1:
        raise _not_a_table(ValueError(f"outcomes of shape {flat.shape}"))
    if not len(flat):
        raise ValueError("P lists no outcomes at all.")
    after = flat["next"]
    outside = ~((after >= 0) & (after < n_states) & (after == np.round(after)))
    # Tables often give −1, or one more than the last state, as the state after the end.
    after[outside] = row_of[outside] // n_actions
    total = np.bincount(row_of, flat["p"], n_states * n_actions)
    _refuse_faults(flat, row_of, total, outside, n_states, n_actions)
    inexact = abs(total[row_of] - 1) > 1e-9
    flat["p"][inexact] /= total[row_of[inexact]]
    possible = flat["p"] > 0
    if not possible.all():
        flat, row_of = flat[possible], row_of[possible]
    if not total.all():
        flat, row_of = _with_gaps_filled(flat, row_of, total.reshape(n_states, n_actions) > 0)
    # Unsigned indices spare compiled code the test for negative ones.
    first = np.searchsorted(row_of, np.arange(n_states * n_actions + 1)).astype(np.uint32)
    after = flat["next"].astype(np.uint32)
    return Table(first, flat["p"].copy(), after, flat["reward"].copy(), flat["terminated"].copy())


def _refuse_faults(
    flat: np.ndarray,
    row_of: np.ndarray,
    total: np.ndarray,
    outside: np.ndarray,
    n_states: int,
    n_actions: int,
) -> None:
    faults = {
        "has a negative or NaN probability. Each must be between 0 and 1": ~(flat["p"] >= 0),
        "has probabilities that sum to {total:.7g}, and they must sum to 1. If a tail was cut "
        "off, give its probability to the last outcome": abs(total[row_of] - 1) > SINGLE_PRECISION,
        f"has a next state outside 0 to {n_states - 1}": outside & ~flat["terminated"],
        "has a reward that is not a finite number": ~np.isfinite(flat["reward"]),
    }
    for fault, found in faults.items():
        if found.any():
            row = row_of[found.argmax()]
            state, action = divmod(row, n_actions)
            raise ValueError(f"P[{state}][{action}] {fault.format(total=total[row])}.")


def _with_gaps_filled(
    flat: np.ndarray, row_of: np.ndarray, listed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One last step for each missing row: worth −inf, or 0 in a state that has no actions."""
    has_actions = np.asarray(listed.any(axis=1))
    flat["terminated"] |= ~has_actions[flat["next"].astype(int)]
    missing = np.flatnonzero(~listed)
    states = missing // listed.shape[1]
    fillers = np.zeros(len(missing), ENTRY)
    fillers["p"] = 1
    fillers["next"] = states
    fillers["reward"] = np.where(has_actions[states], -np.inf, 0)
    fillers["terminated"] = True
    row_of = np.concatenate([row_of, missing])
    order = np.argsort(row_of, kind="stable")
    return np.concatenate([flat, fillers])[order], row_of[order]


def checked_start(stated: object, n_states: int) -> np.ndarray:
    """An environment's `initial_state_distrib`."""
    start = np.array(stated, float)
    if (
        start.shape != (n_states,)
        or not (start >= 0).all()
        or abs(start.sum() - 1) > SINGLE_PRECISION
    ):
        raise ValueError(
            f"The start distribution, initial_state_distrib, must be {n_states} probabilities "
            f"that sum to 1, but has {start.size} that sum to {start.sum():g}. "
            "On a map, mark at least one start tile S."
        )
    return start if abs(start.sum() - 1) < 1e-9 else start / start.sum()
