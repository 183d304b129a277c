"""Checking a whole-episode function, on an environment that follows a script."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlkit._engine.episode import Episode
from rlkit.exercises.checking import Answer, Wrong, function, same, short
from rlkit.exercises.diagnoses import (
    AT_TRUNCATION,
    GAMMA_MISSING,
    PAST_TERMINATION,
)

SETTINGS = {"alpha": 0.5, "epsilon": 0.5, "gamma": 0.9}
TABLE = np.array([[1.0, 4.0, 2.0], [7.0, -2.0, 3.0], [-5.0, 6.0, 10.0], [8.0, 12.0, -3.0]])
REWARDS = -1.0, 2.0, 20.0


class Step(NamedTuple):
    """What one update can know: `ahead` is Q[next_state]."""

    reward: float
    ahead: np.ndarray
    next_action: int
    terminated: bool
    truncated: bool
    epsilon: float
    gamma: float


Estimate = Callable[[Step], float]  # of the next state's value
Target = Callable[[Step], float | None]  # None: no update is made


class Corridor(gym.Env):
    """Leads through states 0, 1, 2, ... whatever the agent does, and notes what that was."""

    observation_space = gym.spaces.Discrete(4)
    action_space = gym.spaces.Discrete(3)

    def __init__(self, length: int, terminated: bool, truncated: bool) -> None:
        self.length = length
        self.ending = (terminated, truncated)
        self.actions: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: object = None
    ) -> tuple[int, dict[str, object]]:
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, object]]:
        self.actions.append(int(action))
        t = len(self.actions)
        terminated, truncated = self.ending if t == self.length else (False, False)
        return t, REWARDS[t - 1], terminated, truncated, {}


def _tables(env: Corridor, target: Target) -> Iterator[np.ndarray]:
    """What a rule makes of the episode, for each action that might have followed its end."""
    for last in range(3):
        Q = TABLE.copy()
        actions = [*env.actions, last]
        for t, action in enumerate(env.actions):
            terminated, truncated = env.ending if t + 1 == env.length else (False, False)
            step = Step(
                reward=REWARDS[t],
                ahead=Q[t + 1],
                next_action=actions[t + 1],
                terminated=terminated,
                truncated=truncated,
                epsilon=SETTINGS["epsilon"],
                gamma=SETTINGS["gamma"],
            )
            if (value := target(step)) is not None:
                Q[t, action] += SETTINGS["alpha"] * (value - Q[t, action])
        yield Q


def _endless(target: Target, step: Step) -> float | None:
    return target(step._replace(terminated=False))


def follows_rule(answer: Answer, estimate: Estimate, others: Mapping[str, Estimate]) -> None:
    """Hold a one-step method against the target reward + γ × estimate, for any random draws.

    `others` are wrong estimates of the next state's value, by their explanation.
    """
    function(answer, "env", "Q", "rng", *SETTINGS)

    def rule(estimate: Estimate) -> Target:
        return lambda s: s.reward if s.terminated else s.reward + s.gamma * estimate(s)

    right = rule(estimate)
    mistakes: dict[str, Target] = {why: rule(wrong) for why, wrong in others.items()} | {
        "The last update is skipped, so the reward that ends an episode is never learned. "
        "Update first, then return.": lambda s: None if s.terminated or s.truncated else right(s),
        "The last update is skipped on termination, so the reward that ends an episode is never "
        "learned.": lambda s: None if s.terminated else right(s),
        "A truncated step is never learned from. It needs its update too.": (
            lambda s: None if s.truncated and not s.terminated else right(s)
        ),
        PAST_TERMINATION: lambda s: right(s._replace(terminated=False)),
        AT_TRUNCATION: lambda s: s.reward if s.truncated else right(s),
        GAMMA_MISSING: lambda s: right(s._replace(gamma=1.0)),
        "Q is never changed. Update it in place.": lambda s: None,
    }
    for why, wrong in others.items():
        mistakes[f"{why} It also bootstraps past termination."] = partial(_endless, rule(wrong))
    played = []
    for length in 1, 2, 3:
        for ending in (True, False), (False, True), (True, True):
            for seed in range(12):
                env = Corridor(length, *ending)
                Q = TABLE.copy()
                Episode(env).play(answer, Q, np.random.default_rng(seed), **SETTINGS)
                if len(env.actions) < length:
                    raise Wrong("It returns before the episode is terminated or truncated.")
                played.append((env, Q))

    def explains(target: Target, env: Corridor, Q: np.ndarray) -> bool:
        return any(same(Q, table) for table in _tables(env, target))

    for env, Q in played:
        if not explains(right, env, Q):
            fits = [
                why for why, wrong in mistakes.items() if all(explains(wrong, *p) for p in played)
            ]
            raise Wrong(f"{fits[0] if fits else 'An update is off.'}\n{_case(env, Q, right)}")
    taken = [
        action == TABLE[t].argmax() for env, _ in played for t, action in enumerate(env.actions)
    ]
    if not 0.4 < np.mean(taken) < 0.9:
        raise Wrong(
            f"With ε = 0.5 and three actions, two steps in three should be greedy, but "
            f"{np.mean(taken):.0%} were. Choose each action with epsilon_greedy."
        )
    # The action after a truncation is never taken, so only many episodes can show how it is chosen.
    cut = [(env, Q) for env, Q in played if env.ending == (False, True)]
    depends = len({table.tobytes() for table in _tables(cut[0][0], right)}) > 1
    if not depends:
        return
    for why, wrong in others.items():

        def at_the_end(s: Step, wrong: Estimate = wrong) -> float | None:
            return rule(wrong)(s) if s.truncated else right(s)

        if all(explains(at_the_end, *episode) for episode in cut):
            raise Wrong(f"On a truncated step only: {why}")


def _case(env: Corridor, Q: np.ndarray, right: Target) -> str:
    expected = min(_tables(env, right), key=lambda table: np.sum(~np.isclose(table, Q)))
    state, action = np.argwhere(~np.isclose(Q, expected))[0]
    entry = (
        f"Q[{state}, {action}] went from {short(TABLE[state, action])} to {short(Q[state, action])}"
    )
    if state >= env.length or action != env.actions[state]:
        return f"{entry}, but that action was not taken in that state."
    ending = "terminated" if env.ending[0] else "was truncated"
    then = (
        f"the episode {ending}"
        if state + 1 == env.length
        else f"took action {env.actions[state + 1]}"
    )
    return (
        f"With α = 0.5, ε = 0.5 and γ = 0.9, the agent got reward {short(REWARDS[state])}, reached "
        f"a state with values {short(TABLE[state + 1])}, and {then}. {entry}; "
        f"it should be {short(expected[state, action])}."
    )
