"""What an environment's actions are called, and which way on a map they point."""

import gymnasium as gym
from gymnasium.envs.toy_text import BlackjackEnv, CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from rlkit.envs import MOVES

ACTION_NAMES = {
    TaxiEnv: ["south", "north", "east", "west", "pick up", "drop off"],
    FrozenLakeEnv: ["left", "down", "right", "up"],
    CliffWalkingEnv: ["up", "right", "down", "left"],
    BlackjackEnv: ["stick", "hit"],
}
COMPASS = {"north": "up", "east": "right", "south": "down", "west": "left"}


def action_numbers(env: gym.Env) -> range:
    """The actions that `step` takes, which need not start from 0."""
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete):
        raise ValueError(f"This needs a Discrete action space, got {space}.")
    return range(space.start, space.start + space.n)


def action_names(env: gym.Env) -> list[str]:
    """What the actions are called: the environment's `action_names`, or else their numbers."""
    numbers = action_numbers(env)
    core = env.unwrapped
    known = next((names for kind, names in ACTION_NAMES.items() if isinstance(core, kind)), [])
    names = [str(name) for name in getattr(core, "action_names", known)]
    if len(names) == len(numbers):
        return names
    return [f"action {number}" for number in numbers]


def direction(name: str) -> tuple[int, int] | None:
    """The move, as (down, right), that an action's name stands for.

    >>> direction("north"), direction("up-right"), direction("pick up")
    ((-1, 0), (-1, 1), None)
    """
    words = [COMPASS.get(word, word) for word in name.lower().split("-")]
    if not all(word in MOVES for word in words):
        return None
    downs, rights = zip(*(MOVES[word] for word in words), strict=True)
    return sum(downs), sum(rights)
