"""The check for notebook 13's whole algorithm, first-visit Monte Carlo."""

from collections.abc import Iterator

import numpy as np

from rlkit.exercises import samples
from rlkit.exercises.diagnoses import REWARD_DISCOUNTED, WRONG_END
from rlkit.exercises.judging import Answer
from rlkit.exercises.scripted import ENDINGS, Corridor, random_corridor
from rlkit.exercises.whole_episodes import FIRST, LATER, Choice, Outcome, Trial, follows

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
