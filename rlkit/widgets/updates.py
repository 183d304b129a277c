"""Stepping through an algorithm's single updates, with the numbers in the formula."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import SupportsFloat

import gymnasium as gym
import numpy as np

from rlengine import Algorithm, Env, Episode, OutOfSteps, isolation, seeding, spaces
from rlkit._support.number_format import with_minus
from rlkit.plots.actions import action_names
from rlkit.plots.rendering import for_display, picture_of
from rlkit.training import seeded
from rlkit.widgets.live_training import problem_of, train_live
from rlkit.widgets.parts.canvas import beside
from rlkit.widgets.parts.controls import back_and_next, menu, slider
from rlkit.widgets.parts.latest_definition import latest
from rlkit.widgets.parts.panel import Panel, View

STEPS = 40
STAGES = {"after 300 episodes": 300, "untrained": 0, "after 3,000 episodes": 3_000}


@dataclass
class Step:
    """One step as the environment saw it, and what the algorithm did to the table."""

    frame: object  # what `render` returned before the step
    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool
    old: float  # Q[state, action] before the update
    next_row: np.ndarray  # Q[next_state] before the update
    next_action: int | None = None  # None if the episode ended here
    new: float = np.nan  # Q[state, action] after the update


class Watcher(gym.Wrapper):
    """Notes each step. The update comes after `step` returns, so it is read at the next call."""

    def __init__(self, env: gym.Env, Q: np.ndarray) -> None:
        super().__init__(env)
        self.Q = Q
        self.steps: list[Step] = []
        self.awaiting_update: Step | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[int, dict[str, object]]:
        self.state, info = self.env.reset(seed=seed, options=options)
        self.awaiting_update = None
        return self.state, info

    def read_update(self, next_action: int | None) -> None:
        """Complete the note of the last step."""
        if step := self.awaiting_update:
            step.next_action = next_action
            step.new = self.Q[step.state, step.action]

    def step(self, action: int) -> tuple[int, SupportsFloat, bool, bool, dict[str, object]]:
        self.read_update(action)
        frame: object = self.render()
        next_state, reward, terminated, truncated, info = self.env.step(action)
        step = Step(
            frame=frame,
            state=self.state,
            action=action,
            reward=float(reward),
            next_state=next_state,
            terminated=terminated,
            old=self.Q[self.state, action],
            next_row=self.Q[next_state].copy(),
        )
        self.steps.append(step)
        self.awaiting_update = step
        self.state = next_state
        return next_state, reward, terminated, truncated, info


def updates(algorithm: Algorithm, env: Env, *, alpha: float, epsilon: float, gamma: float) -> Panel:
    """Step through the updates that a SARSA function makes, early or late in its training.

    >>> updates(sarsa, "Taxi-v4", alpha=0.1, epsilon=0.1, gamma=0.99)  # doctest: +SKIP
    """
    env = for_display(env)
    problem = problem_of(env)
    names = action_names(env)
    settings = {"alpha": alpha, "epsilon": epsilon, "gamma": gamma}

    recorded: dict[Hashable, tuple[isolation.Capsule[Algorithm], list[Step], str]] = {}

    def record(capsule: isolation.Capsule[Algorithm], episodes: int) -> tuple[list[Step], str]:
        """The steps that follow so many episodes of training, and the note from `train_live`."""
        Q = np.zeros(spaces.table_shape(env))
        note = ""
        if episodes:
            runs, note = train_live(algorithm, problem, {"episodes": episodes, **settings})
            Q = runs.Q[0]
        function = capsule.open(seeding.Chance(1))
        real, rng = seeded(env, 1)
        watcher = Watcher(real, Q)
        episode = Episode(watcher, budget=STEPS + 1)
        with suppress(OutOfSteps):
            while True:
                episode.play(function, Q, rng, **settings)
                watcher.read_update(next_action=None)
        return watcher.steps, note

    def draw(stage: str, step: int) -> View:
        capsule = isolation.seal(
            latest(algorithm)
        )  # it holds the helpers too, so any edit changes it
        key = capsule.identity, stage
        if key not in recorded:
            recorded[key] = (capsule, *record(capsule, STAGES[stage]))
        _, steps, note = recorded[key]
        shown = steps[step - 1]
        lines = _working(shown, names, alpha, gamma)
        return View(beside(picture_of(shown.frame), lines), note or " ".join(lines[:2]))

    controls = {
        "stage": menu("table", STAGES),
        "step": slider("step", range(1, STEPS + 1), 1),
    }
    buttons = back_and_next(controls["step"])
    return Panel("one SARSA update, with its numbers", draw, controls, buttons)


def _working(step: Step, names: list[str], alpha: float, gamma: float) -> list[str]:
    """The update as SARSA's formula gives it, and what the function really wrote."""
    entry = f"Q[{step.state}, {names[step.action]}]"
    reward = f"{step.reward:g}"
    lines = [
        f"In state {step.state}, {names[step.action]}: reward {reward}, state {step.next_state}."
    ]
    wrote = f"The function wrote {step.new:.3f}."
    if step.terminated:
        target = step.reward
        lines += ["The episode is over: nothing follows.", "target = reward", f"   = {reward}"]
    elif step.next_action is None:
        lines += ["Time is up, so the next action is never taken.", wrote]
        return [with_minus(line) for line in lines]
    else:
        ahead = step.next_row[step.next_action]
        name = names[step.next_action]
        target = step.reward + gamma * ahead
        kind = "greedy" if ahead == step.next_row.max() else "exploring"
        lines += [
            f"The next action will be {name} ({kind}).",
            f"target = reward + γ × Q[{step.next_state}, {name}]",
            f"   = {reward} + {gamma:g} × {ahead:.3f} = {target:.3f}",
        ]
    error = target - step.old
    new = step.old + alpha * error
    lines += [
        f"TD error = target − {entry}",
        f"   = {target:.3f} − ({step.old:.3f}) = {error:.3f}",
        f"new {entry} = old + α × TD error",
        f"   = {step.old:.3f} + {alpha:g} × {error:.3f} = {new:.3f}",
        wrote if np.isclose(new, step.new) else f"{wrote} That is not SARSA's update.",
    ]
    return [with_minus(line) for line in lines]
