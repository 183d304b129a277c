"""Checks for notebook 13, Monte Carlo methods."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from rlchecks import samples
from rlchecks.diagnoses import (
    AT_TRUNCATION,
    CHANCES_MULTIPLY,
    GAMMA_MISSING,
    PAST_TERMINATION,
    REWARD_DISCOUNTED,
    WRONG_END,
)
from rlchecks.scripted import ENDINGS, Corridor, random_corridor
from rlchecks.whole_episodes import FIRST, LATER, Choice, Outcome, Trial, follows
from rlkit.exercises.checking import Formula, as_if, cases_of, compare, predict
from rlkit.exercises.judging import Answer
from rlkit.exercises.wording import Case


def returns_of(
    rewards: Sequence[float], last_value: float, terminated: bool, gamma: float
) -> np.ndarray:
    """The return from each step, by the formula."""
    rest = np.append(rewards, 0 if terminated else last_value)
    return np.array([rest[t:] @ gamma ** np.arange(len(rest) - t) for t in range(len(rewards))])


def return_cases() -> list[Case]:
    def draw(rng: Generator) -> tuple[object, ...]:
        return samples.rewards(rng), samples.number(rng), samples.flag(rng), samples.rate(rng)

    rows = ([1, 2, 8], 16, True, 0.5), ([1, 2, 8], 16, False, 0.5), ([-1], 5, False, 0.9)
    return cases_of("rewards last_value terminated gamma", *rows, draw=draw)


RETURN_MISTAKES: dict[str, Formula] = {
    PAST_TERMINATION: as_if(returns_of, terminated=False),
    AT_TRUNCATION: as_if(returns_of, terminated=True),
    GAMMA_MISSING: as_if(returns_of, gamma=1),
    WRONG_END: (lambda rewards, **case: returns_of(rewards[::-1], **case)),
}


def check_all_returns(answer: Answer) -> None:
    backwards = {"They are in reverse order.": lambda **case: returns_of(**case)[::-1]}
    compare(answer, returns_of, return_cases(), RETURN_MISTAKES | backwards)


def check_bust_chance(answer: Answer) -> None:
    mistakes = {
        "Four of the thirteen cards count 10: the ten, jack, queen and king.": 0.5,
        "A 5 makes 21, which is not bust.": 9 / 13,
        "That is the chance of surviving.": 5 / 13,
    }
    predict(answer, 8 / 13, mistakes, tolerance=0.006)


def check_importance_ratio(answer: Answer) -> None:
    mistakes = {
        "The ratio is upside down: it is target over behaviour.": (
            lambda target, behaviour: np.prod(behaviour / target)
        ),
        CHANCES_MULTIPLY: lambda target, behaviour: sum(target / behaviour),
        "Divide by the behaviour's chances.": lambda target, behaviour: np.prod(target),
    }
    pairs = ([1, 1, 1], [0.5, 0.5, 0.5]), ([0.9, 0.1], [0.25, 0.8])

    def draw(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
        steps = samples.whole(rng, 1, 6)
        target = rng.choice([0, 0.05, 0.25, 0.5, 0.7, 0.9, 1], steps)
        return target, rng.choice([0.1, 0.25, 0.5, 0.8, 1], steps)

    cases = cases_of("target behaviour", *(np.array(pair, float) for pair in pairs), draw=draw)
    compare(answer, lambda target, behaviour: np.prod(target / behaviour), cases, mistakes)


# The whole algorithm, first-visit Monte Carlo.

UNTAKEN = "The action whose value ends a truncated episode"

EVERY_VISIT = "That is every-visit Monte Carlo. A pair learns only from its first visit."
LAST_VISIT = (
    "It learns from each pair's last visit, which is the first that a backward loop meets. Ask "
    "whether the pair occurs earlier in the episode."
)
BY_STATE = "It skips a new action in a state that was seen before. A visit is to a (state, action)."
ONCE_EVER = "It skips a pair that earlier episodes visited. First means first in this episode."
REWARD_SKIPPED = "A repeated visit makes no update, but its reward is still part of the return."
ALL_COUNTED = "Repeated visits are counted in visits. Count only the returns that are averaged."


def _first_visit(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    steps = trial.steps(mistake)
    gamma = trial.gamma(mistake)
    old = trial.before["Q"]
    keys = [(x.state, None if mistake == BY_STATE else x.action) for x in steps]
    played = [
        Choice(LATER if t else FIRST, tuple(old[x.state]), x.action) for t, x in enumerate(steps)
    ]
    last = old[steps[-1].next_state]
    endings: list[tuple[float, list[Choice]]] = [(0.0, [])]
    if not steps[-1].terminated:
        endings = [(value, [Choice(UNTAKEN, tuple(last), a)]) for a, value in enumerate(last)]

    times = range(len(steps))
    for G, untaken in endings:
        tables = trial.fresh_tables()
        Q, visits = tables.values()
        for t in times if mistake == WRONG_END else reversed(times):
            entry = steps[t].state, steps[t].action
            repeated = keys[t] in (keys[t + 1 :] if mistake == LAST_VISIT else keys[:t])
            if repeated and mistake == REWARD_SKIPPED:
                continue
            G = (gamma if mistake == REWARD_DISCOUNTED else 1) * steps[t].reward + gamma * G
            skipped = (repeated and mistake != EVERY_VISIT) or (
                mistake == ONCE_EVER and visits[entry] > 0
            )
            if not skipped or mistake == ALL_COUNTED:
                visits[entry] += 1
            if not skipped:
                Q[entry] += (G - Q[entry]) / visits[entry]
        yield Outcome(tables, played + untaken)


def _trials() -> list[Trial]:
    # With one action, coming back to a state is sure to repeat a pair.
    trials = [
        Trial(
            Corridor(length, *ending, states=[0, 1, 0, 1], shape=(2, 1)),
            {"Q": np.array([[4.0], [8.0]]), "visits": np.array([[0.0], [1.0]])},
            {"epsilon": 0.0, "gamma": 0.5},
        )
        for length in (1, 2, 3)
        for ending in ENDINGS
    ]
    rng = np.random.default_rng(13)
    for i in range(300):
        env = random_corridor(rng, 60 if i == 299 else samples.whole(rng, 1, 8))
        tables = {"Q": samples.values(rng, *env.shape), "visits": rng.integers(4, size=env.shape)}
        settings = {
            "epsilon": samples.one_of(rng, 0.0, 0.5, 1.0),
            "gamma": samples.one_of(rng, 0.5, 0.9, 1.0),
        }
        trials.append(Trial(env, {name: 1.0 * x for name, x in tables.items()}, settings))
    return trials


def check_first_visit_monte_carlo(answer: Answer) -> None:
    of_visits = EVERY_VISIT, LAST_VISIT, BY_STATE, ONCE_EVER, REWARD_SKIPPED, ALL_COUNTED
    follows(answer, _first_visit, _trials(), (*of_visits, WRONG_END, REWARD_DISCOUNTED))
