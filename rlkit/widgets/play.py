"""Playing an environment by buttons and keys."""

import reprlib
from collections.abc import Mapping
from functools import partial

import gymnasium as gym
import numpy as np

from rlengine import Env, environments
from rlkit._support.number_format import brief
from rlkit.plots.actions import action_names, action_numbers, direction
from rlkit.plots.rendering import for_display, picture_of
from rlkit.widgets.parts.canvas import beside
from rlkit.widgets.parts.controls import Action
from rlkit.widgets.parts.map_cursor import ARROW_KEYS
from rlkit.widgets.parts.panel import Panel, View

MOST_BUTTONS = 50
INFO_SHOWN = 3  # entries


class Player:
    """Plays episodes a step at a time. `lines` say what the last call returned."""

    def __init__(self, env: gym.Env, seed: int) -> None:
        self.env = env
        self.episode = 0
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        state, info = environments.checked_reset(self.env, seed)
        self.episode += 1
        self.steps = 0
        self.total = 0.0
        self.over = False
        self.lines = ["env.reset() returned", *_listed(info, observation=state)]

    def step(self, action: int, name: str) -> None:
        """Take an action. Once the episode is over that does nothing, so its end stays in view."""
        if self.over:
            return
        state, reward, terminated, truncated, info = environments.checked_step(self.env, action)
        self.steps += 1
        self.total += float(reward)
        self.over = terminated or truncated
        returned = _listed(
            info, observation=state, reward=reward, terminated=terminated, truncated=truncated
        )
        self.lines = [f"env.step({action}), {name}, returned", *returned]


def play(env: Env, seed: int = 0) -> Panel:
    """Play any environment that has discrete actions and renders, and see what `step` returns.

    >>> play("FrozenLake-v1")  # doctest: +SKIP
    """
    env = for_display(env)
    names = action_names(env)
    if len(names) > MOST_BUTTONS:
        raise ValueError(
            f"play has room for {MOST_BUTTONS} buttons, but there are {len(names)} actions."
        )
    player = Player(env, seed)

    buttons: dict[str, Action] = {}
    digits: dict[str, Action] = {}
    arrows: dict[str, Action] = {}
    for action, name in zip(action_numbers(env), names, strict=True):
        take = partial(player.step, action, name)
        buttons[f"{action}: {name}"] = take
        if 0 <= action <= 9:
            digits[str(action)] = take
        move = direction(name)
        if move in ARROW_KEYS:
            arrows[ARROW_KEYS[move]] = take
    buttons["reset"] = player.reset
    keys = digits | arrows | {"r": player.reset}
    which_keys = "an arrow, a number" if arrows else "a number"

    def draw() -> View:
        score = f"Episode {player.episode}, step {player.steps}, return {brief(player.total)}"
        if player.over:
            advice = "The episode is over. Press reset, or r, for the next."
        else:
            advice = f"Or click the picture and press {which_keys}, or r to reset."
        return View(beside(picture_of(env.render()), [score, *player.lines], 25), advice)

    alt = "an environment to play, and what step returned"
    return Panel(alt, draw, controls={}, buttons=buttons, keys=keys)


def _listed(info: Mapping[str, object], **values: object) -> list[str]:
    """A line for each value, and for each of the first entries of `info`."""
    for key in list(info)[:INFO_SHOWN]:
        values[f"info[{key!r}]"] = info[key]
    if not info:
        values["info"] = {}
    return [f"   {name} = {_shortened(value)}" for name, value in values.items()]


def _shortened(value: object) -> str:
    """A value as plain Python, with three decimals and without the end of a long list."""
    if isinstance(value, float | np.ndarray | np.generic):
        array = np.asarray(value)
        if array.dtype.kind == "f":
            array = array.astype(float).round(3)
        value = array.tolist()
    return reprlib.repr(value)
