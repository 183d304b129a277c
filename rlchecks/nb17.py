"""Checks for notebook 17, function approximation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import GAMMA_MISSING, PAST_TERMINATION, REWARD_DISCOUNTED
from rlchecks.scripted import ENDINGS, Corridor, random_corridor
from rlchecks.whole_episodes import FIRST, LATER, UNCHANGED, Choice, Outcome, Trial, follows
from rlkit.exercises.checking import Formula, as_if, call, cases_of, compare, predict
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.wording import short


def check_shared_weight(answer: Answer) -> None:
    mistakes = {
        "That is the plain mean. A state that is visited more often updates it more often.": 0.5,
        "The weight is pulled more often towards 0.2 than towards 0.8.": 0.65,
        "Three visits for every one are three quarters of all visits, not two thirds.": 0.4,
        "The rarer state updates the weight too.": 0.2,
        "The shares of the visits must sum to 1. Divide by the number of visits.": 1.4,
    }
    predict(answer, 0.35, mistakes)


def _stepping(direction: Formula) -> Formula:
    """A TD update that moves the weights along `direction(x, next_x, discount)`."""

    def step(
        w: np.ndarray,
        x: np.ndarray,
        reward: float,
        next_x: np.ndarray,
        terminated: bool,
        alpha: float,
        gamma: float,
    ) -> np.ndarray:
        discount = 0 if terminated else gamma
        error = reward + discount * (w @ next_x) - w @ x
        return w + alpha * error * direction(x, next_x, discount)

    return step


def _unsummed(
    w: np.ndarray,
    x: np.ndarray,
    reward: float,
    next_x: np.ndarray,
    terminated: bool,
    alpha: float,
    gamma: float,
) -> np.ndarray:
    """The update with * where @ belongs."""
    target = reward if terminated else reward + gamma * w * next_x
    return w + alpha * (target - w * x) * x


def check_semi_gradient_step(answer: Answer) -> None:
    right = _stepping(lambda x, *_: x)
    mistakes: dict[str, Formula] = {
        PAST_TERMINATION: as_if(right, terminated=False),
        GAMMA_MISSING: as_if(right, gamma=1),
        REWARD_DISCOUNTED: lambda **case: right(
            **case | {"reward": case["reward"] * (1 if case["terminated"] else case["gamma"])}
        ),
        "α is missing: the weights move only a part of the way.": as_if(right, alpha=1),
        "Every weight moves alike. Each moves in proportion to its own feature in x.": _stepping(
            lambda *_: 1
        ),
        "Features need not be 0 or 1. Multiply each weight's step by its feature.": _stepping(
            lambda x, *_: x != 0
        ),
        "The weights move along next_x. It is the state that was left that learns.": _stepping(
            lambda x, next_x, _: next_x
        ),
        "That follows the target's gradient too. Treat the target as a fixed number.": _stepping(
            lambda x, next_x, discount: x - discount * next_x
        ),
        "That follows the gradient of next_x's estimate too. Move the weights along x alone.": (
            lambda **case: _stepping(lambda x, next_x, _: x - case["gamma"] * next_x)(**case)
        ),
        "w * x is an array of products. An estimate is their sum, w @ x.": _unsummed,
        "The weights move away from the target. The error is target minus estimate.": _stepping(
            lambda x, *_: -x
        ),
        "That is the change. Return the new weights: w plus the change.": lambda **case: (
            right(**case) - case["w"]
        ),
    }

    def draw(rng: Generator) -> tuple[object, ...]:
        size = samples.whole(rng, 1, 5)
        x, next_x = rng.choice([0, 0, 1, 1, 2, 0.5, -1], (2, size))
        step = x, samples.number(rng), next_x, samples.flag(rng)
        return samples.values(rng, size), *step, samples.rate(rng), samples.rate(rng)

    w, x, next_x = np.array([[1.0, 2.0, 4.0], [1.0, 2.0, 0.0], [0.0, 1.0, 1.0]])
    cases = cases_of(
        "w x reward next_x terminated alpha gamma",
        (w, x, 3.0, next_x, False, 0.1, 0.5),
        (w, x, 3.0, next_x, True, 0.1, 0.5),
        draw=draw,
    )
    compare(answer, right, cases, mistakes)


def check_neighbour_change(answer: Answer) -> None:
    mistakes = {
        "That is the change in the updated state, which has all eight of the tiles.": -2,
        "That is the change in one weight. The neighbour's value adds up three of them.": -0.25,
        "Each weight moves by α / 8 times the error, not by α times the error.": -6,
        "α is missing: the weights move only a part of the way.": -1.5,
        "The error is negative, so the value falls.": 0.75,
        "It is the three shared tiles that count, not the other five.": -1.25,
    }
    predict(answer, -0.75, mistakes)


# The whole algorithm, SARSA(λ) with tile coding.

NO_TRACES = "Only the latest step's tiles learn, as in tile_sarsa. Every weight moves by its trace."
ACCUMULATING = "The traces accumulate. Here they are replacing: set them to 1."
EVERY_ACTION = "The traces of every action are set to 1. Set only those of the action taken."
UNDIVIDED = "The step is not divided by the number of tilings, so it is that many times too large."
BEST_TARGET = "The target uses the best value, as Q-learning's does. Use that of the next action."
STALE = (
    "The estimate in the TD error dates from before the last update, which may have changed it. "
    "Add up its weights afresh."
)
FADED_EARLY = "The traces fade before the update. Those just set must still be 1 when it is made."
NEVER_FADED = "The traces never fade. Multiply them by γλ after each update."
NO_GAMMA = "The traces fade by λ alone. They fade by γλ."
NO_LAMBDA = "The traces fade by γ alone. They fade by γλ."
MISTAKES = (
    NO_TRACES, ACCUMULATING, EVERY_ACTION, UNDIVIDED, BEST_TARGET, STALE,
    FADED_EARLY, NEVER_FADED, NO_GAMMA, NO_LAMBDA,
)  # fmt: skip
NOTHING_LEARNED = (
    "w is never changed. Update it in place, with +=. If you do, the traces may all be 0: "
    "z[active][action] = 1 changes only a copy of those rows, so write z[active, action] = 1."
)
OTHER_CODER = (
    "This check needs the notebook's original active_tiles, and yours gives other tiles. "
    "Undo your change to it, and run its cell again."
)


class Track(Corridor):
    """A corridor that shows the point `points[state]` in place of each state's number."""

    def __init__(self, script: Corridor, points: np.ndarray) -> None:
        super().__init__(script.length, *script.ending, script.states, script.rewards, script.shape)
        self.points = points
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, points.shape[1:], np.float64)

    def reset(self, *, seed: int | None = None, options: object = None) -> Any:
        state, info = super().reset()
        return self.points[state].copy(), info

    def step(self, action: int) -> Any:
        state, *rest = super().step(action)
        return self.points[state].copy(), *rest

    def story(self) -> str:
        return super().story().replace(short(self.states), short(self.points[self.states]), 1)


def _tiling(trial: Trial) -> dict[str, Any]:
    return {name: trial.settings[name] for name in ("low", "high", "tilings", "across")}


def _points(trial: Trial) -> np.ndarray:
    assert isinstance(trial.env, Track)
    return trial.env.points


def _tiles(
    state: np.ndarray, low: np.ndarray, high: np.ndarray, tilings: int, across: int
) -> np.ndarray:
    """What the notebook's `active_tiles` gives."""
    place = across * np.clip((state - low) / (high - low), 0, 1)
    each = np.arange(tilings)
    shifts = np.outer(2 * np.arange(len(place)) + 1, each) % tilings / tilings
    cells = (place[:, np.newaxis] + shifts).astype(int)
    return np.ravel_multi_index((each, *cells), (tilings, *[across + 1] * len(place)))


def _replay(trial: Trial, mistake: str | None, last: int) -> Outcome:
    """The outcome if the action `last` would have followed the episode's end."""
    w = trial.before["Q"].copy()
    z = np.zeros(w.shape)
    tiles = [_tiles(point, **_tiling(trial)) for point in _points(trial)]
    gamma = trial.gamma(mistake)
    lam = trial.settings["lam"]
    fadings = {NO_GAMMA: lam, NO_LAMBDA: gamma, NO_TRACES: 0, NEVER_FADED: 1}
    fading = fadings.get(mistake or "", trial.settings["gamma"] * lam)
    step_size = trial.settings["alpha"] / (1 if mistake == UNDIVIDED else trial.settings["tilings"])

    steps = trial.steps(mistake)
    q = w[tiles[steps[0].state]].sum(axis=0)
    choices = [Choice(FIRST, tuple(q), steps[0].action)]
    for step, next_action in zip(steps, [*trial.env.actions[1:], last], strict=True):
        active = tiles[step.state]
        estimate = q[step.action] if mistake == STALE else w[active, step.action].sum()
        q = w[tiles[step.next_state]].sum(axis=0)
        choices.append(Choice(LATER, tuple(q), next_action))
        value = q.max() if mistake == BEST_TARGET else q[next_action]
        target = step.reward + (0 if step.terminated else gamma * value)
        marked = active if mistake == EVERY_ACTION else (active, step.action)
        z[marked] = z[marked] + 1 if mistake == ACCUMULATING else 1
        w += step_size * (target - estimate) * (z * fading if mistake == FADED_EARLY else z)
        z *= fading
    return Outcome({"Q": w}, choices[:-1])


def _sarsa_lambda(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    return (_replay(trial, mistake, last) for last in range(trial.env.shape[1]))


def _trial(env: Track, w: np.ndarray, **settings: Any) -> Trial:
    return Trial(env, {"Q": w}, settings)


def _small_trial(length: int, ending: tuple[bool, bool], epsilon: float) -> Trial:
    """Two tilings of a line, few enough weights to follow by hand."""
    points = np.array([[0.5], [1.5], [2.5], [3.5]])
    env = Track(Corridor(length, *ending, shape=(4, 2)), points)
    w = np.array([[1.0, 4.0], [7.0, -2.0], [0.0, 0.0], [2.0, 3.0], [-5.0, 6.0], [8.0, 1.0]])
    tiling = {"low": np.zeros(1), "high": np.full(1, 4.0), "tilings": 2, "across": 2}
    return _trial(env, w, **tiling, lam=0.5, alpha=0.5, epsilon=epsilon, gamma=0.75)


def _random_trial(rng: Generator) -> Trial:
    # Whole numbers and quarters keep the arithmetic exact, so rounding makes or breaks no tie.
    script = random_corridor(rng, samples.whole(rng, 2, 6))
    script.rewards = [float(samples.whole(rng, -9, 9)) for _ in script.rewards]
    n_points, n_actions = script.shape
    entries = samples.whole(rng, 1, 2)
    low = rng.integers(-3, 3, entries).astype(float)
    high = low + rng.choice([1, 2, 4], entries)
    # Odd 32nds lie on no tile's edge. A few lie beyond the bounds.
    shares = (2 * rng.integers(-1, 17, (n_points, entries)) + 1) / 32
    tilings = samples.one_of(rng, 1, 2, 4)
    across = samples.whole(rng, 1, 3)
    w = rng.integers(-2, 2, (tilings * (across + 1) ** entries, n_actions)).astype(float)
    return _trial(
        Track(script, low + (high - low) * shares),
        w,
        low=low,
        high=high,
        tilings=tilings,
        across=across,
        lam=samples.one_of(rng, 0.0, 0.5, 0.75, 1.0),
        alpha=samples.one_of(rng, 0.25, 0.5, 1.0),
        epsilon=samples.one_of(rng, 0.0, 0.5, 1.0),
        gamma=samples.one_of(rng, 0.5, 0.75, 1.0),
    )


def _trials() -> list[Trial]:
    lengths = (1, 0.0), (2, 0.0), (2, 1.0), (3, 1.0)
    small = [_small_trial(n, ending, epsilon) for n, epsilon in lengths for ending in ENDINGS]
    rng = np.random.default_rng(17)
    return small + [_random_trial(rng) for _ in range(300)]


def _has_other_coder(answer: Answer, trials: list[Trial]) -> bool:
    """Whether the `active_tiles` that the answer would call has been edited to give other tiles."""
    coder = getattr(answer, "__globals__", {}).get("active_tiles")
    if not callable(coder):
        return False
    cases = [{"state": _points(trial)[0], **_tiling(trial)} for trial in trials[::5]]
    with suppress(Wrong):  # the verdict on the answer already shows a coder's error
        return not all(np.array_equal(call(coder, case), _tiles(**case)) for case in cases)
    return False


def check_tile_sarsa_lambda(answer: Answer) -> None:
    trials = _trials()
    try:
        follows(answer, _sarsa_lambda, trials, MISTAKES)
    except Wrong as verdict:
        if _has_other_coder(answer, trials):
            raise Wrong(OTHER_CODER) from None
        message = str(verdict).replace(UNCHANGED, NOTHING_LEARNED)
        # `follows` calls the array that is learned Q, and this exercise calls it w.
        verdict.args = (re.sub(r"\bQ\b(?!-)", "w", message),)
        raise
