"""The check for notebook 14's whole algorithm, Watkins's Q(λ)."""

from collections.abc import Iterator

import numpy as np

from rlkit.exercises import samples
from rlkit.exercises.judging import Answer
from rlkit.exercises.scripted import ENDINGS, TABLE, Corridor, random_corridor
from rlkit.exercises.whole_episodes import FIRST, LATER, Choice, Outcome, Trial, follows

NEVER_CUT = "The traces are never cut. After an action that is not greedy, they all become 0."
NO_TRACES = "Only the latest step learns, as in Q-learning. Every entry moves by its trace."
TIE_CUTS = "It cuts the traces at an action that ties for best. Compare values, not argmax."
CUT_LATE = "The traces are cut by the action just taken. It is the next action that decides."
SARSA_TARGET = "The target uses the next action's value, as SARSA's does. Use the best value."
REPLACING = "A trace is set to 1. Here it accumulates: add 1."
NO_GAMMA = "The traces fade by λ alone. They fade by γλ."
NO_LAMBDA = "The traces fade by γ alone. They fade by γλ."


def _replay(trial: Trial, mistake: str | None, chooses_early: bool, last: int) -> Outcome:
    """The outcome if the action `last` would have followed the episode's end."""
    Q = trial.before["Q"].copy()
    Z = np.zeros(Q.shape)
    gamma = trial.gamma(mistake)
    lam = trial.settings["lam"]
    fading = {NO_GAMMA: lam, NO_LAMBDA: gamma, NO_TRACES: 0}.get(mistake or "", gamma * lam)
    steps = trial.steps(mistake)
    choices = [Choice(FIRST, tuple(Q[steps[0].state]), steps[0].action)]
    for step, next_action in zip(steps, [*trial.env.actions[1:], last], strict=True):
        entry = step.state, step.action
        old = Q.copy()
        ahead = old[step.next_state]
        value = ahead[next_action] if mistake == SARSA_TARGET else ahead.max()
        target = step.reward + (0 if step.terminated else gamma * value)
        Z[entry] = 1 if mistake == REPLACING else Z[entry] + 1
        Q += trial.settings["alpha"] * (target - Q[entry]) * Z

        q = ahead if chooses_early else Q[step.next_state]
        choices.append(Choice(LATER, tuple(q), next_action))
        keeps = {
            NEVER_CUT: True,
            TIE_CUTS: next_action == q.argmax(),
            CUT_LATE: old[entry] == old[step.state].max(),
        }
        Z *= fading if keeps.get(mistake or "", q[next_action] == q.max()) else 0
    return Outcome({"Q": Q}, choices[:-1])


def _watkins(trial: Trial, mistake: str | None) -> Iterator[Outcome]:
    """The next action may be chosen, and judged greedy or not, before the update or after it."""
    lasts = range(trial.env.shape[1] if mistake == SARSA_TARGET else 1)
    return (_replay(trial, mistake, early, last) for early in (True, False) for last in lasts)


def _trials() -> list[Trial]:
    trials = [
        Trial(
            Corridor(length, *ending),
            {"Q": TABLE},
            {"lam": 0.5, "alpha": 0.5, "epsilon": epsilon, "gamma": 0.75},
        )
        for length, epsilon in ((1, 0.0), (2, 0.0), (2, 1.0), (3, 1.0))
        for ending in ENDINGS
    ]
    # Whole numbers and quarters keep the arithmetic exact, so rounding makes or breaks no tie.
    rng = np.random.default_rng(14)
    for _ in range(300):
        env = random_corridor(rng, samples.whole(rng, 2, 7))
        env.rewards = [float(samples.whole(rng, -9, 9)) for _ in env.rewards]
        Q = samples.one_of(rng, 1.0, 4.0) * rng.integers(-2, 2, env.shape)
        settings = {
            "lam": samples.one_of(rng, 0.0, 0.5, 0.75, 1.0),
            "alpha": samples.one_of(rng, 0.25, 0.5, 1.0),
            "epsilon": samples.one_of(rng, 0.0, 0.5, 1.0),
            "gamma": samples.one_of(rng, 0.5, 0.75, 1.0),
        }
        trials.append(Trial(env, {"Q": Q}, settings))
    return trials


def check_watkins_q_lambda(answer: Answer) -> None:
    of_cuts = NO_TRACES, NEVER_CUT, TIE_CUTS, CUT_LATE
    follows(answer, _watkins, _trials(), (*of_cuts, SARSA_TARGET, REPLACING, NO_GAMMA, NO_LAMBDA))
