"""Holding a student's environment to the rules of one particular small world."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlengine import environments, world_of
from rlkit.exercises.checking import same
from rlkit.exercises.judging import Wrong, trying
from rlkit.exercises.wording import short

STEPS = 1_500
STEPS_WITHOUT_A_MODEL = 12_000
SHORTEST_TIME_LIMIT = 20
LONGEST_WALK = 150


@dataclass(frozen=True)
class Rules:
    """A world in which each step earns −1, until the step that reaches the goal terminates.

    `chances(state, action)` gives each next state's probability, and `why(state, got, expected)`
    explains next states that differ from those.
    """

    n_states: int
    n_actions: int
    start: int
    goal: int
    chances: Callable[[int, int], dict[int, float]]
    why: Callable[[int, dict[int, float], dict[int, float]], str]


def obeys(env: gym.Env, rules: Rules) -> None:
    """Compare the environment's exact model with the rules, and then real play."""
    for name, n in ("observation_space", rules.n_states), ("action_space", rules.n_actions):
        space = getattr(env, name)
        if not isinstance(space, gym.spaces.Discrete) or (space.start, space.n) != (0, n):
            raise Wrong(f"Its {name} should be Discrete({n}), not {space}.")
    try:
        world = world_of(env.unwrapped)
    except environments.NoModelError:
        _walk(env, rules, STEPS_WITHOUT_A_MODEL)
        return
    for state in _reachable(rules):
        for action in range(rules.n_actions):
            outcomes = world.mdp.outcomes(state, action)
            got: dict[int, float] = {}
            for p, after, *_ in outcomes:
                got[int(after)] = got.get(int(after), 0) + p
            if outcomes and not same(got, rules.chances(state, action), 0.005):
                raise _wrong_move(rules, state, action, got)
            for _, after, reward, terminated in outcomes:
                _check_pay(rules, state, action, after, reward, terminated)
    _walk(env, rules, STEPS)
    if world.cuts_early:
        raise Wrong("Some moves return truncated=True. That flag is for a time limit only.")


def _reachable(rules: Rules) -> list[int]:
    """The states that a step can start from, the nearest to the start first."""
    states = [rules.start]
    for state in states:
        for action in range(rules.n_actions):
            states += [s for s in rules.chances(state, action) if s not in (*states, rules.goal)]
    return states


def _wrong_move(rules: Rules, state: int, action: int, got: dict[int, float]) -> Wrong:
    expected = rules.chances(state, action)
    return Wrong(
        f"{rules.why(state, got, expected)}\nFrom state {state}, action {action} leads to the "
        f"states {short(dict(sorted(got.items())), 3)}, each with its chance; it should lead to "
        f"{short(dict(sorted(expected.items())), 3)}."
    )


def _check_pay(
    rules: Rules, state: int, action: int, after: int, reward: float, terminated: bool
) -> None:
    if terminated != (after == rules.goal):
        why = f"terminated should be True on reaching state {rules.goal}, and only then."
    elif reward != -1:
        why = "Every step should earn −1."
    else:
        return
    raise Wrong(
        f"{why}\nFrom state {state}, action {action} led to state {after} with reward "
        f"{short(reward)} and terminated={bool(terminated)}."
    )


def _walk(env: gym.Env, rules: Rules, steps: int) -> None:
    """Play for real, preferring actions that were seldom tried, and see that the dice are fair."""
    env = environments.private_copy(env)
    rng = np.random.default_rng(0)
    tries = np.zeros((rules.n_states, rules.n_actions))
    # Of three equally likely next states, how often the i-th followed on the j-th.
    pairs: Counter[tuple[int, int]] = Counter()
    rank = 0
    length = 0
    state = 0
    with trying(lines=200 * steps):
        for step in range(steps):
            if length == 0:
                state, _ = env.reset(seed=None if step else 0)
                if state != rules.start:
                    raise Wrong(f"reset should start in state {rules.start}, not in {state}.")
            action = int(np.argmin(tries[state] + 2 * rng.random(rules.n_actions)))
            tries[state, action] += 1
            after, reward, terminated, truncated, _ = env.step(action)
            length += 1
            expected = rules.chances(state, action)
            if after not in expected:
                raise Wrong(
                    f"{rules.why(state, {after: math.nan}, expected)}\nFrom state {state}, action "
                    f"{action} led to state {after}; it should lead to {short(sorted(expected))}."
                )
            _check_pay(rules, state, action, after, float(reward), terminated)
            if truncated and length < SHORTEST_TIME_LIMIT:
                raise Wrong(
                    f"truncated is for a time limit only.\nFrom state {state}, action {action} "
                    f"returned truncated=True on step {length}."
                )
            if len(expected) == 3:
                before = rank
                rank = sorted(expected).index(after)
                pairs[before, rank] += 1
            if terminated or truncated or length == LONGEST_WALK:
                length = 0
            state = after
    _check_fair(pairs)


def _check_fair(pairs: Counter[tuple[int, int]]) -> None:
    total = pairs.total()
    counts = np.array([[pairs[i, j] for j in range(3)] for i in range(3)])
    if np.any(abs(counts - total / 9) > 6 * np.sqrt(total / 9)):
        raise Wrong(
            "Three outcomes should be equally likely, and drawn afresh on every step.\nOver "
            f"{total} such steps they came {short(counts.sum(axis=0))} times, and "
            f"{counts.trace() / total:.0%} repeated the one before, where a third should."
        )
