"""Making, copying and calling real Gymnasium environments."""

import copy
import inspect
import os
import sys
import warnings
from collections.abc import Iterator
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

# Left alone, SDL complains wherever it finds no screen or sound card.
if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

Env = gym.Env | str
Info = dict[str, Any]
Observation = Any  # whatever the environment's space holds
StepResult = tuple[Observation, SupportsFloat, bool, bool, Info]

TABLE_PLAYERS = CliffWalkingEnv, FrozenLakeEnv, TaxiEnv
ONLOOKERS = (
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RenderCollection,
)
LONGEST_EPISODE = 1_000_000
ENDLESS = (
    f"An episode has not ended after {LONGEST_EPISODE:,} steps. Give the environment a time "
    "limit, as in gym.make(..., max_episode_steps=200)."
)


class EndlessEpisodeError(RuntimeError):
    """An episode without a time limit went on for `LONGEST_EPISODE` steps."""


class NoModelError(ValueError):
    """Says why an environment has no exact model."""


def make(env: Env) -> gym.Env:
    """The environment itself, or a new one if given a registered id."""
    if isinstance(env, str):
        with warnings.catch_warnings():
            # An outdated id warns before it fails, and the error says the same.
            warnings.filterwarnings("ignore", ".*is out of date")
            return gym.make(env.strip())
    if isinstance(env, dict | list):
        raise TypeError(
            "A table P does not say where episodes start. Make it an environment: "
            "rlkit.envs.TableEnv(P, start)."
        )
    if not isinstance(env, gym.Env):
        cure = f"Create one first: {env.__name__}()." if isinstance(env, type) else ""
        raise TypeError(
            f"env must be a Gymnasium environment or an id such as 'Taxi-v4', got {env!r}. {cure}"
        )
    return env


def layers(env: gym.Env) -> Iterator[gym.Env]:
    """Each wrapper from the outside in, and then the environment itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def time_limit(env: gym.Env) -> int | None:
    """The limit that the environment's wrappers set, which `env.spec` can misstate."""
    limits = [x._max_episode_steps for x in layers(env) if isinstance(x, gym.wrappers.TimeLimit)]
    return min(limits, default=None)


def _is_patched(layer: gym.Env) -> bool:
    return "step" in vars(layer) or "reset" in vars(layer)


def _plays_as(layer: gym.Env, known: type[gym.Env]) -> bool:
    kind = type(layer)
    return kind.reset is known.reset and kind.step is known.step and not _is_patched(layer)


def is_onlooker(layer: gym.Env) -> bool:
    """Whether this is a wrapper that is known to pass on all that `reset` and `step` return."""
    return any(_plays_as(layer, known) for known in (gym.Wrapper, *ONLOOKERS))


def is_time_limit(layer: gym.Env) -> bool:
    return _plays_as(layer, gym.wrappers.TimeLimit)


def only_observes(layer: gym.Env) -> bool:
    """Whether this is a wrapper that changes nothing but the observation."""
    return _plays_as(layer, gym.ObservationWrapper)


def plays_its_table(env: gym.Env) -> bool:
    """Whether the environment, wrappers and all, is known to play its table `P` and only that."""
    *wrappers, core = layers(env)
    declared = [kind for kind in type(core).__mro__ if vars(kind).get("simulated_as") == "table"]
    return (
        any(_plays_as(core, known) for known in (*TABLE_PLAYERS, *declared))
        and not getattr(core, "fickle_passenger", False)
        and all(is_onlooker(wrapper) or is_time_limit(wrapper) for wrapper in wrappers)
    )


def private_copy(env: Env, render_mode: str | None = None) -> gym.Env:
    """A copy to step through, so that the caller's environment stays as it was."""
    env = make(env)
    for layer in layers(env):
        for name in "step", "reset":
            if inspect.isfunction(vars(layer).get(name)):
                raise ValueError(
                    f"{name} was replaced by a plain function, so a copy of the environment would "
                    "still drive the original. Make the change in a subclass or a gym.Wrapper."
                )
    attributes = vars(env.unwrapped)
    # Windows and sprites cannot be copied. Environments load them again when they are None.
    replaced: dict[int, object] = {id(x): None for x in attributes.values() if _is_pygame(x)}
    if plays_its_table(env) and "P" in attributes:
        replaced[id(attributes["P"])] = attributes["P"]  # large, and nothing changes it
    try:
        env = copy.deepcopy(env, replaced)
    except TypeError as error:
        raise TypeError(
            f"Each run needs its own copy of the environment, which failed: {error}. "
            "Keep files and connections out of its attributes."
        ) from error
    core = env.unwrapped
    core.render_mode = render_mode
    for name in "action_space", "observation_space":
        if isinstance(getattr(type(core), name, None), gym.Space):  # shared by all instances
            setattr(core, name, copy.deepcopy(getattr(core, name)))
    return env


def _is_pygame(value: object) -> bool:
    if isinstance(value, list | tuple) and value:
        return _is_pygame(value[0])
    return type(value).__module__.startswith("pygame")


def checked_reset(
    env: gym.Env, seed: int | None = None, options: Info | None = None
) -> tuple[Observation, Info]:
    """`env.reset`, with an error for the old interface."""
    form = "def reset(self, *, seed=None, options=None), returning (observation, info)"
    given: Info = {"seed": seed, "options": options}
    try:  # with only what there is, so that the defaults of the environment's own hold
        result = env.reset(**{name: value for name, value in given.items() if value is not None})
    except TypeError as error:
        if "unexpected keyword" not in str(error):
            raise
        raise TypeError(f"reset lacks seed or options, as in old Gym. Write {form}.") from error
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise TypeError(f"reset returned {result!r}, as in the old Gym interface. Write {form}.")
    return result


def checked_step(env: gym.Env, action: object) -> StepResult:
    """`env.step`, with an error for the old interface, also when a wrapper meets it first."""
    try:
        observation, reward, terminated, truncated, info = env.step(action)
    except ValueError as error:
        if "expected 5, got 4" not in str(error):
            raise
        raise TypeError(
            "step returned four values, as in the old Gym interface. Return five: "
            "observation, reward, terminated, truncated, info."
        ) from None
    return observation, reward, terminated, truncated, info
