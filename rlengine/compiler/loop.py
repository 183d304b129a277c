"""The compiled loops around a student's function. `building` makes a copy of one for each.

`play` trains with an algorithm. `test` and `tabulate` score its policy. A function that only raises
`NotImplementedError` exists in compiled code alone, where `by_types` picks its body.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import carray, float64, int64, types, uint64
from numba.extending import register_jitable
from numba.types import Type

from rlengine.compiler import rng
from rlengine.compiler.intrinsics import (
    INNER,
    Implementation,
    Native,
    as_pointers,
    borrow,
    by_types,
    inline,
    is_a,
    scratch,
)
from rlengine.compiler.numpy_idioms import equal_places, first_largest, largest
from rlengine.compiler.simulator import LENGTH, LONGEST, Rules, Space, simulator_of
from rlengine.model.policies import TOLERANCE
from rlengine.model.solver_loops import FIRST, LAST, SHARED
from rlengine.runs import settings
from rlengine.runs.settings import Timetable

Arrays = tuple[np.ndarray, ...]
ramp = inline(settings.ramp)

# Each copy of a loop is compiled with its own values of these. `call` is from `source_of_call`.
N_ACTIONS = 0
call: Callable[..., object]


class Progress(NamedTuple):
    """A run as `play` takes it. It fills in the arrays."""

    Q: np.ndarray
    words: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    episode: int
    steps: int


class Moments(NamedTuple):
    """Q at some checkpoints. The settings are those of these episodes, after so many steps."""

    tables: np.ndarray
    episodes: np.ndarray
    steps: np.ndarray


def play(
    rules: Rules,
    timetable: Timetable,
    run: Progress,
    arrays: Arrays,
    stops: np.ndarray,
    tables: np.ndarray,
) -> int:
    """Play on, copy Q to a row of `tables` at each of the `stops`, and return the steps in all."""
    chance, agent, sampler = scratch(uint64), scratch(uint64), scratch(uint64)
    _load(run.words, chance, agent, sampler)
    now, total = scratch(int64), scratch(float64)
    env = simulator_of(rules, Space(N_ACTIONS, sampler), chance, now, total, scratch(float64))
    Q = borrow(run.Q)
    numbers = borrow(timetable)
    memory = borrow(arrays)
    episode = run.episode
    steps = run.steps
    for k in range(len(stops)):
        while episode < stops[k]:
            now[LENGTH] = now[LONGEST] = 0
            total[0] = 0.0
            call(env, Q, rng.Rng(agent), memory, numbers, episode, steps)  # noqa: F821
            if not now[LENGTH] or total[0] == -np.inf:
                raise RuntimeError("no step, or one that is not allowed")
            run.returns[episode] = total[0]
            run.lengths[episode] = now[LENGTH]
            episode += 1
            steps += now[LENGTH]
        _copy(Q, tables[k])
    _save(run.words, chance, agent, sampler)
    return steps


def test(
    rules: Rules,
    timetable: Timetable,
    moments: Moments,
    arrays: Arrays,
    words: np.ndarray,
    episodes: int,
    scores: np.ndarray,
) -> None:
    """Fill in the policy's mean return at each moment, with that moment's `words` as streams."""
    chance, agent, sampler = scratch(uint64), scratch(uint64), scratch(uint64)
    now, total = scratch(int64), scratch(float64)
    env = simulator_of(rules, Space(N_ACTIONS, sampler), chance, now, total, scratch(float64))
    numbers = borrow(timetable)
    memory = borrow(arrays)
    shares = np.empty(N_ACTIONS)
    for k in range(len(scores)):
        _load(words[k], chance, agent, sampler)
        Q = borrow(moments.tables)[k]
        episode, steps = moments.episodes[k], moments.steps[k]
        total[0] = 0.0
        for _ in range(episodes):
            now[LENGTH] = 0
            observation = env.reset()[0]  # type: ignore[attr-defined]
            over = False
            while not over:
                choice = call(Q, observation, memory, numbers, episode, steps)  # noqa: F821
                action = _action(choice, shares, agent)
                observation, _, terminated, truncated, _ = env.step(action)  # type: ignore[attr-defined]
                over = terminated or truncated
        scores[k] = total[0] / episodes


def tabulate(
    timetable: Timetable, moments: Moments, arrays: Arrays, states: np.ndarray, shares: np.ndarray
) -> None:
    """Fill in `shares`, (moments, states, A), with the policy's probabilities."""
    numbers = borrow(timetable)
    memory = borrow(arrays)
    for k in range(len(shares)):
        Q = borrow(moments.tables)[k]
        episode, steps = moments.episodes[k], moments.steps[k]
        for i in range(len(states)):
            choice = call(Q, states[i], memory, numbers, episode, steps)  # noqa: F821
            _write_shares(choice, borrow(shares)[k, i])


@inline
def _load(words: np.ndarray, chance: Native, agent: Native, sampler: Native) -> None:
    for i in range(rng.WORDS):
        chance[i], agent[i], sampler[i] = words[0, i], words[1, i], words[2, i]


@inline
def _save(words: np.ndarray, chance: Native, agent: Native, sampler: Native) -> None:
    for i in range(rng.WORDS):
        words[0, i], words[1, i], words[2, i] = chance[i], agent[i], sampler[i]


@register_jitable(**INNER)
def _copy(Q: np.ndarray, row: np.ndarray) -> None:
    for i in range(Q.size):
        row[i] = Q.flat[i]


def _write_shares(choice: object, shares: np.ndarray) -> None:
    """`policies.shares_of`, written into a row."""
    raise NotImplementedError


def _action(choice: object, shares: np.ndarray, agent: Native) -> int:
    """An action drawn as the scoring in Python draws it."""
    raise NotImplementedError


@by_types(_write_shares)
def _shares_written(choice: Type, shares: Type) -> Implementation:
    def certain(choice: int, shares: np.ndarray) -> None:
        if not 0 <= choice < len(shares):
            raise ValueError("no such action")
        for action in range(len(shares)):
            shares[action] = action == choice

    def listed(choice: np.ndarray, shares: np.ndarray) -> None:
        if len(choice) != len(shares):
            raise ValueError("not probabilities")
        total = 0.0
        for action in range(len(shares)):
            shares[action] = choice[action]
            total += shares[action] if shares[action] >= 0 else np.nan
        if not abs(total - 1) <= TOLERANCE:
            raise ValueError("not probabilities")

    return certain if isinstance(choice, types.Integer | types.Boolean) else listed


@by_types(_action)
def _action_drawn(choice: Type, shares: Type, agent: Type) -> Implementation:
    def among_the_best(choice: rng.Places, shares: np.ndarray, agent: Native) -> int:
        rng.uniform(agent)  # the coin of `epsilon_greedy`
        return rng.one_of(agent, choice)

    def by_shares(choice: object, shares: np.ndarray, agent: Native) -> int:
        _write_shares(choice, shares)
        u = rng.uniform(agent)
        so_far = 0.0
        action = 0
        for share in shares:
            so_far += share
            action += so_far <= u
        return action if action < len(shares) else 0

    return among_the_best if is_a(choice, rng.Places) else by_shares


@inline
def setting(timetable: Timetable, k: int, episode: int, steps: int) -> float:
    by_step = timetable.by_step
    if by_step[k, 2]:
        return ramp(by_step[k, 0], by_step[k, 1], by_step[k, 2], steps)
    return timetable.by_episode[k, episode]


@inline
def as_table(array: np.ndarray, columns: int) -> np.ndarray:
    """The same array, told the length of its rows. As a constant, that unrolls loops over them."""
    return carray(as_pointers(array), (len(array), columns))


def all_best(Q: np.ndarray, state: int) -> rng.Places:
    """The greedy policy, in the place of a declared one."""
    return equal_places(Q[state], largest(Q[state]))


def first_best(Q: np.ndarray, state: int) -> np.intp:
    return first_largest(Q[state])


def last_best(Q: np.ndarray, state: int) -> np.intp:
    return len(Q[state]) - 1 - first_largest(Q[state][::-1])


GREEDY: dict[int, Callable[..., object]] = {SHARED: all_best, FIRST: first_best, LAST: last_best}
