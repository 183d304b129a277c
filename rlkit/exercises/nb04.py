"""Checks for notebook 04, building an environment."""

import copy
import inspect
from numbers import Real

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from rlkit._model import environments, seeding
from rlkit._model.mdp import world_of
from rlkit._support.own_code import describe
from rlkit.exercises.checking import Answer, Wrong, predict, same, short
from rlkit.plots.rendering import for_display, picture_of

STEPS = 300
IGNORED = (
    "The seed is ignored. Call super().reset(seed=seed) in reset, and draw random numbers only "
    "from self.np_random."
)
SURVIVES = (
    "State survives reset: a used environment plays differently from a new one under the same "
    "seed. Whatever step changes, reset must put back."
)


def _made(answer: Answer) -> gym.Env:
    if inspect.isclass(answer) and issubclass(answer, gym.Env):
        return answer()
    if not isinstance(answer, gym.Env):
        raise Wrong("Pass check an environment, or its class, which must inherit from gym.Env.")
    return answer


def _trace(env: gym.Env, seed: int, action_seed: int = 0) -> list[list[Answer]]:
    """What the environment returns for a fixed series of random actions."""
    env.action_space.seed(action_seed)
    trace: list[list[Answer]] = []
    over = True
    episodes = 0
    rest: list[Answer]
    for _ in range(STEPS):
        if over:
            episodes += 1  # the second starts from the seed again, and so as the first did
            state, _ = environments.checked_reset(env, seed if episodes <= 2 else None)
            rest = []
            over = False
            if episodes == 2 and not data_equivalence(state, trace[0][0]):
                raise Wrong(SURVIVES if data_equivalence(state, trace[-1][0]) else IGNORED)
        else:
            state, *rest, _ = environments.checked_step(env, env.action_space.sample())
            reward, terminated, truncated = rest
            over = terminated or truncated
            are_flags = {type(terminated), type(truncated)} <= {bool, np.bool_}
            if not isinstance(reward, Real) or not are_flags:
                raise Wrong(
                    "step must return a number for the reward, then two booleans; "
                    f"it returned {short(rest)}."
                )
        if not env.observation_space.contains(state):
            raise Wrong(f"The observation {state!r} is outside its space, {env.observation_space}.")
        trace.append([copy.deepcopy(state), *rest])
    return trace


def _truncates_on_arrival(*traces: list[list[Answer]]) -> bool:
    """Whether episodes end only by truncation, and not always after the same number of steps."""
    lengths = set()
    for trace in traces:
        length = 0
        for _, *results in trace:
            length = length + 1 if results else 0  # a reset has only its observation
            if results and results[1]:
                return False
            if results and results[2]:
                lengths.add(length)
    return len(lengths) > 1


def check_environment(answer: Answer) -> None:
    """The usual mistakes in any environment, and in its table if it has one."""
    env = environments.private_copy(_made(answer))
    try:
        for name in "observation_space", "action_space":
            if not isinstance(getattr(env, name, None), gym.Space):
                raise Wrong(f"Set self.{name} to a space, such as gym.spaces.Discrete(2).")
        before = seeding.global_generators()
        used = environments.private_copy(env)
        first = _trace(used, 1)
        twin = _trace(environments.private_copy(env), 1)
        heeded = used.unwrapped.np_random_seed == 1 and seeding.global_generators() == before
        if not (heeded and data_equivalence(first, twin)):
            raise Wrong(IGNORED)
        if not data_equivalence(first, _trace(used, 1)):
            raise Wrong(SURVIVES)
        if _truncates_on_arrival(first, _trace(used, 1, action_seed=1)):
            raise Wrong(
                "step returns truncated=True after a varying number of steps, and never "
                "terminated=True. Are the flags swapped? The order is terminated, truncated."
            )
        if {"rgb_array", "ansi"} & set(env.metadata.get("render_modes", ())):
            shown = for_display(env)
            shown.reset()
            picture_of(shown.render())
        if hasattr(env.unwrapped, "P"):
            fault = world_of(env.unwrapped).table_fault
            if fault:
                raise Wrong(fault)
    except (TypeError, ValueError) as error:
        raise Wrong(describe(error).split(": ", 1)[-1]) from None


def check_repaired_corridor(answer: Answer) -> None:
    check_environment(answer)
    env = environments.private_copy(_made(answer))
    env.reset(seed=0)
    got = [env.step(action)[:3] for action in (0, 1, 1, 1, 1)]
    expected = [(state, -1, state == 4) for state in range(5)]
    if got != expected:
        raise Wrong(
            "It is a sound environment, but no longer that corridor. Left once and right four "
            f"times should give {short(expected)}, not {short(got)}."
        )


def check_loop_value(answer: Answer) -> None:
    mistakes = {
        "That would be a reward on every step. Going back earns nothing.": 100,
        "The first step is the one that is paid, and it is not discounted.": 0.99 / (1 - 0.99**2),
        "Two steps pass between rewards, so each is worth γ² of the one before.": 1.99,
    }
    predict(answer, 1 / (1 - 0.99**2), mistakes, tolerance=0.3)


def check_gusty_gridworld(answer: Answer) -> None:
    env = _made(answer)
    check_environment(env)
    mdp = world_of(env.unwrapped).mdp
    wind = 0, 0, 0, 1, 1, 1, 2, 2, 1, 0
    for row, column, action in np.ndindex(7, 10, 4):
        if not mdp.outcomes(10 * row + column, action):  # a tile that cannot be reached
            continue
        down, right = ((-1, 0), (0, 1), (1, 0), (0, -1))[action]
        got = np.zeros(70)
        expected = np.zeros(70)
        for p, after, *_ in mdp.outcomes(10 * row + column, action):
            got[after] += p
        for gust in (-1, 0, 1) if wind[column] else (0, 0, 0):
            after_row = np.clip(row + down - wind[column] - gust, 0, 6)
            expected[10 * after_row + np.clip(column + right, 0, 9)] += 1 / 3
        if (row, column) != (3, 7) and not same(got, expected):
            why = "The wind should vary." if wind[column] else "A calm column has no gusts."
            chances = [{int(s): x[s] for s in np.flatnonzero(x)} for x in (got, expected)]
            raise Wrong(
                f"{why} From state {10 * row + column}, action {action} leads to the states "
                f"{short(chances[0])}; it should lead to {short(chances[1])}."
            )
