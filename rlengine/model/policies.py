"""Policies and tables of values, in the forms that people have them, as arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rlengine.interface import environments, spaces
from rlengine.interface.environments import Info, Observation, checked_reset, checked_step
from rlengine.model.drawing import refuse_draws

# By state: an array, a dictionary or a function. A state is its number, or the observation itself.
ByState = ArrayLike | Mapping[Any, Any] | Callable[[Any], Any]
TOLERANCE = 1e-6  # for the sum of the probabilities


class ActionShares(dict[Any, np.ndarray]):
    """A policy as a dictionary of probabilities. In a state that it lacks, all actions tie."""


def _is_number(key: object) -> bool:
    return isinstance(key, int | np.integer)


def by_number(values: Mapping[Any, Any], space: gym.Space) -> dict[int, Any]:
    """A dictionary by the number of each state. Its keys may be observations, or their entries."""
    numbering = spaces.numbering(space)
    state_of = spaces.state_reader(space)
    found = {}
    for key, value in values.items():
        if _is_number(key) and not isinstance(space, gym.spaces.Discrete) and key < numbering.size:
            found[int(key)] = value
        elif isinstance(key, tuple) and isinstance(space, gym.spaces.Dict):
            found[state_of(dict(zip(space.keys(), key, strict=False)))] = value
        else:
            found[state_of(key)] = value
    return found


def called_on(
    function: Callable[[Any], Any], space: gym.Space, states: Iterable[int]
) -> dict[int, Any]:
    """A function's value for each of these states, given the observation or else the number."""
    value_of = spaces.numbering(space).value_of
    try:
        return {state: function(value_of(state)) for state in states}
    except (LookupError, TypeError):
        if spaces.is_numbered(space):
            raise
    return {state: function(state) for state in states}


def as_values(values: ByState, space: gym.Space, states: Iterable[int]) -> np.ndarray:
    """One number for each state, NaN where a dictionary has none. A function is asked `states`."""
    if callable(values):
        known = called_on(values, space, states)
    elif isinstance(values, Mapping):
        known = by_number(values, space)
    else:
        return np.asarray(values)
    if any(np.ndim(value) for value in known.values()):
        raise ValueError("values needs one number for each state. For action values, take the max.")
    array = np.full(spaces.numbering(space).size, np.nan)
    array[list(known)] = list(known.values())
    return array


def rows_by_state(Q: Mapping[Any, Any]) -> dict[Any, np.ndarray]:
    """A dictionary's action values as a row for each state. Those that it lacks are −inf.

    Except in a `defaultdict`, whose missing entries have its default, as they had for the agent.
    """
    if not Q:
        raise ValueError("Q is an empty dictionary, so it has no states or actions.")
    nested: dict[Any, Any] = dict(Q)
    default = None
    if all(np.ndim(value) == 0 and not isinstance(value, Mapping) for value in Q.values()):
        if not all(isinstance(key, tuple) and len(key) > 1 and _is_number(key[-1]) for key in Q):
            raise ValueError(
                "A dictionary Q holds a row for each state, or has keys (state, action)."
            )
        nested, default = {}, getattr(Q, "default_factory", None)
        for (*state, action), value in Q.items():
            nested.setdefault(state[0] if len(state) == 1 else tuple(state), {})[action] = value
    listed = {
        s: row if isinstance(row, Mapping) else dict(enumerate(row)) for s, row in nested.items()
    }
    if not all(_is_number(action) for row in listed.values() for action in row):
        raise ValueError("The actions in Q must be the environment's numbers, not names.")
    n_actions = 1 + max(action for row in listed.values() for action in row)
    rows = {}
    for state, row in listed.items():
        missing = getattr(row, "default_factory", default)
        rows[state] = np.full(n_actions, missing() if missing else -np.inf, float)
        rows[state][list(row)] = list(row.values())
    return rows


def as_probabilities(
    policy: ByState,
    space: gym.Space,
    allowed: np.ndarray,
    states: Sequence[int] | None = None,
    first_action: int = 0,
) -> np.ndarray:
    """A policy as checked (S, A) probabilities. A row is all 0 where the policy says nothing.

    `allowed` is (S, A) booleans. A function is asked about `states`, or about all of them.
    Actions are the environment's own, which count from `first_action`.
    """
    n_states, n_actions = allowed.shape
    if callable(policy):
        states = range(n_states) if states is None else states
        refuse_draws(
            lambda: policy, lambda each, state: called_on(each, space, [state])[state], states
        )
        known = called_on(policy, space, states)
    elif isinstance(policy, Mapping):
        known = by_number(policy, space)
        if default := getattr(policy, "default_factory", None):
            known = dict.fromkeys(range(n_states), default()) | known
    else:
        return _from_array(np.asarray(policy), n_states, n_actions, first_action)
    table = np.zeros(allowed.shape)
    if isinstance(policy, ActionShares):
        table = allowed / allowed.sum(axis=1, keepdims=True)
    by_shape: dict[tuple[int, ...], dict[int, Any]] = {}  # so that many are checked at once
    for state, choice in known.items():
        if isinstance(choice, Mapping):
            choice = [choice.get(first_action + action, 0) for action in range(n_actions)]
        if choice is not None:
            by_shape.setdefault(np.shape(choice), {})[state] = choice
    for choices in by_shape.values():
        listed, rows = list(choices), np.array(list(choices.values()))
        if isinstance(policy, ActionShares):
            rows = np.pad(rows, [(0, 0), (0, max(n_actions - rows.shape[1], 0))]) * allowed[listed]
            rows = np.where(rows.any(axis=1, keepdims=True), rows, table[listed])
            rows = rows / rows.sum(axis=1, keepdims=True)
        table[listed] = _from_array(rows, len(listed), n_actions, first_action)
    return table


def shares_by_observation(policy: ByState, env: gym.Env) -> Callable[[Observation], np.ndarray]:
    """A function from an observation to each action's probability under the policy."""
    n_actions = spaces.numbering(env.action_space, "action").size
    space, first = env.observation_space, spaces.first_of(env.action_space)
    if callable(policy):  # it needs no table, so the observations may even be continuous
        only = gym.spaces.Discrete(1)

        def asked(observation: Observation) -> np.ndarray:
            try:
                choice = policy(observation)
            except (LookupError, TypeError):
                state = spaces.state_reader(space)(observation)
                choice = called_on(policy, space, [state])[state]
            return as_probabilities({0: choice}, only, np.ones((1, n_actions)), None, first)[0]

        return asked
    if spaces.size_of(space) is None:
        raise TypeError(
            "With continuous observations the policy must be a function of the observation, such "
            "as lambda observation: policy(runs.Q[0], observation)."
        )
    table = as_probabilities(policy, space, np.ones(spaces.table_shape(env), bool), None, first)
    state_of = spaces.state_reader(space)

    def looked_up(observation: Observation) -> np.ndarray:
        shares = table[state_of(observation)]
        if not shares.any():
            raise ValueError(f"The policy reaches {observation!r}, and has no action for it.")
        return shares

    return looked_up


def chooser(
    policy: ByState, env: gym.Env, rng: np.random.Generator
) -> Callable[[Observation, Info], Any]:
    """A function that gives the policy's action. Any function may answer with actions itself."""
    if callable(policy) and not isinstance(env.action_space, gym.spaces.Discrete):
        return lambda observation, info: policy(observation)
    shares_at = shares_by_observation(policy, env)
    action_of = spaces.numbering(env.action_space, "action").value_of
    return lambda observation, info: action_of(draw(shares_at(observation), rng))


def _from_array(policy: np.ndarray, n_states: int, n_actions: int, first: int) -> np.ndarray:
    actions = first + np.arange(n_actions)
    if policy.shape == (n_states,):
        if not np.isin(policy, actions).all():
            raise ValueError(
                f"A policy's actions must be integers from {first} to {actions[-1]}, as the "
                "environment takes them. For a table of action values, pass rlkit.greedy(Q)."
            )
        return (policy[:, None] == actions).astype(float)
    if policy.shape != (n_states, n_actions):
        raise ValueError(
            f"A policy must be {n_states} actions or ({n_states}, {n_actions}) probabilities, "
            f"got shape {policy.shape}."
        )
    policy = np.ascontiguousarray(policy, float)
    silent = unknown_rows(policy)[:, None]
    total = np.where(silent, 1, policy.sum(axis=1, keepdims=True))
    policy = np.where(silent, 0, policy)
    if not ((policy >= 0).all() and np.allclose(total, 1, rtol=0, atol=1e-6)):
        raise ValueError(
            "Each row of a policy must be probabilities that sum to 1. "
            "For a table of action values, pass rlkit.greedy(Q)."
        )
    return policy / total


def unknown_rows(table: np.ndarray) -> np.ndarray:
    """Which rows are all NaN, as `solve` leaves them. If all rows are, that is a fault instead."""
    blank = np.isnan(table).all(axis=1)
    return blank & ~blank.all()


class Move(NamedTuple):
    """One step of a roll-out."""

    action: int
    observation: Observation
    reward: float
    terminated: bool
    truncated: bool


def roll_out(
    env: gym.Env,
    choose: Callable[[Observation, Info], Any],
    most_steps: int,
    seed: int | None = None,
) -> tuple[Observation, Iterator[Move]]:
    """Reset, and return the first observation and the moves, which are made as they are read."""
    first, info = checked_reset(env, seed)

    def moves(observation: Observation, info: Info) -> Iterator[Move]:
        for _ in range(most_steps):
            action = choose(observation, info)
            observation, reward, terminated, truncated, info = checked_step(env, action)
            yield Move(action, observation, float(reward), terminated, truncated)
            if terminated or truncated:
                return

    return first, moves(first, info)


def whole_return(env: gym.Env, choose: Callable[[Observation, Info], Any]) -> float:
    """The return of one episode, which must end."""
    longest = environments.time_limit(env) or environments.LONGEST_EPISODE
    total = 0.0
    for move in roll_out(env, choose, longest)[1]:
        total += move.reward
    if not (move.terminated or move.truncated):
        raise environments.EndlessEpisodeError(environments.ENDLESS)
    return total


def draw(probabilities: ArrayLike, rng: np.random.Generator) -> int:
    """An index, drawn from one uniform number as Gymnasium's toy-text environments draw it."""
    cumulative = np.add.accumulate(probabilities, dtype=float)
    return int((cumulative > rng.random()).argmax())


def shares_of(choice: object, n_actions: int) -> np.ndarray:
    """What a policy returned, an action or each action's probability, as the latter."""
    if isinstance(choice, int | np.integer | np.bool_) and 0 <= choice < n_actions:
        return (np.arange(n_actions) == choice).astype(float)
    shares = np.asarray(choice)
    if shares.shape == (n_actions,) and shares.dtype.kind in "biuf":
        if shares.min() >= 0 and abs(shares.sum() - 1) <= TOLERANCE:
            return shares.astype(float)
        if np.isnan(shares).any():
            raise ValueError(
                f"The scored policy returned {choice!r}. In a softmax, subtract the largest "
                "preference before np.exp. If the weights have diverged, lower the step size."
            )
    raise ValueError(
        f"The scored policy must return an action from 0 to {n_actions - 1}, or {n_actions} "
        f"probabilities that sum to 1, got {choice!r}. For action values q, return "
        "(q == q.max()) / (q == q.max()).sum()."
    )
