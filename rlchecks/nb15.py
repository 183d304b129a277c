"""Checks for notebook 15, Dyna."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import GAMMA_MISSING, PAST_TERMINATION
from rlchecks.scripted import ENDINGS, Corridor, random_corridor
from rlchecks.whole_episodes import (
    FIRST,
    LATER,
    Choice,
    Outcome,
    Step,
    Tables,
    Trial,
    follows,
    is_unlikely,
)
from rlkit.exercises.checking import Formula, as_if, cases_of, compare, predict
from rlkit.exercises.judging import Answer, Wrong
from rlkit.exercises.wording import short

Transition = tuple[int, int, float, int, bool]  # state, action, reward, next_state, terminated


def check_episodes_to_reach_start(answer: Answer) -> None:
    mistakes = {
        "The earlier steps were updated before the reward was seen, towards targets of 0.": 1,
        "The first episode gives a value to the last step only. Count them again.": 13,
    }
    predict(answer, 14, mistakes, tolerance=0.1)


def check_replayed(answer: Answer) -> None:
    def replay(
        order: int = 1,
        heed: bool = True,
        paid: Formula = lambda reward, ends: reward,
        stale: bool = False,
    ) -> Formula:
        def run(Q: np.ndarray, steps: list[Transition], gamma: float) -> np.ndarray:
            new = Q.copy()
            for state, action, reward, after, terminated in steps[::order]:
                ahead = 0 if terminated and heed else (Q if stale else new)[after].max()
                new[state, action] = paid(reward, terminated) + gamma * ahead
            return new

        return run

    mistakes = {
        "The reward moved back by only one step. Go backwards, not forwards.": replay(),
        "The reward moved back by only one step. Take the max from the copy that you are "
        "updating.": replay(-1, stale=True),
        PAST_TERMINATION: replay(-1, heed=False),
        GAMMA_MISSING: as_if(replay(-1), gamma=1),
        "The reward is left out of the target, except on the last step. Every step can pay.": (
            replay(-1, paid=lambda reward, ends: reward * ends)
        ),
    }
    steps = [(0, 1, 0, 1, False), (1, 0, 8, 2, True)]
    tables = np.zeros((3, 2)), np.array([[1.0, 2.0], [0.0, 3.0], [5.0, 4.0]])

    def draw(rng: Generator) -> tuple[np.ndarray, list[Transition], float]:
        episode = random_corridor(rng, samples.whole(rng, 1, 6))
        states = episode.states
        steps = [
            (
                states[t],
                int(rng.integers(episode.shape[1])),
                reward,
                states[t + 1],
                episode.flags(t + 1)[0],
            )
            for t, reward in enumerate(episode.rewards)
        ]
        return samples.values(rng, *episode.shape), steps, samples.rate(rng)

    cases = cases_of("Q steps gamma", *((Q, steps, 0.5) for Q in tables), draw=draw)
    compare(answer, replay(-1), cases, mistakes)


def check_steps_until_curious(answer: Answer) -> None:
    mistakes = {
        "That is the square root of the time. Square it.": 100,
        "The bonus grows with the root of the time, so the time is a square, not a root.": 10,
    }
    predict(answer, 10_000, mistakes, tolerance=1.5)


# The whole algorithm, Dyna-Q+.

NO_BONUS = "Planning adds no bonus, so this is plain Dyna-Q."
NO_ROOT = "The bonus grows with the square root of the time since the action was tried."
TIME_OF_TRY = "The bonus uses the time of the last try. It needs the time since then."
REAL_BONUS = "The real step's update gets a bonus too. The bonus is for planning only."
CLOCK_RESTARTS = "The clock starts again with each episode. It goes on from last_tried.max()."
UNTRIED = "An action that was never tried is not imagined to stay in its state, with reward 0."
ANY_STATE = "It plans from states in which the agent has never acted."
NO_PLANNING = "It makes no planning steps."


def _learned(trial: Trial, Q: np.ndarray, step: Step, mistake: str | None) -> np.ndarray:
    ahead = 0 if step.terminated else trial.gamma(mistake) * Q[step.next_state].max()
    entry = step.state, step.action
    new = Q.copy()
    new[entry] += trial.settings["alpha"] * (step.reward + ahead - Q[entry])
    return new


def _imagined(model: Tables, now: int, kappa: float, mistake: str | None) -> Iterator[Step]:
    """Each step that planning may draw, with its bonus."""
    last_tried = model["last_tried"]
    for state, action in np.ndindex(last_tried.shape):
        if not last_tried[state].any() and mistake != ANY_STATE:
            continue
        entry = state, action
        wait = now - last_tried[entry]
        squares = {NO_BONUS: 0, NO_ROOT: wait**2, TIME_OF_TRY: last_tried[entry]}
        bonus = kappa * np.sqrt(squares.get(mistake or "", wait))
        if last_tried[entry] or mistake == UNTRIED:
            reward = model["rewards"][entry] + bonus
            next_state = int(model["next_states"][entry])
            yield Step(state, action, reward, next_state, bool(model["ends"][entry]))
        else:
            yield Step(state, action, bonus, state, False)


def _dyna_q_plus(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    model = trial.fresh_tables()
    kappa = trial.settings["kappa"]
    now = 0 if mistake == CLOCK_RESTARTS else int(model["last_tried"].max())
    ways: list[tuple[np.ndarray, list[Choice]]] = [(model.pop("Q"), [])]
    for t, step in enumerate(trial.steps(mistake)):
        now += 1
        entry = step.state, step.action
        bonus = kappa * np.sqrt(now - model["last_tried"][entry]) if mistake == REAL_BONUS else 0
        real = step._replace(reward=step.reward + bonus)
        ways = [
            (
                _learned(trial, Q, real, mistake),
                [*choices, Choice(LATER if t else FIRST, tuple(Q[step.state]), step.action)],
            )
            for Q, choices in ways
        ]
        model["last_tried"][entry] = now
        model["rewards"][entry] = step.reward
        model["next_states"][entry] = step.next_state
        model["ends"][entry] = step.terminated
        imagined = list(_imagined(model, now, kappa, mistake))
        for _ in range(0 if mistake == NO_PLANNING else int(trial.settings["planning"])):
            ways = [(_learned(trial, Q, x, mistake), made) for Q, made in ways for x in imagined]

    if mistake == CLOCK_RESTARTS:  # roots of negative times spoil Q, so only the clock can tell
        return iter([Outcome({"last_tried": model["last_tried"]}, [])])
    # An answer is free to write what it imagines of untried actions into its model.
    untried = model["last_tried"] == 0
    for name in "rewards", "next_states", "ends":
        model[name] = np.where(untried, trial.after[name], model[name]).astype(float)
    return (Outcome({"Q": Q} | model, choices) for Q, choices in ways)


def _tables(Q: np.ndarray, past: list[Step]) -> Tables:
    """Q, and the model that these steps of earlier episodes leave."""
    last_tried, next_states = np.zeros((2, *Q.shape), int)
    rewards = np.zeros(Q.shape)
    ends = np.zeros(Q.shape, bool)
    for time, step in enumerate(past, start=1):
        entry = step.state, step.action
        last_tried[entry] = time
        rewards[entry] = step.reward
        next_states[entry] = step.next_state
        ends[entry] = step.terminated
    model = {"last_tried": last_tried, "rewards": rewards, "next_states": next_states, "ends": ends}
    return {"Q": Q} | model


def _random_trial(rng: Generator) -> Trial:
    # Every sequence of planning draws is listed, so an episode has at most three of them.
    length, planning = samples.one_of(rng, (1, 1), (1, 2), (2, 1), (2, 1), (3, 1), (5, 0))
    shape = samples.one_of(rng, (2, 2), (3, 2), (2, 3)) if length * planning < 3 else (2, 2)
    past = []
    for _ in range(samples.whole(rng, 0, 6)):
        state, action, next_state = rng.integers((*shape, shape[0])).tolist()
        past.append(Step(state, action, samples.number(rng), next_state, samples.flag(rng)))
    settings = {
        "planning": planning,
        "kappa": samples.one_of(rng, 0.1, 0.5, 2.0),
        "alpha": samples.one_of(rng, 0.25, 0.5, 1.0),
        "epsilon": samples.one_of(rng, 0.0, 0.5, 1.0),
        "gamma": samples.one_of(rng, 0.5, 0.9, 1.0),
    }
    tables = _tables(samples.values(rng, *shape), past)
    return Trial(random_corridor(rng, length, shape), tables, settings)


def _trials() -> list[Trial]:
    trials = [
        Trial(
            Corridor(1, *ending, shape=(2, 2)),
            _tables(np.array([[1.0, 4.0], [7.0, -2.0]]), [Step(1, 0, 3.0, 0, False)] * 3),
            {"planning": planning, "kappa": 0.5, "alpha": 0.5, "epsilon": 0.0, "gamma": 0.9},
        )
        for planning, ending in product((0, 1), ENDINGS)
    ]
    rng = np.random.default_rng(15)
    return trials + [_random_trial(rng) for _ in range(250)]


def _require_even_draws(answer: Answer) -> None:
    """With every target 0, each update shrinks an entry by 1 − α, so Q tells how many it had."""
    planning = 900
    alpha = 0.01
    visited = [0, 2, 3]
    past = [Step(state, action, 0.0, 0, False) for state, action in ((2, 0), (2, 1), (3, 2))]
    trial = Trial(
        Corridor(1, True, False, rewards=[0.0]),
        _tables(np.ones((4, 3)), past),
        {"planning": planning, "kappa": 0.0, "alpha": alpha, "epsilon": 0.0, "gamma": 0.0},
    )
    trial.play(answer, np.random.default_rng(0))
    counts = np.round(np.log(trial.after["Q"]) / np.log(1 - alpha)) + 0.0
    counts[0, trial.env.actions[0]] -= 1  # the real step
    drawn = counts[visited]
    if drawn.sum() != planning:
        why = f"It should make {planning} planning updates, all in the states {visited}."
    elif not counts[trial.after["last_tried"] == 0].any():
        why = "It plans only with actions that were tried. Draw any action of a visited state."
    elif any(is_unlikely(count, [1 / drawn.size] * planning) for count in drawn.flat):
        why = "Planning should draw each visited state, and each action, with equal chance."
    else:
        return
    raise Wrong(f"{why}\nWith {trial.story()}, each entry's planning updates were {short(counts)}.")


def check_dyna_q_plus(answer: Answer) -> None:
    of_the_bonus = NO_BONUS, NO_ROOT, TIME_OF_TRY, REAL_BONUS, CLOCK_RESTARTS
    follows(answer, _dyna_q_plus, _trials(), (NO_PLANNING, *of_the_bonus, UNTRIED, ANY_STATE))
    _require_even_draws(answer)
