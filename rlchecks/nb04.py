"""Checks for notebook 04, building an environment."""

import copy
import inspect
from functools import cache
from numbers import Real

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from rlchecks.constants import expecting
from rlchecks.dynamics import Rules, obeys
from rlengine import environments, line_limit, own_code, seeding, world_of
from rlkit.exercises.blanks import met_a_blank
from rlkit.exercises.checking import predict
from rlkit.exercises.judging import LINES_FOR_A_CHECK, Answer, Wrong, trying
from rlkit.exercises.wording import short
from rlkit.plots.rendering import for_display, picture_of

STEPS = 300
WIND = 0, 0, 0, 1, 1, 1, 2, 2, 1, 0
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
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
    actions: list[object] = []

    def story() -> str:
        return f"reset, and then the actions {short(actions)}" if actions else "reset"

    with trying(story, LINES_FOR_A_CHECK):
        try:
            return _play(env, seed, action_seed, actions)
        except (TypeError, ValueError) as error:
            if own_code.last_own_line(error):
                raise
            raise Wrong(str(error)) from None


def _play(env: gym.Env, seed: int, action_seed: int, actions: list[object]) -> list[list[Answer]]:
    """The trace. `actions` is kept to those of the episode under way."""
    env.action_space.seed(action_seed)
    trace: list[list[Answer]] = []
    over = True
    episodes = 0
    rest: list[Answer]
    for _ in range(STEPS):
        if over:
            actions.clear()
            episodes += 1  # the second starts from the seed again, and so as the first did
            state, _ = environments.checked_reset(env, seed if episodes <= 2 else None)
            rest = []
            over = False
            if episodes == 2 and not data_equivalence(state, trace[0][0]):
                raise Wrong(SURVIVES if data_equivalence(state, trace[-1][0]) else IGNORED)
        else:
            actions.append(env.action_space.sample())
            state, *rest, _ = environments.checked_step(env, actions[-1])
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


def _check_sound(env: gym.Env, lines_to_explore: int = LINES_FOR_A_CHECK) -> None:
    env = environments.private_copy(env)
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
            with line_limit(lines_to_explore):
                fault = world_of(env.unwrapped).table_fault
            if fault:
                raise Wrong(fault)
    except (TypeError, ValueError) as error:
        if met_a_blank(error):
            raise
        raise Wrong(own_code.describe(error).split(": ", 1)[-1]) from None


def check_environment(answer: Answer) -> None:
    """The usual mistakes in any environment, and in its table if it has one."""
    _check_sound(_made(answer), lines_to_explore=100_000_000)


def check_repaired_corridor(answer: Answer) -> None:
    env = _made(answer)
    _check_sound(env)
    rules = Rules(
        n_states=5,
        n_actions=2,
        start=0,
        goal=4,
        chances=lambda state, action: {max(state + (1 if action else -1), 0): 1.0},
        why=lambda *_: (
            "It is a sound environment, but no longer that corridor: action 1 moves one tile "
            "right, and action 0 one tile left, as far as the wall."
        ),
    )
    obeys(env, rules)


def check_loop_value(answer: Answer) -> None:
    mistakes = {
        "That would be a reward on every step. Going back earns nothing.": 100,
        "The first step is the one that is paid, and it is not discounted.": 0.99 / (1 - 0.99**2),
        "Two steps pass between rewards, so each is worth γ² of the one before.": 1.99,
    }
    predict(answer, 1 / (1 - 0.99**2), mistakes, tolerance=0.3)


@cache
def _gusts(state: int, action: int) -> dict[int, float]:
    row, column = divmod(state, 10)
    down, right = list(MOVES.values())[action]
    chances: dict[int, float] = {}
    for gust in (-1, 0, 1) if WIND[column] else (0, 0, 0):
        after_row = min(max(row + down - WIND[column] - gust, 0), 6)
        after = 10 * after_row + min(max(column + right, 0), 9)
        chances[after] = chances.get(after, 0) + 1 / 3
    return chances


def _why_not_gusty(state: int, got: dict[int, float], expected: dict[int, float]) -> str:
    if not WIND[state % 10]:
        if len(got) > 1:
            return "A calm column has no gusts."
        return "A step that starts in a calm column is the plain move, with no wind."
    if got.keys() == expected.keys():
        return "Each of the three strengths of wind should come a third of the time."
    if got.keys() < expected.keys():
        return "The wind should vary over three strengths: one weaker, as usual, and one stronger."
    return "The wind is that of the column which the step starts in, give or take one tile."


def check_gusty_gridworld(answer: Answer) -> None:
    rules = Rules(n_states=70, n_actions=4, start=30, goal=37, chances=_gusts, why=_why_not_gusty)
    with expecting(answer, ROWS=7, COLUMNS=10, START=30, GOAL=37, WIND=WIND, MOVES=MOVES):
        env = _made(answer)
        _check_sound(env)
        obeys(env, rules)


# The whole environment, a climber who tires.

REST, CLIMB = range(2)
TOP = 6
FALL = 0.25
TRIES = 2_000


def _observation(height: int, tired: bool) -> int:
    return 2 * height + tired


FALLEN = _observation(0, tired=True)


def _chances(state: int, action: int) -> dict[int, float]:
    height, tired = divmod(state, 2)
    if action == REST:
        return {_observation(height, tired=False): 1.0}
    higher = _observation(height + 1, tired=True)
    return {higher: 1 - FALL, FALLEN: FALL} if tired else {higher: 1.0}


def _why(state: int, got: dict[int, float], expected: dict[int, float]) -> str:
    if max(expected) <= state:
        why = "Action 0 rests: the climber stays at the same height, and is no longer tired."
    elif any(after % 2 == 0 for after in got):
        why = "Every climb leaves the climber tired, even one that ends in a fall."
    elif len(expected) == 1:
        why = "A rested climber never falls, and gains exactly one ledge."
    elif got.keys() == expected.keys():
        why = "A tired climber falls one time in four."
    else:
        why = "A tired climber either gains one ledge or falls all the way to the ground."
    return f"{why} The observation is 2 * height + tired."


def _check_falls(env: gym.Env) -> None:
    """Count real falls too, since some ways of drawing them give no exact model."""
    env = environments.private_copy(env)
    falls = 0
    with trying(lines=200 * TRIES):
        env.reset(seed=0)
        for _ in range(TRIES):
            env.reset()
            env.step(CLIMB)
            falls += env.step(CLIMB)[0] == FALLEN
    if abs(falls / TRIES - FALL) > 0.04:
        raise Wrong(
            "A tired climber falls one time in four, by a fresh draw each time.\nOf "
            f"{TRIES:,} episodes that began with two climbs, {falls:,} fell on the second."
        )


def check_climber(answer: Answer) -> None:
    env = _made(answer)
    _check_sound(env)
    goal = _observation(TOP, tired=True)
    obeys(env, Rules(goal + 1, n_actions=2, start=0, goal=goal, chances=_chances, why=_why))
    _check_falls(env)
